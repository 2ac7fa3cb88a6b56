// The overview's lists of what needs attention.

import { query } from "../core/api.js";
import { h } from "../core/dom.js";
import { count, number, sentence, time, words } from "../core/format.js";
import { BRIEF } from "../core/kinds.js";
import { PAGE, paged } from "../ui/paged.js";
import { CHECKS, checkRow, sloBadge } from "../ui/slos.js";
import { resolveMark } from "../ui/stale.js";
import { empty } from "../ui/states.js";
import { badge, card, findingRow, nodeLink, nodeRow } from "../ui/widgets.js";

const listing = (field, fields) =>
  `${field}(first: 6, after: $after) { ${PAGE} nodes { ${fields} } }`;

const MARKS = `query ($after: String) { ${listing("marks", "id nodeId reason by at node { id name }")} }`;
const FLAGGED = `query ($after: String) { overview { ${listing("flagged", "...brief")} } } ${BRIEF}`;
const OUTDATED = `query ($after: String) { ${listing("outdated", "...brief")} } ${BRIEF}`;
const FINDINGS = `query ($after: String) {
  ${listing("findings", "code severity message file line node { id name }")}
}`;
const SLOS = `query ($after: String) {
  slos {
    counts { state count }
    tables(states: [BREACHED, WARNING], first: 6, after: $after) {
      ${PAGE} nodes { table { ...brief } atRisk(first: 0) { totalCount } ${CHECKS} }
    }
  }
} ${BRIEF}`;
const SOURCES = "{ sources { name kind health lastSuccess error nodeCount } }";

async function list(text, pick, row, none) {
  const fetchPage = async (after) => pick(await query(text, { after }));
  const first = await fetchPage(null);
  return { total: first.totalCount, element: paged({ first, fetchPage, row, none }) };
}

export async function staleCard() {
  const lists = await Promise.all([
    list(MARKS, (data) => data.marks, markRow),
    list(FLAGGED, (data) => data.overview.flagged, nodeRow),
    list(OUTDATED, (data) => data.outdated, nodeRow),
  ]);
  const titles = ["Marked", "Flagged by those marks", "Outdated by newer data"];
  const parts = lists.map(
    ({ total, element }, index) =>
      total > 0 && [h("h3", `${titles[index]} · ${number(total)}`), element],
  );
  return card(
    "Stale",
    null,
    parts.some(Boolean) ? parts : empty("Nothing is marked stale or outdated."),
  );
}

function markRow(mark) {
  return h(
    "div.entry",
    h(
      "div.line.apart",
      h("span.line", badge("Stale", "bad"), mark.node ? nodeLink(mark.node) : mark.nodeId),
      h("button", { onclick: () => resolveMark(mark) }, "Resolve"),
    ),
    h("p", mark.reason),
    h("small", `${mark.by}, ${time(mark.at)}`),
  );
}

export async function slosCard() {
  const fetch = async (after) => (await query(SLOS, { after })).slos;
  const { counts, tables } = await fetch(null);
  const present = counts.filter((each) => each.count > 0);
  const states = present.map(({ state, count }) =>
    sloBadge(state, `${number(count)} ${words(state)}`),
  );
  const breaches = paged({
    first: tables,
    fetchPage: async (after) => (await fetch(after)).tables,
    row: breachRow,
    none: present.length ? "No breach is known." : "No table promises any.",
  });
  return card(["Service levels", states], null, breaches);
}

function breachRow({ table, checks, atRisk }) {
  const missed = checks.filter(({ state }) => state === "BREACHED" || state === "WARNING");
  const note = `${count(atRisk.totalCount, "reader")} at risk`;
  return [nodeRow(table, { note }), h("div.indented", missed.map(checkRow))];
}

export async function findingsCard() {
  const { total, element } = await list(
    FINDINGS,
    (data) => data.findings,
    findingRow,
    "No open findings.",
  );
  return card("Open findings", total, element);
}

export async function sourcesCard() {
  const { sources } = await query(SOURCES);
  const ordered = sources.toSorted((a, b) => (a.health === "OK") - (b.health === "OK"));
  const fetchPage = (after) => {
    const endCursor = (after ?? 0) + 6;
    const pageInfo = { endCursor, hasNextPage: endCursor < ordered.length };
    return { nodes: ordered.slice(after ?? 0, endCursor), totalCount: ordered.length, pageInfo };
  };
  return card(
    "Sources",
    sources.length,
    paged({ fetchPage, row: sourceRow, none: "Nothing has been synced." }),
  );
}

function sourceRow({ name, health, lastSuccess, error, nodeCount }) {
  const synced = lastSuccess ? `synced ${time(lastSuccess)}` : "never synced";
  return h(
    "div.node-row",
    h(
      "span.words",
      h("span.name", name),
      h("small", `${count(nodeCount, "node")} · ${synced}`),
      error && h("small", error),
    ),
    h("span.aside", health === "OK" ? badge("Healthy", "good") : badge(sentence(health), "bad")),
  );
}
