// What a person can do to a node. The side panel and each page about a node offer all of these.

import { h } from "../core/dom.js";
import { isArea, kindOfId } from "../core/kinds.js";
import { isPast } from "../core/past.js";
import { forStewards } from "../ui/change.js";
import { menu } from "../ui/menu.js";
import { announce } from "../ui/notices.js";
import { markStale } from "../ui/stale.js";
import { watchButton } from "../ui/watch.js";

const TABULAR = ["DATASET", "COLUMN"];
const FLOWING = [...TABULAR, "SOURCE", "CONSUMER", "ANALYSIS", "INSIGHT", "PAGE"];
const OWNED = [...FLOWING.filter((kind) => kind !== "COLUMN"), "DOMAIN", "SYSTEM"];

/** Each with its label, its function in forms.js, and the kinds that have it, unless all do. */
const CORRECTIONS = [
  ["Edit", "edit"],
  ["Draw an edge", "link", FLOWING],
  ["Deny an edge", "unlink", FLOWING],
  ["Rename", "rename", TABULAR],
  ["Hand over", "handOver", OWNED],
  ["Deprecate", "deprecate", TABULAR],
];

export function actionButtons(node) {
  const kind = kindOfId(node.id);
  const offered = CORRECTIONS.filter(([, , kinds]) => !kinds || kinds.includes(kind));
  const items = offered.map(([label, form]) => [label, () => openForm(form, node)]);
  return [
    FLOWING.includes(kind) && !isPast() && watchButton(node),
    forStewards(
      !isArea(node) && h("button", { onclick: () => markStale(node) }, "Mark stale"),
      menu("Correct", items),
    ),
  ];
}

/** A button that opens one of forms.js. */
export const formButton = (label, form, ...given) =>
  forStewards(h("button", { onclick: () => openForm(form, ...given) }, label));

/** The forms' code is fetched only for those who use one. */
const openForm = (name, ...given) =>
  import("./forms.js")
    .then((forms) => forms[name](...given))
    .catch((error) => announce(`The form could not be opened: ${error.message}`));
