// The bar above the map, and the note of what the map leaves out.

import { h } from "../core/dom.js";
import { count, number } from "../core/format.js";
import { isArea } from "../core/kinds.js";
import { changed } from "../core/router.js";
import { icon } from "../ui/icons.js";
import { badge, heading, nodeTabs } from "../ui/widgets.js";

const STEPS = [1, 2, 3, null];
const CATALOG = { id: "catalog:", name: "The whole catalog" };

export function toolbar(map, steps, onExport) {
  const { focus } = map;
  return heading(
    focus ?? CATALOG,
    focus && !isArea(focus) && [stepChoice(steps), nodeTabs(focus.id, "map")],
    h("button", { onclick: onExport, title: "Export as SVG" }, icon("download"), "SVG"),
  );
}

export function tally(map) {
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
