// The whole picture in small, shown while part of it is out of view.

import { fill, s } from "../core/dom.js";
import { toneOf } from "../core/kinds.js";

export class Minimap {
  #window = s("rect.window");
  #map = null;

  constructor(onPoint) {
    const point = (event) => {
      if (event.buttons !== 1) return;
      const toPicture = this.element.getScreenCTM().inverse();
      onPoint(new DOMPoint(event.clientX, event.clientY).matrixTransform(toPicture));
    };
    const listeners = { onpointerdown: point, onpointermove: point };
    this.element = s("svg.minimap.floating", { "aria-hidden": "true", ...listeners });
  }

  show({ map, boxes }) {
    this.#map = map;
    const dot = ({ x, y, width, height, node }) =>
      s("rect", { x, y, width, height, rx: 12, class: node && toneOf(node) });
    this.element.setAttribute("viewBox", `0 0 ${map.width} ${map.height}`);
    fill(this.element, [...boxes.values()].map(dot), this.#window);
  }

  follow({ x, y, scale, size }) {
    if (!this.#map) return;
    const seen = {
      x: -x / scale,
      y: -y / scale,
      width: size.width / scale,
      height: size.height / scale,
    };
    for (const [name, value] of Object.entries(seen)) this.#window.setAttribute(name, value);
    const { width, height } = this.#map;
    const whole =
      x >= 0 && y >= 0 && seen.x + seen.width >= width && seen.y + seen.height >= height;
    this.element.classList.toggle("needed", !whole);
  }
}
