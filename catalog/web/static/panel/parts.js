// How the sections about a node look in the side panel.

import { h } from "../core/dom.js";
import { go, toNode } from "../core/router.js";
import { revealing } from "../map/address.js";
import { list } from "../ui/list.js";
import { later } from "../ui/states.js";
import { nodeRow, totalOf } from "../ui/widgets.js";

/** What the sections in node/ are drawn with. `isShown(id)` says whether a node is on the map. */
export function panelHost(isShown) {
  return {
    frame: section,
    list: (spec) => list({ frame: section, compact: true, ...spec }),
    row: (node, options) =>
      onMap(nodeRow(node, options), () => revealing(node.id, isShown(node.id))),
    to: toNode,
  };
}

/** Nothing, if it has no content. */
export function section(title, total, ...content) {
  const isEmpty = !content.flat(Infinity).some(Boolean);
  return !isEmpty && h("section", h("h3", title, totalOf(total)), content);
}

/** A closed section, which asks the server only when it is first opened. */
export function drawer(title, host, render) {
  const untitled = {
    ...host,
    list: (spec) => host.list({ none: "None is known.", ...spec, title: null }),
  };
  const details = h("details", h("summary", title));
  const open = () => details.append(later(() => render(untitled)));
  details.addEventListener("toggle", open, { once: true });
  return details;
}

/** A link that stays on this map. Opened in a new tab, it leads where it says. */
export function onMap(link, address) {
  link.addEventListener("click", (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    go(address());
  });
  return link;
}
