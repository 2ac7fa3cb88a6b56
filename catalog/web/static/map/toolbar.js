// The bar above the map, and the note of what the map leaves out.

import { h } from "../core/dom.js";
import { count, number } from "../core/format.js";
import { isArea } from "../core/kinds.js";
import { isPast } from "../core/past.js";
import { changed } from "../core/router.js";
import { icon } from "../ui/icons.js";
import { badge, heading, nodeTabs } from "../ui/widgets.js";
import { ALL_CHANGES, selectingNode, toArea } from "./address.js";
import { labelOfArea, lookOfArea } from "./areas.js";
import { CHANGES } from "./signs.js";
import { chooseTime } from "./time.js";

const STEPS = [1, 2, 3, null];

export function toolbar(map, { steps, detail }, onExport) {
  const { focus, changes } = map;
  const buttons = [
    changes && h("a.button", { href: selectingNode(ALL_CHANGES) }, "List the changes"),
    !isPast() && h("button", { onclick: chooseTime, title: "The map at another time" }, "History"),
    h("button", { onclick: onExport, title: "Export as SVG" }, icon("download"), "SVG"),
  ];
  if (!focus || isArea(focus)) return areaHeading(map, detailChoice(map, detail), buttons);
  return heading(focus, stepChoice(steps), !changes && nodeTabs(focus.id, "map"), buttons);
}

/** With the way back up. */
function areaHeading({ focus, trail }, ...buttons) {
  const area = trail.at(-1);
  if (focus && !area) return heading(focus, buttons);
  const look = area ? lookOfArea(area) : "catalog";
  const above = [{ id: null, name: "Catalog" }, ...trail].slice(0, -1);
  const link = ({ id, name }) => [h("a", { href: toArea(id) }, name), " › "];
  const small = h("small", above.map(link), area ? labelOfArea(area) : "Catalog");
  return h(
    "header.heading",
    h("span.tile", { class: `tone-${look}` }, icon(look)),
    h("div.words", small, h("h1", focus?.name ?? area?.name ?? "The whole catalog")),
    h("div.buttons", buttons),
  );
}

/** Only where both can be drawn. */
function detailChoice({ outline, trail, focus }, current) {
  const isDivided = trail.length ? trail.at(-1).parts > 0 : !focus;
  if (!isDivided || (outline && current === "AUTO")) return null;
  const choice = (detail, label) =>
    h(
      "a",
      { href: changed({ detail, select: null }), "aria-current": !detail === !outline && "true" },
      label,
    );
  return h(
    "nav.segments",
    { "aria-label": "Detail" },
    choice("areas", "Areas"),
    choice(null, "Nodes"),
  );
}

export const tally = (map) => [
  map.outline ? areasShown(map.outline) : nodesShown(map),
  map.changes && changesShown(map),
];

function areasShown({ cards, others, edgesLeftOut }) {
  return [
    badge(`${count(cards.length, "area")} shown`),
    others && badge(`${number(others.count)} more in the stack`, "warn"),
    edgesLeftOut > 0 &&
      badge(`${count(edgesLeftOut, "more edge")}: select an area to list its flows`, "warn"),
  ];
}

function changesShown({ changes, cards, outline }) {
  const told = (counts) => CHANGES.map((each) => `${number(counts[each])} ${each}`).join(", ");
  const all = CHANGES.reduce((sum, each) => sum + changes.nodeCounts[each], 0);
  const shown = cards.filter(({ change }) => change).length;
  return [
    badge(`Nodes: ${told(changes.nodeCounts)}`),
    badge(`Edges: ${told(changes.edgeCounts)}`),
    !outline &&
      shown < all &&
      badge(`${number(all - shown)} of these nodes not on this map`, "warn"),
  ];
}

function nodesShown(map) {
  const { cards, hiddenCount, membersLeftOut, routeLeftOut, full, missing } = map;
  return [
    badge(`${count(cards.length, "node")} shown`),
    hiddenCount > 0 && badge(`${number(hiddenCount)} more one step away`),
    membersLeftOut > 0 && badge(`${number(membersLeftOut)} left out: search to find them`, "warn"),
    full && !membersLeftOut && badge("Not all fit on the map: Origins and Impact list all", "warn"),
    routeLeftOut > 0 && badge(`${number(routeLeftOut)} more on this column's route`, "warn"),
    missing.length > 0 && badge(`No longer in the catalog: ${missing.join(", ")}`, "warn"),
  ];
}

function stepChoice(current) {
  const choice = (steps) =>
    h(
      "a",
      { href: changed({ steps }), "aria-current": steps === current && "true" },
      steps ?? "All",
    );
  return h(
    "nav.segments",
    { "aria-label": "Steps each way" },
    h("span", "Steps"),
    STEPS.map(choice),
  );
}
