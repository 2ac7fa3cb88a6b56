// How the sections about a node look on a page.

import { toAsset } from "../core/router.js";
import { list } from "../ui/list.js";
import { card, nodeRow } from "../ui/widgets.js";

export const PAGE_HOST = {
  frame: card,
  list: (spec) => list({ compact: true, ...spec }),
  row: (node, options) => nodeRow(node, { to: toAsset(node), ...options }),
  to: toAsset,
};
