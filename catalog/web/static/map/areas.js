// Draws one area of an overview, or the stack of those that have no card.

import { s } from "../core/dom.js";
import { count, number, sentence } from "../core/format.js";
import { countOfKind, toneOf } from "../core/kinds.js";
import { glyph } from "../ui/icons.js";
import { OTHER_AREAS } from "./address.js";
import { INSET, action, button, drawStack, tag } from "./cards.js";
import { outline } from "./shapes.js";
import { CHANGES, SIGNS } from "./signs.js";
import { shortened } from "./text.js";

const LOOKS = { DATABASE: "dataset", SCHEMA: "dataset", STORAGE: "file", FOLDER: "file" };
const PARTS = { DOMAIN: "system", DATABASE: "schema", STORAGE: "folder" };
const KIND_LOOKS = { SOURCE: "source", CONSUMER: "consumer", DATASET: "dataset" };

export const labelOfArea = ({ kind }) =>
  ["OTHER", "TYPE"].includes(kind) ? "Area" : sentence(kind);

/** The key of its colour and icon. One that is only a sort of node looks like its nodes. */
export function lookOfArea({ kind, counts }) {
  if (["DOMAIN", "SYSTEM"].includes(kind)) return kind.toLowerCase();
  return LOOKS[kind] ?? KIND_LOOKS[counts[0]?.kind] ?? "insight";
}

export const sizeOf = ({ counts, total }) =>
  counts.length === 1 ? countOfKind(total, counts[0].kind) : count(total, "node");

export const partsOf = ({ kind, parts }) => count(parts, PARTS[kind] ?? "area");

export function drawArea({ area, x, y, height, outside, changes }, { cardWidth: width, trail }) {
  const changed = CHANGES.filter((each) => changes[each]);
  const told = changed.map((each) => `${number(changes[each])} ${each}`);
  const label = [`${labelOfArea(area)}: ${area.name}`, sizeOf(area), ...told].join(", ");
  const signs = changed.map((each) => `${SIGNS[each].sign}${number(changes[each])}`).join("  ");
  const shape = outline("dataset", width, height, 1.7);
  const [look, room] = [lookOfArea(area), width - 2 * INSET];
  const flows = `${number(area.edgesIn)} in · ${number(area.edgesOut)} out`;
  const size = [sizeOf(area), area.parts > 1 && partsOf(area)].filter(Boolean).join(" · ");
  const offer = area.id === trail.at(-1)?.id ? ["select", "List its contents"] : ["open", "Open"];
  return s(
    "g.card.area",
    {
      class: [`tone-${look}`, outside && "outside"],
      transform: `translate(${x} ${y})`,
      ...button("select", area.id, label),
    },
    s("title", label),
    s("path.halo", { d: shape }),
    s("path.body", { d: shape }),
    glyph(look, INSET, 10, 13),
    s("text.label", { x: INSET + 18, y: 20.5 }, labelOfArea(area)),
    s("text.total", { x: INSET, y: 43 }, shortened(area.name, room, "700 16px")),
    s("text.size", { x: INSET, y: 62 }, shortened(size, room + 6, "400 12px")),
    s("text.others", { x: INSET, y: 78 }, shortened(flows, room, "400 11px")),
    area.layers.some(({ layer }) => layer) && shares(area, room),
    action(...offer, INSET - 2, height - 30, room + 4, area.id),
    signs && tag({ text: signs }, width - 12, -8, "changed"),
  );
}

export const drawOtherAreas = (stack, map) =>
  drawStack({ ...stack, id: OTHER_AREAS }, map, "select", count(stack.count, "more area"), {
    title: count(stack.total, "node"),
    offer: ["select", "Find one in the list"],
  });

/** A bar of its tables by layer. */
function shares({ layers, total }, room) {
  let x = INSET;
  const share = ({ layer, count }) => {
    const width = (room * count) / total;
    return s("rect.share", {
      class: toneOf({ id: "dataset:", layer }),
      x: (x += width) - width,
      y: 86,
      width,
      height: 4,
    });
  };
  return [s("rect.share", { x, y: 86, width: room, height: 4 }), layers.map(share)];
}
