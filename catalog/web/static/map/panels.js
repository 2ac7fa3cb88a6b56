// The side panel for what only the map has: areas, and the changes of a period.

import { ask } from "../core/ask.js";
import { h } from "../core/dom.js";
import { count, number, sentence } from "../core/format.js";
import { countOfKind, labelOf } from "../core/kinds.js";
import { utc } from "../core/past.js";
import { href, toAsset } from "../core/router.js";
import { onMap, section } from "../panel/parts.js";
import { MATCHING, NODE_FILTERS, choiceFilter } from "../ui/filters.js";
import { icon } from "../ui/icons.js";
import { badge, facts, nodeRow, table, tile } from "../ui/widgets.js";
import { ALL_CHANGES, OTHER_AREAS, revealingEdge, toArea } from "./address.js";
import { labelOfArea, lookOfArea, partsOf, sizeOf } from "./areas.js";
import { AREA } from "./query.js";
import { CHANGES, SIGNS } from "./signs.js";

const TONES = { added: "good", changed: "info", removed: "bad" };
const CHANGE = choiceFilter("change", "change", "MapChange", () =>
  CHANGES.map((each) => [each.toUpperCase(), SIGNS[each].label]),
);

export function mapPanel({ node, from, to, since }, { map }, host) {
  if (node === ALL_CHANGES) return changesPanel(since, map, host);
  if (node === OTHER_AREAS) return areasPanel(map.trail.at(-1), host);
  if (map.outline) return areaPanel(node, map, host);
  return from ? changedEdgePanel(from, to, since, map, host) : changedPanel(node, since, map, host);
}

const header = (picture, small, title) =>
  h("header", picture, h("div.words", h("small", small), h("h2", title)));

const tileOf = (look) => h("span.tile", { class: `tone-${look}` }, icon(look));

function areaRow(area, note) {
  const words = h("span.words", h("span.name", area.name), h("small", note ?? sizeOf(area)));
  return h("a.node-row", { href: toArea(area.id) }, tileOf(lookOfArea(area)), words);
}

async function areasPanel(within, host) {
  const areas = await host.list({
    title: "The largest first",
    name: "areas",
    of: "area.parts",
    args: { id: within?.id },
    select: AREA,
    filters: [MATCHING],
    row: (area) => areaRow(area),
  });
  return [header(tileOf("stack"), within?.name ?? "The whole catalog", "All areas"), areas];
}

async function areaPanel(id, map, host) {
  const card = map.outline.cards.find((each) => each.area.id === id);
  const area = card?.area ?? (await ask("area", { id }, `area { ${AREA} }`)).area;
  const isOpen = id === map.trail.at(-1)?.id;
  const flowRow = ({ other, direction, edges }) =>
    areaRow(other, `${sentence(direction)}, by ${count(edges, "edge")}`);
  const lists = area.total
    ? [
        {
          title: "Flows",
          name: "flows",
          of: "area.flows",
          args: { id },
          select: `direction edges other { ${AREA} }`,
          filters: [MATCHING],
          size: 6,
          row: flowRow,
        },
        {
          title: "Contents",
          name: "contents",
          of: "contents",
          args: { area: id },
          select: "...brief",
          filters: NODE_FILTERS,
          size: 25,
          row: nodeRow,
        },
      ]
    : [];
  return [
    header(tileOf(lookOfArea(area)), labelOfArea(area), area.name),
    !isOpen && h("div.actions", h("a.button", { href: toArea(id) }, "Open")),
    facts([
      ["Holds", area.counts.map((each) => countOfKind(each.count, each.kind)).join(", ")],
      ["Divided into", area.parts > 0 && partsOf(area)],
      ["Edges", `${number(area.edgesIn)} in, ${number(area.edgesOut)} out`],
      ["Findings", number(area.findings)],
    ]),
    await Promise.all((isOpen ? lists.toReversed() : lists).map(host.list)),
  ];
}

function changeBadge(change) {
  const { sign, label } = SIGNS[change.toLowerCase()];
  return badge(`${sign} ${label}`, TONES[change.toLowerCase()]);
}

async function changesPanel(since, map, host) {
  const { nodeCounts, edgeCounts, shortLived } = map.changes;
  const counts = (label, of) => [label, ...CHANGES.map((each) => number(of[each]))];
  const spec = { args: { since }, filters: [MATCHING, CHANGE], size: 10 };
  const row = map.outline ? nodeRow : host.row;
  function edgeRow({ from, to, change }) {
    const address = href("map", { ref: to.id, include: from.id, from: from.id, to: to.id });
    const name = h("span.words", h("span.name", `${from.name} → ${to.name}`));
    const link = h("a.node-row", { href: address }, name, h("span.aside", changeBadge(change)));
    return map.outline ? link : onMap(link, () => revealingEdge(from.id, to.id));
  }
  const lists = await Promise.all([
    host.list({
      ...spec,
      title: "Nodes",
      name: "nodes",
      of: "mapChanges.nodes",
      select: "change node { ...brief }",
      row: ({ node, change }) => row(node, { aside: changeBadge(change) }),
    }),
    host.list({
      ...spec,
      title: "Edges",
      name: "edges",
      of: "mapChanges.edges",
      select: "change from { id name } to { id name }",
      row: edgeRow,
    }),
    logOf(null, since, host),
  ]);
  return [
    header(tileOf("stack"), `The whole catalog, since ${utc(map.changes.since)}`, "What changed"),
    table(
      ["Of", ...CHANGES.map(sentence)],
      [counts("Nodes", nodeCounts), counts("Edges", edgeCounts)],
    ),
    shortLived > 0 && h("p.hint", `${count(shortLived, "more node")} came and went: see the log.`),
    lists,
  ];
}

async function changedPanel(id, since, map, host) {
  const card = map.cards.find((each) => each.node.id === id);
  const row = map.cards.flatMap(({ rows }) => rows).find((each) => each.id === id);
  const { change } = card ?? row ?? {};
  const node = card?.node ?? { id, name: row?.name ?? id };
  return [
    header(tile(node), labelOf(node), node.name),
    change && h("div.line", changeBadge(change)),
    h(
      "div.actions",
      change !== "REMOVED" && h("a.button", { href: toAsset(node) }, "Details"),
      h("a.button", { href: href("map", { ref: id }) }, "Centre here"),
    ),
    await logOf(id, since, host),
  ];
}

async function changedEdgePanel(from, to, since, map, host) {
  const { change } = map.lines.find(({ start, end }) => start === from && end === to) ?? {};
  const end = (id) =>
    map.cards.filter(({ node }) => node.id === id).map(({ node }) => host.row(node));
  return [
    header(tileOf("arrow"), null, "Edge"),
    change && h("div.line", changeBadge(change)),
    section("From", null, end(from)),
    section("To", null, end(to)),
    await logOf(to, since, host, "Log of where it ends"),
  ];
}

function logOf(ref, since, host, title = "Log") {
  const origin = ({ at, by, revision }) =>
    [utc(at), by ?? revision?.source].filter(Boolean).join(", ");
  return host.list({
    title,
    name: "log",
    of: "log.entries",
    args: { ref, since },
    select: "at message by revision { source }",
    size: 10,
    gaps: true,
    row: (entry) => h("div.entry", h("p", entry.message), h("small", origin(entry))),
    none: "Nothing happened in this period.",
  });
}
