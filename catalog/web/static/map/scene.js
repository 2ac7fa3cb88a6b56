// One picture as SVG, and the lighting of what is selected in it.

import { s } from "../core/dom.js";
import { drawCard, drawGroup } from "./cards.js";
import { arrowhead, curve } from "./shapes.js";

export class Scene {
  /** Every card and group by id: `{ id, x, y, width, height, port, element }`. */
  boxes = new Map();
  #rows = new Map(); // column id → { element, box }
  #lines;
  #route;

  constructor(map, { expand = [], unfold = [] } = {}) {
    this.map = map;
    for (const card of map.cards) {
      const { id } = card.node;
      const opened = {
        unfolded: unfold.includes(id),
        expanded: expand.filter((each) => each.id === id).map((each) => each.direction),
        grouped: map.groups.filter((each) => each.hubId === id).map((each) => each.direction),
      };
      this.#add(id, card, drawCard(card, map, opened));
    }
    for (const group of map.groups) this.#add(group.id, group, drawGroup(group, map));
    this.#lines = map.lines.map((line) => drawLine(line, onlyOrders(line) && "ordering"));
    this.#route = map.route.map((line) =>
      drawLine(line, ["route", line.side.toLowerCase(), !line.direct && "indirect"]),
    );
    const layers = [this.#lines, this.#route, [...this.boxes.values()]];
    this.element = s(
      "g.scene",
      layers.map((each) =>
        s(
          "g",
          each.map(({ element }) => element),
        ),
      ),
    );
  }

  /** The box of a card or group, or of the card that shows a column. */
  boxOf(id) {
    return this.boxes.get(id) ?? this.#rows.get(id)?.box;
  }

  /** The boxes one line away. */
  neighbours(id, direction) {
    const [near, far] = endsOf(direction);
    return this.#lines.filter((line) => line[near] === id).map((line) => this.boxes.get(line[far]));
  }

  /** Lights a selection, with all that is upstream and downstream of it, and dims the rest. */
  light(selection) {
    const lights = this.#lightsFor(selection);
    this.element.classList.toggle("lit", lights.size > 0);
    const all = [...this.boxes.values(), ...this.#rows.values(), ...this.#lines, ...this.#route];
    for (const part of all) part.element.dataset.light = lights.get(part) ?? "";
    // Lines share lanes, so a lit one must lie above those that are not.
    for (const { element } of this.#lines.filter((line) => lights.has(line))) {
      element.parentNode.append(element);
    }
  }

  #add(id, { x, y, height, headHeight = height }, element) {
    const box = { id, x, y, height, width: this.map.cardWidth, port: y + headHeight / 2, element };
    this.boxes.set(id, box);
    for (const row of element.querySelectorAll(".row")) {
      this.#rows.set(row.dataset.id, { element: row, box });
    }
  }

  #lightsFor(selection) {
    const { node, group, from, to, path } = selection ?? {};
    if (path) return this.#lightsAlong(path);
    if (this.#rows.has(from) || this.#rows.has(to) || this.#rows.has(node)) {
      return this.#routeLights(selection);
    }
    if (from) return this.#lightsAlong([from, to]);
    const box = this.boxes.get(node ?? group);
    if (!box) return new Map();
    return new Map([
      ...this.#spread(box.id, "upstream"),
      ...this.#spread(box.id, "downstream"),
      [box, "selected"],
    ]);
  }

  #lightsAlong(ids) {
    const next = new Map(ids.map((id, index) => [id, ids[index + 1]]));
    const lines = this.#lines.filter(({ start, end }) => next.get(start) === end);
    const boxes = ids.map((id) => this.boxes.get(id)).filter(Boolean);
    return new Map([
      ...lines.map((each) => [each, "selected"]),
      ...boxes.map((each) => [each, "met"]),
    ]);
  }

  #routeLights({ node, from, to }) {
    const lights = new Map();
    const meet = (id, light) => {
      if (light && this.#rows.has(id)) lights.set(this.#rows.get(id), light);
      lights.set(this.boxOf(id), "met");
    };
    for (const line of this.#route) {
      const side = line.side.toLowerCase();
      lights.set(line, line.start === from && line.end === to ? "selected" : side);
      for (const id of [line.start, line.end]) meet(id, line.direct && side);
    }
    if (node) meet(node, "selected");
    return lights;
  }

  *#spread(id, direction) {
    const [near, far] = endsOf(direction);
    const leaving = Map.groupBy(this.#lines, (line) => line[near]);
    const reached = new Set([id]);
    for (const each of reached) {
      for (const line of leaving.get(each) ?? []) {
        reached.add(line[far]);
        yield [line, direction];
        yield [this.boxes.get(line[far]), direction];
      }
    }
  }
}

const endsOf = (direction) => (direction === "downstream" ? ["start", "end"] : ["end", "start"]);

const onlyOrders = ({ kinds }) => kinds.length === 1 && kinds[0] === "PRECEDES";

function drawLine(line, classes) {
  const d = curve(line.points);
  const isEdge = line.kinds?.length !== 0;
  const element = s(
    "g.wire",
    { class: classes, "data-act": isEdge && "edge", "data-from": line.start, "data-to": line.end },
    s("path.reach", { d }),
    s("path.stroke", { d }),
    s("path.arrow", { d: arrowhead(line.points) }),
  );
  return { ...line, element };
}
