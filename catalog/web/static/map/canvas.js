// The surface that a scene is shown on, with its camera and controls.

import { fill, h, s } from "../core/dom.js";
import { icon } from "../ui/icons.js";
import { Camera } from "./camera.js";
import { handleKey } from "./keyboard.js";
import { Minimap } from "./minimap.js";

const SMALLEST_FIRST_SCALE = 0.5; // below this, names cannot be read
const READING_SCALE = 0.8;

export class Canvas {
  scene = null;
  #world = s("g");
  #minimap = new Minimap(({ x, y }) => this.camera.centreOn(x, y));
  #onAct;

  /** `onAct` gets the `data-…` values of what was clicked, and `card`, the id of its card. */
  constructor(onAct) {
    this.#onAct = onAct;
    const svg = s("svg.surface", { role: "group", "aria-label": "Lineage map" }, this.#world);
    this.camera = new Camera(svg, () => this.#moved());
    svg.addEventListener("click", ({ target }) => {
      if (this.camera.dragged) return;
      const part = target.closest("[data-act]");
      if (part?.dataset.act === "select") this.#awaitSecondClick(part.dataset.id);
      this.act(part);
    });
    this.element = h("div.canvas", svg, this.#minimap.element, this.#zoomButtons());
    this.element.addEventListener("keydown", (event) => {
      if (event.ctrlKey || event.metaKey || (event.altKey && event.key.startsWith("Arrow"))) return;
      if (handleKey(event, this)) event.preventDefault();
    });
  }

  /** The card `anchor` stays where it is on the screen, while the rest moves around it. */
  show(scene, anchor) {
    const [before, after] = [this.scene?.boxOf(anchor), scene.boxOf(anchor)];
    const focused =
      this.#world.contains(document.activeElement) && document.activeElement.dataset.id;
    this.scene = scene;
    fill(this.#world, scene.element);
    this.#minimap.show(scene);
    const first = scene.boxOf(focused) ?? after ?? scene.boxes.values().next().value;
    if (first) first.element.tabIndex = 0;
    if (focused) first?.element.focus({ preventScroll: true });
    if (!before || !after) return false;
    const { scale } = this.camera;
    this.camera.panBy((before.x - after.x) * scale, (before.y - after.y) * scale);
    return true;
  }

  /** The whole picture if it can be read, or else the part around the first of `ids` that it has. */
  frame(...ids) {
    const { map } = this.scene;
    const box = ids.map((id) => this.scene.boxOf(id)).find(Boolean);
    if (!box || this.camera.scaleToFit(map) >= SMALLEST_FIRST_SCALE) return this.fit();
    const { camera } = this;
    const fitsInHeight = map.height * READING_SCALE < camera.size.height;
    camera.centreOn(box.x + box.width / 2, fitsInHeight ? map.height / 2 : box.port, READING_SCALE);
    camera.settle(map);
  }

  fit() {
    if (this.scene?.boxes.size) this.camera.fit(this.scene.map);
  }

  focus(box) {
    for (const { element } of this.scene.boxes.values()) element.tabIndex = -1;
    box.element.tabIndex = 0;
    box.element.focus({ preventScroll: true });
    this.camera.reveal(box);
  }

  act(part) {
    if (part) this.#onAct({ ...part.dataset, card: part.closest(".card")?.dataset.id });
  }

  /** A first click may open the panel under the pointer, so the second is caught wherever it is. */
  #awaitSecondClick(id) {
    const onclick = (event) => {
      if (event.detail !== 2) return;
      event.preventDefault();
      event.stopPropagation();
      this.#onAct({ act: "centre", id });
    };
    addEventListener("click", onclick, { capture: true, once: true });
  }

  #moved() {
    const { x, y, scale } = this.camera;
    this.#world.setAttribute("transform", `translate(${x} ${y}) scale(${scale})`);
    this.element.classList.toggle("far", scale < SMALLEST_FIRST_SCALE);
    this.#minimap.follow(this.camera);
  }

  #zoomButtons() {
    const button = (name, label, onclick) =>
      h("button.quiet", { onclick, title: label, "aria-label": label }, icon(name));
    return h(
      "div.zoom.floating",
      button("plus", "Zoom in", () => this.camera.zoomBy(1.25)),
      button("minus", "Zoom out", () => this.camera.zoomBy(0.8)),
      button("fit", "Fit", () => this.fit()),
    );
  }
}
