// One picture as SVG, and the lighting of what is selected in it.

import { s } from "../core/dom.js";
import { count } from "../core/format.js";
import { OTHER_AREAS } from "./address.js";
import { drawArea, drawOtherAreas } from "./areas.js";
import { drawCard, drawGroup } from "./cards.js";
import { along, arrowhead, curve } from "./shapes.js";
import { drawCount, drawSign, signsOf } from "./signs.js";

export class Scene {
  /** Every card and group by id: `{ id, x, y, width, height, port, node, element }`. */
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
    const { cards: areas = [], others, lines: flows = [] } = map.outline ?? {};
    for (const card of areas) this.#add(card.area.id, card, drawArea(card, map));
    if (others) this.#add(OTHER_AREAS, others, drawOtherAreas(others, map));

    const stacks = new Set(map.groups.map(({ id }) => id));
    const draw = (line, classes) =>
      drawLine(line, classes, !stacks.has(line.start) && !stacks.has(line.end));
    this.#lines = [
      ...map.lines.map((line) => draw(line, [onlyOrders(line) && "ordering"])),
      ...drawFlows(flows),
    ];
    this.#route = map.route.map((line) =>
      draw(line, ["route", line.side.toLowerCase(), !line.direct && "indirect"]),
    );
    const labels = this.#lines
      .filter(({ label }) => label)
      .map(({ label }) => ({ element: label }));
    const layers = [this.#lines, this.#route, labels, [...this.boxes.values()]];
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

  /**
   * Lights a selection, with all that is upstream and downstream of it, and dims the rest. `reached`
   * narrows that to some cards on each side.
   */
  light(selection, reached) {
    const lights = this.#lightsFor(selection, reached);
    this.element.classList.toggle("lit", lights.size > 0);
    const all = [...this.boxes.values(), ...this.#rows.values(), ...this.#lines, ...this.#route];
    for (const part of all) {
      for (const each of [part.element, part.label ?? []].flat())
        each.dataset.light = lights.get(part) ?? "";
    }
    // Lines share lanes, so a lit one must lie above those that are not.
    for (const { element, label } of this.#lines.filter((line) => lights.has(line))) {
      element.parentNode.append(element);
      label?.parentNode.append(label);
    }
  }

  #add(id, { x, y, height, headHeight = height, node }, element) {
    const box = {
      id,
      x,
      y,
      height,
      width: this.map.cardWidth,
      port: y + headHeight / 2,
      node,
      element,
    };
    this.boxes.set(id, box);
    for (const row of element.querySelectorAll(".row")) {
      this.#rows.set(row.dataset.id, { element: row, box });
    }
  }

  #lightsFor(selection, reached) {
    const { node, group, from, to, path } = selection ?? {};
    if (path) return this.#lightsAlong(path);
    if (this.#rows.has(from) || this.#rows.has(to) || this.#rows.has(node)) {
      return this.#routeLights(selection);
    }
    if (from) return this.#lightsAlong([from, to]);
    const box = this.boxes.get(node ?? group);
    if (!box) return new Map();
    return new Map([
      ...this.#spread(box.id, "upstream", reached?.upstream),
      ...this.#spread(box.id, "downstream", reached?.downstream),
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

  /** Of areas, only the next: data that enters one need not be the data that leaves it. */
  *#spread(id, direction, only) {
    const [near, far] = endsOf(direction);
    const leaving = Map.groupBy(
      this.#lines.filter((line) => !isDenied(line)),
      (line) => line[near],
    );
    const isBarred = (end) => only && this.boxes.get(end).node && !only.includes(end);
    const reached = new Set([id]);
    for (const each of reached) {
      for (const line of leaving.get(each) ?? []) {
        if (isBarred(line[far])) continue;
        if (!this.map.outline) reached.add(line[far]);
        yield [line, direction];
        yield [this.boxes.get(line[far]), direction];
      }
    }
  }
}

const endsOf = (direction) => (direction === "downstream" ? ["start", "end"] : ["end", "start"]);

const onlyOrders = ({ kinds }) => kinds.length === 1 && kinds[0] === "PRECEDES";

const isDenied = ({ kinds }) => kinds?.every((kind) => kind === "DENIED") && kinds.length > 0;

function drawLine(line, classes, isEdge) {
  const [x, y] = along(line.points);
  const signs = signsOf(line);
  const marks = signs.map((name, i) => drawSign(name, x + 18 * i - 9 * (signs.length - 1), y));
  return wire(line, { class: [...classes, ...signs], "data-act": isEdge && "edge" }, marks);
}

/** A width grows with the logarithm of the edges. A count goes where it is farthest from others. */
function drawFlows(flows) {
  const taken = [];
  const room = ([x, y]) => Math.min(26, ...taken.map(([a, b]) => Math.hypot((x - a) * 0.8, y - b)));
  return flows.map((flow) => {
    const places = [0.5, 0.38, 0.62, 0.25, 0.75, 0.15].map((t) => along(flow.points, t));
    taken.push(places.reduce((best, each) => (room(each) > room(best) ? each : best)));
    const line = wire(flow, { class: "flow" }, s("title", count(flow.edges, "edge")));
    line.element.style.setProperty("--width", 1.4 + 1.3 * Math.log10(flow.edges));
    return { ...line, label: s("g.wire", drawCount(flow.edges, ...taken.at(-1))) };
  });
}

function wire(line, attributes, marks) {
  const d = curve(line.points);
  const element = s(
    "g.wire",
    { ...attributes, "data-from": line.start, "data-to": line.end },
    s("path.reach", { d }),
    s("path.stroke", { d }),
    s("path.arrow", { d: arrowhead(line.points) }),
    marks,
  );
  return { ...line, element };
}
