// The side panel, which shows whatever is selected on the map.

import { h } from "../core/dom.js";
import { focusOn } from "../core/focus.js";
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
      if (key !== this.#shown && this.hasFocus) focusOn(this.#content);
      load(this.#content, () => this.#render(selection), key === this.#shown);
    }
    this.#shown = key;
  }

  get hasFocus() {
    return this.element.contains(document.activeElement);
  }

  /** Its heading takes the focus, now or once it is there. */
  focus() {
    focusOn((!this.#content.ariaBusy && this.#content.querySelector("h2")) || this.#content);
  }

  /** The panels' code is fetched only now, so that it does not hold up the first picture. */
  async #render(selection) {
    const { node, group, from, to, ofMap } = selection;
    const file = ofMap
      ? "../map/panels.js"
      : node
        ? "./node.js"
        : group
          ? "./group.js"
          : "./edge.js";
    const [{ panelHost }, panel] = await Promise.all([import("./parts.js"), import(file)]);
    const host = panelHost((id) => this.#scene.boxes.has(id));
    if (ofMap) return panel.mapPanel(selection, this.#scene, host);
    if (node) return panel.nodePanel(node, host);
    return group ? panel.groupPanel(group, host) : panel.edgePanel(from, to, this.#scene.map, host);
  }
}
