// The frame that every panel's content is put in.

import { h } from "../core/dom.js";
import { number } from "../core/format.js";
import { go } from "../core/router.js";
import { revealing } from "../map/address.js";
import { later } from "../ui/states.js";
import { nodeRow } from "../ui/widgets.js";

/** Nothing, if it has no content. */
export function section(title, ...content) {
  return content.flat(Infinity).some(Boolean) && h("section", h("h3", title), content);
}

/** A closed section, which asks the server only when it is first opened. */
export function drawer(title, total, render) {
  const summary = h("summary", title, total !== null && h("span.total", number(total)));
  const details = h("details", summary);
  details.addEventListener("toggle", () => details.append(later(render)), { once: true });
  return details;
}

/** A row that selects its node on this map. Opened in a new tab, it leads to the node's own. */
export function rowOnMap(node, isShown, options) {
  const row = nodeRow(node, options);
  row.addEventListener("click", (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    go(revealing(node.id, isShown(node.id)));
  });
  return row;
}
