// Impact and origins: the complete list by kind, its owners, and what it cannot know.

import { query } from "../core/api.js";
import { download, fill, h } from "../core/dom.js";
import { count } from "../core/format.js";
import { BRIEF, STALENESS, countOfKind, pluralOf } from "../core/kinds.js";
import { changed } from "../core/router.js";
import { icon } from "../ui/icons.js";
import { principalRow } from "../ui/ownership.js";
import { PAGE, paged } from "../ui/paged.js";
import { markStale } from "../ui/stale.js";
import { empty, failure } from "../ui/states.js";
import { badge, card, gapList, heading, nodeRow, nodeTabs } from "../ui/widgets.js";

const SUMMARY = `start { ...brief } totalCount counts { kind count } gaps { message }
  ownersToNotify { affectedCount principal { id name contacts } }
  unowned(first: 0) { totalCount }`;

const WORDING = {
  impact: { verb: "It affects", owners: "Owners to notify" },
  origins: { verb: "It comes from", owners: "Who answers for these" },
};

export const impactPage = (params) => reachPage("impact", params);
export const originsPage = (params) => reachPage("origins", params);

async function reachPage(field, params) {
  const asked = { ref: params.get("ref") ?? "", dataOnly: params.has("dataOnly") };
  const ask = async (selection, fragments = "") => {
    const text = `query ($ref: String!, $dataOnly: Boolean!) {
      ${field}(ref: $ref, dataOnly: $dataOnly) { ${selection} }
    } ${fragments}`;
    return (await query(text, asked))[field];
  };
  const answer = await ask(SUMMARY, BRIEF);
  const { start, totalCount, counts } = answer;
  const problem = h("div");
  const exportCsv = () =>
    ask("csv").then(
      ({ csv }) => download(`${field}-${start.name}.csv`, "text/csv", csv),
      (error) => fill(problem, failure(error)),
    );
  return [
    heading(
      start,
      nodeTabs(start.id, field),
      field === "impact" && h("button", { onclick: () => markStale(start) }, "Mark stale"),
      h("button.primary", { onclick: exportCsv }, icon("download"), "Export CSV"),
    ),
    problem,
    h(
      "div.line.summary",
      h(
        "strong",
        totalCount ? `${WORDING[field].verb} ${count(totalCount, "node")}` : "None declared",
      ),
      counts.map((each) => badge(countOfKind(each.count, each.kind))),
      dataOnlySwitch(asked.dataOnly),
    ),
    h(
      "div.with-side",
      h(
        "div.pile",
        counts.map((each) => hitsCard(field, asked, each)),
      ),
      h(
        "div.pile",
        gapList(answer.gaps),
        totalCount > 0 && ownersCard(WORDING[field].owners, answer),
      ),
    ),
  ];
}

function dataOnlySwitch(checked) {
  const onchange = () => (location.hash = changed({ dataOnly: checked ? null : 1 }));
  return h(
    "label.switch",
    h("input", { type: "checkbox", checked, onchange }),
    "Leave out what is only scheduled",
  );
}

function hitsCard(field, asked, { kind, count: total }) {
  const text = `query ($ref: String!, $dataOnly: Boolean!, $kind: NodeKind!, $after: String) {
    ${field}(ref: $ref, dataOnly: $dataOnly, kinds: [$kind]) {
      hits(first: 100, after: $after) {
        ${PAGE}
        nodes { depth orderingOnly doubt node { ...brief ...staleness owners { principal { name } } } }
      }
    }
  } ${BRIEF} ${STALENESS}`;
  const fetchPage = async (after) => (await query(text, { ...asked, kind, after }))[field].hits;
  return card(pluralOf(kind), total, paged({ fetchPage, row: hitRow, none: "None any more." }));
}

function hitRow({ node, depth, orderingOnly, doubt }) {
  const owners = [...new Set(node.owners.map((owner) => owner.principal.name))];
  return nodeRow(node, {
    note: [count(depth, "step"), owners.join(", ") || "no owner", doubt]
      .filter(Boolean)
      .join(" · "),
    aside: [orderingOnly && badge("Ordering only"), doubt && badge("Possibly", "warn")],
  });
}

function ownersCard(title, { ownersToNotify, unowned }) {
  const row = ({ principal, affectedCount }) =>
    h("li", principalRow(principal, null, badge(count(affectedCount, "node"))));
  return card(
    title,
    ownersToNotify.length,
    h("ul.rows", ownersToNotify.map(row)),
    unowned.totalCount > 0 && empty(`No owner is known for ${count(unowned.totalCount, "node")}.`),
  );
}
