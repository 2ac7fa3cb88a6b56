// The side panel, which shows whatever is selected on the map.

import { h } from "../core/dom.js";
import { go } from "../core/router.js";
import { selectingNothing } from "../map/address.js";
import { icon } from "../ui/icons.js";
import { load } from "../ui/states.js";

export class Panel {
  #content = h("div.content");
  #scene = null;
  #shown = null;

  constructor() {
    const onclick = () => go(selectingNothing());
    const close = h("button.quiet.close", { onclick, "aria-label": "Close" }, icon("close"));
    this.element = h(
      "aside.panel",
      { "aria-label": "Details", hidden: true },
      close,
      this.#content,
    );
  }

  show(selection, scene, refreshed) {
    this.#scene = scene;
    this.element.hidden = !selection;
    const key = JSON.stringify(selection);
    if (selection && (refreshed || key !== this.#shown)) {
      load(this.#content, () => this.#render(selection));
    }
    this.#shown = key;
  }

  /** The panels' code is fetched only now, so that it does not hold up the first picture. */
  async #render({ node, group, from, to }) {
    const isShown = (id) => this.#scene.boxes.has(id);
    if (node) return (await import("./node.js")).nodePanel(node, isShown);
    if (group) return (await import("./group.js")).groupPanel(group, isShown);
    return (await import("./edge.js")).edgePanel(from, to, this.#scene.map, isShown);
  }
}
