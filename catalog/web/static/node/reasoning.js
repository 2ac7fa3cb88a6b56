// The insights around one, as a tree that reads from observation to action.

import { query } from "../core/ask.js";
import { h } from "../core/dom.js";
import { number } from "../core/format.js";
import { kindOfId } from "../core/kinds.js";

const REASONING = `query ($ref: String!) {
  node(ref: $ref) { ...step }
  origins(ref: $ref, kinds: [INSIGHT]) { ...steps }
  impact(ref: $ref, kinds: [INSIGHT]) { ...steps }
}
fragment steps on Lineage { hits(first: 60) { totalCount nodes { node { ...step } } } }
fragment step on Node { ...brief ...staleness ... on Insight { parents { id } } }`;

export async function reasoningSection({ id: ref }, host) {
  const { node, origins, impact } = await query(REASONING, { ref });
  const pages = [origins.hits, impact.hits];
  const [before, after] = pages.map((page) => page.nodes.map((hit) => hit.node));
  const found = [...before.reverse(), node, ...after].filter(
    ({ id }) => kindOfId(id) === "INSIGHT",
  );
  const insights = new Map(found.map((each) => [each.id, each]));
  const leftOut = pages.reduce((sum, page) => sum + page.totalCount - page.nodes.length, 0);
  const row = (each, note) => {
    const element = host.row(each, { note });
    element.ariaCurrent = each.id === ref ? "true" : null;
    return element;
  };
  return host.frame(
    "Reasoning",
    null,
    insights.size > 0 && h("ul.tree", branches(insights, row)),
    leftOut > 0 &&
      h("p.entry.hint", `${number(leftOut)} more are listed under Origins and Impact.`),
  );
}

/** An insight with several parents is listed once, under the last, so it follows all its grounds. */
function branches(insights, row) {
  const listed = new Set();
  const parentsOf = ({ parents }) => parents.filter(({ id }) => insights.has(id));
  const isReady = (each) =>
    !listed.has(each.id) && parentsOf(each).every(({ id }) => listed.has(id));
  const all = [...insights.values()];

  function branch(insight) {
    if (listed.has(insight.id)) return null;
    listed.add(insight.id);
    const grounds = insight.parents.length;
    const children = all
      .filter((each) => each.parents.some(({ id }) => id === insight.id))
      .map((each) => isReady(each) && branch(each))
      .filter(Boolean);
    const note = grounds > 1 && `rests on ${grounds} insights`;
    return h("li", row(insight, note), children.length > 0 && h("ul", children));
  }

  // Insights that form a cycle are never ready, and come last.
  return [...all.filter(isReady), ...all].map(branch);
}
