// An edge: its two ends, and each place that declares it.

import { query } from "../core/ask.js";
import { h } from "../core/dom.js";
import { sentence } from "../core/format.js";
import { formButton } from "../node/actions.js";
import { evidenceFacts } from "../ui/evidence.js";
import { icon } from "../ui/icons.js";
import { empty } from "../ui/states.js";
import { section } from "./parts.js";

const EDGE = `query ($from: String!, $to: String!, $include: [ID!]) {
  from: node(ref: $from) { ...brief }
  to: node(ref: $to) { ...brief }
  map(ref: $from, upstream: 0, downstream: 0, include: $include, denied: true) {
    lines { start end edges { kind evidence { ...evidence } } }
  }
}`;

export async function edgePanel(from, to, map, host) {
  const found = await query(EDGE, { from, to, include: [to] });
  const joins = ({ start, end }) => start === from && end === to;
  const steps = map.route
    .filter(joins)
    .map(({ evidence }) => ({ kind: "column lineage", evidence }));
  const edges = found.map.lines.find(joins)?.edges ?? steps.slice(0, 1);
  return [
    h("header", h("span.tile.tone-stack", icon("arrow")), h("div.words", h("h2", "Edge"))),
    section("From", null, host.row(found.from)),
    section("To", null, host.row(found.to)),
    edges.map(({ kind, evidence }) =>
      section(
        sentence(kind),
        null,
        evidence.map((each) => h("div.inset", evidenceFacts(each))),
      ),
    ),
    edges.some(({ kind }) => kind !== "DENIED") &&
      h("div.actions", formButton("Deny this edge", "deny", found.from, found.to)),
    !edges.length && empty("No edge joins these two now."),
  ];
}
