// Impact and origins: the complete list, its owners, and what it cannot know.

import { fill, h } from "../core/dom.js";
import { count, number } from "../core/format.js";
import { countOfKind, fullName } from "../core/kinds.js";
import { FILES_FIRST } from "../node/connections.js";
import { nodeHeader, nodeOf } from "../node/header.js";
import { CERTAIN, NODE_FILTERS, switchFilter } from "../ui/filters.js";
import { hitRow } from "../ui/hits.js";
import { list } from "../ui/list.js";
import { principalRow } from "../ui/ownership.js";
import { empty } from "../ui/states.js";
import { badge, card, gapList, rowsOf } from "../ui/widgets.js";

const SUMMARY = `totalCount filteredOut counts { kind count } gaps { message }
  ownersToNotify { affectedCount principal { id name contacts } }
  unowned(first: 0) { totalCount }`;

const FILTERS = [
  ...NODE_FILTERS,
  CERTAIN,
  switchFilter("valuesOnly", "Only where the value flows"),
  switchFilter("dataOnly", "Leave out what is only scheduled"),
];

const WORDING = {
  impact: { verb: "It affects", hits: "Downstream", owners: "Owners to notify" },
  origins: { verb: "It comes from", hits: "Upstream", owners: "Who answers for these" },
};

export const impactPage = (params) => reachPage("impact", params);
export const originsPage = (params) => reachPage("origins", params, FILES_FIRST);

async function reachPage(field, params, order) {
  const node = await nodeOf(params);
  const wording = WORDING[field];
  const summary = h("div.line.summary", { role: "status" });
  const side = h("div.pile.leading");
  const hits = await list({
    title: wording.hits,
    name: "",
    of: `${field}.hits`,
    args: { ref: node.id, order },
    select: "...hit",
    beside: SUMMARY,
    filters: FILTERS,
    size: 100,
    row: hitRow,
    none: "None is declared.",
    csv: { file: `${field}-${fullName(node)}` },
    onAnswer(answer) {
      fill(summary, answer && tally(wording.verb, answer));
      fill(side, answer && [gapList(answer.gaps), ownersCard(wording.owners, answer)]);
    },
  });
  return [nodeHeader(node, field), summary, h("div.with-side", hits, side)];
}

function tally(verb, { totalCount, filteredOut, counts }) {
  const none = filteredOut ? "None match the filters" : "None declared";
  return [
    h("strong", totalCount ? `${verb} ${count(totalCount, "node")}` : none),
    counts.map((each) => badge(countOfKind(each.count, each.kind))),
    filteredOut > 0 && badge(`${number(filteredOut)} more left out by the filters`, "warn"),
  ];
}

function ownersCard(title, { ownersToNotify, unowned }) {
  const row = ({ principal, affectedCount }) =>
    principalRow(principal, null, badge(count(affectedCount, "node")));
  return card(
    title,
    ownersToNotify.length,
    ownersToNotify.length > 0 && rowsOf(ownersToNotify, row, 20),
    unowned.totalCount > 0 && empty(`No owner is known for ${count(unowned.totalCount, "node")}.`),
  );
}
