// What the shapes, lines and keys mean.

import { h, s } from "../core/dom.js";
import { icon } from "../ui/icons.js";
import { KEYS } from "./keyboard.js";
import { outline } from "./shapes.js";
import { CHANGES, SIGNS, drawSign, signsOf } from "./signs.js";

const LOOKS = {
  source: "Origin",
  file: "File",
  dataset: "Table",
  consumer: "Consumer",
  analysis: "Analysis",
  insight: "Insight",
  decision: "Decision",
  page: "Page",
};

const ICONS = [
  ["check", "Verified"],
  ["published", "Published"],
  ["plus", "Neighbours that are not shown"],
  ["lock", "PII, masked; with “?”, only possibly there"],
  ["down", "Columns"],
];

const sample = (...parts) => s("svg", { viewBox: "-1 -1 26 16", "aria-hidden": "true" }, parts);

/** Of the rarer signs, it has those that the map shows. */
export function legend(map) {
  const shape = ([look, label]) => {
    const body = s("path.body", { d: outline(look, 24, 14, 0.32) });
    return h("li", sample(s("g.card", { class: `tone-${look}` }, body)), label);
  };
  const line = (label, attributes) =>
    h("li", sample(s("g.wire", attributes, s("path.stroke", { d: "M0 7H24" }))), label);
  const sign = (name) => h("li", sample(drawSign(name, 12, 7)), SIGNS[name].label);
  const signs = new Set([...(map.changes ? CHANGES : []), ...map.lines.flatMap(signsOf)]);
  return [
    h(
      "ul",
      { "aria-label": "Legend" },
      map.outline
        ? line("A flow, with the number of its edges", {})
        : Object.entries(LOOKS).map(shape),
      line("Upstream", { "data-light": "upstream" }),
      line("Downstream", { "data-light": "downstream" }),
      !map.outline && line("Indirect", { class: "ordering" }),
      [...signs].map(sign),
    ),
    h(
      "details.keys",
      h("summary", "Help"),
      h(
        "dl.facts.floating",
        ICONS.map(([name, meaning]) => [h("dt", icon(name)), h("dd", meaning)]),
        KEYS.map(([key, meaning]) => [h("dt", h("kbd", key)), h("dd", meaning)]),
      ),
    ),
  ];
}
