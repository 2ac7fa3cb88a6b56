// The overview's lists of what needs attention.

import { ask } from "../core/ask.js";
import { fill, h } from "../core/dom.js";
import { count, number, sentence, time, words } from "../core/format.js";
import { list } from "../ui/list.js";
import { checkRow, sloBadge } from "../ui/slos.js";
import { markSignature, resolveButton } from "../ui/stale.js";
import { empty } from "../ui/states.js";
import { badge, card, findingRow, nodeLink, nodeRow, rowsOf } from "../ui/widgets.js";

const size = 6;

export async function staleCard() {
  const frame = (title, total, rows) => h("section", h("h3", title, total), rows);
  const nodes = { frame, size, select: "...brief", row: nodeRow };
  const parts = await Promise.all([
    list({
      frame,
      size,
      title: "Marked",
      name: "marks",
      of: "marks",
      select: "...mark",
      row: markRow,
    }),
    list({ ...nodes, title: "Flagged by those marks", name: "flagged", of: "overview.flagged" }),
    list({ ...nodes, title: "Outdated by newer data", name: "outdated", of: "outdated" }),
  ]);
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
      resolveButton(mark),
    ),
    h("p", mark.reason),
    markSignature(mark),
  );
}

export async function slosCard() {
  const states = h("div.line.entry");
  const tally = ({ state, count }) =>
    count > 0 && sloBadge(state, `${number(count)} ${words(state)}`);
  const breaches = await list({
    name: "slos",
    of: "slos.tables",
    fixed: "states: [BREACHED, WARNING]",
    select: "table { ...brief } atRisk(first: 0) { totalCount } ...checks",
    beside: "counts { state count }",
    size,
    gaps: true,
    row: breachRow,
    none: "No breach is known.",
    onAnswer: (answer) => fill(states, answer?.counts.map(tally)),
  });
  return card("Service levels", null, states, breaches);
}

function breachRow({ table, checks, atRisk }) {
  const missed = checks.filter(({ state }) => state === "BREACHED" || state === "WARNING");
  const note = `${count(atRisk.totalCount, "reader")} at risk`;
  return [nodeRow(table, { note }), h("div.indented", missed.map(checkRow))];
}

export function findingsCard() {
  return list({
    title: "Open findings",
    name: "findings",
    of: "findings",
    select: "...finding node { ...brief }",
    size,
    row: findingRow,
    none: "No open findings.",
  });
}

export async function sourcesCard(few = size) {
  const sources = await ask("sources", {}, "name health lastSuccess error nodeCount");
  const ordered = sources.toSorted((a, b) => (a.health === "OK") - (b.health === "OK"));
  const rows = sources.length ? rowsOf(ordered, sourceRow, few) : empty("Nothing has been synced.");
  return card("Sources", sources.length, rows);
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
