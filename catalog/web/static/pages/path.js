// The routes between two nodes, listed and drawn.

import { query } from "../core/ask.js";
import { h } from "../core/dom.js";
import { count, words } from "../core/format.js";
import { fullName } from "../core/kinds.js";
import { changed, go, href } from "../core/router.js";
import { Canvas } from "../map/canvas.js";
import { fetchMap } from "../map/query.js";
import { Scene } from "../map/scene.js";
import { evidencePlaces } from "../ui/evidence.js";
import { icon } from "../ui/icons.js";
import { searchBox } from "../ui/search.js";
import { empty, later } from "../ui/states.js";
import { card, gapList, nodeRow, pageHeading } from "../ui/widgets.js";

const [FEW, MOST] = [10, 100];
const KINDS = ["SOURCE", "DATASET", "CONSUMER", "ANALYSIS", "INSIGHT", "PAGE", "COLUMN"];

const NAME = "query ($ref: String!) { node(ref: $ref) { ...brief } }";
const PATHS = `query ($from: String!, $to: String!, $limit: Int!) {
  paths(from: $from, to: $to, limit: $limit) {
    hasMore reversed gaps { message }
    paths { length doubt nodes { ...brief } edges { kind to { id } evidence { ...evidence } } }
  }
}`;

export async function pathPage(params) {
  const [from, to] = [params.get("from"), params.get("to")];
  const limit = params.has("all") ? MOST : FEW;
  const pickers = await Promise.all([picker("from", "From", from), picker("to", "To", to)]);
  return [
    pageHeading("Path"),
    h("div.pickers", pickers[0], icon("arrow"), pickers[1]),
    from && to
      ? later(() => routes(from, to, limit))
      : empty("Pick two nodes to see the routes between them."),
  ];
}

async function picker(name, label, ref) {
  // If the name is not found, the routes say why.
  const value = ref
    ? await query(NAME, { ref }).then(
        ({ node }) => fullName(node),
        () => ref,
      )
    : "";
  return searchBox({ label, value, kinds: KINDS, onPick: ({ id }) => go(changed({ [name]: id })) });
}

async function routes(from, to, limit) {
  const { paths, hasMore, reversed, gaps } = (await query(PATHS, { from, to, limit })).paths;
  if (!paths.length) return [empty("No route between these two is declared."), gapList(gaps)];
  const canvas = await picture(paths);
  const more =
    limit < MOST
      ? h("a", { href: changed({ all: 1 }) }, `Show up to ${MOST}`)
      : "Only these are listed.";
  return [
    h(
      "div.line.summary",
      h(
        "strong",
        hasMore ? `The ${count(paths.length, "shortest route")}` : count(paths.length, "route"),
      ),
      hasMore && h("span", "There are more. ", more),
      reversed && h("span", "Data flows the other way, and so do these routes."),
    ),
    h("div.box.figure", canvas.element),
    gapList(gaps),
    h(
      "div.routes",
      paths.map((path, index) => routeCard(path, index, canvas.scene)),
    ),
  ];
}

async function picture(paths) {
  const include = [...new Set(paths.flatMap(({ nodes }) => nodes.map(({ id }) => id)))];
  const view = { ref: include[0], steps: 0, include };
  const open = ({ card, from, to }) => go(href("map", { ...view, select: card, from, to }));
  const canvas = new Canvas(open);
  canvas.show(new Scene(await fetchMap(view)));
  new ResizeObserver(() => canvas.fit()).observe(canvas.element);
  return canvas;
}

function routeCard({ length, doubt, nodes, edges }, index, scene) {
  const arrival = ({ kind, evidence }) =>
    h("div.line.hop", h("small", words(kind)), evidencePlaces(evidence));
  const step = (node) =>
    h("li", edges.filter((edge) => edge.to.id === node.id).map(arrival), nodeRow(node));
  const element = card(
    `Route ${index + 1} · ${count(length, "step")}`,
    null,
    doubt && h("p.callout.warn", `Only possibly: ${doubt}`),
    h("ol.steps", nodes.map(step)),
  );
  const path = nodes.map(({ id }) => id);
  for (const type of ["pointerenter", "focusin"])
    element.addEventListener(type, () => scene.light({ path }));
  for (const type of ["pointerleave", "focusout"])
    element.addEventListener(type, () => scene.light(null));
  return element;
}
