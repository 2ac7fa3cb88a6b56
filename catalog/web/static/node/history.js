// What has happened to a node: its runs, and the syncs and marks that touched it.

import { h } from "../core/dom.js";
import { number, sentence, time } from "../core/format.js";
import { badge } from "../ui/widgets.js";

const ROW_COUNTS = ["Read", "Deduplicated", "Filtered", "Quarantined", "Written"];

export const RUN_COUNTS = ROW_COUNTS.map((name) => `rows${name}`).join(" ");

export function runsSection({ id: ref }, host) {
  return host.list({
    title: "Runs",
    name: "runs",
    of: "runs",
    args: { ref },
    select: `id outcome finishedAt by error ${RUN_COUNTS}`,
    size: 5,
    uncounted: true,
    beside: "prunedBefore",
    missing: ({ nodes, answer: { prunedBefore } }) =>
      nodes.some((run) => run.finishedAt < (prunedBefore ?? "")) &&
      `Runs before ${time(prunedBefore)} have been pruned, but for those still needed.`,
    row: runRow,
    none: "No run is recorded.",
  });
}

/** Rows read and written are told even if there were none. */
export function rowCounts(run) {
  const isTold = (name, rows) => rows || (rows === 0 && ["Read", "Written"].includes(name));
  const told = ROW_COUNTS.filter((name) => isTold(name, run[`rows${name}`]));
  const counts = told.map((name) => `${number(run[`rows${name}`])} ${name.toLowerCase()}`);
  return counts.join(", ") || "Rows not counted";
}

function runRow(run) {
  return h(
    "div.entry",
    h(
      "div.line",
      badge(sentence(run.outcome), run.outcome === "FAILED" ? "bad" : "good"),
      h("small", [time(run.finishedAt), run.by].filter(Boolean).join(", ")),
    ),
    h("p", run.error ?? rowCounts(run)),
    h("code", run.id),
  );
}

export function historySection({ id: ref }, host) {
  return host.list({
    title: "History",
    name: "history",
    of: "log.entries",
    args: { ref },
    select: "at message by revision { source }",
    size: 10,
    gaps: true,
    row: logRow,
    none: "Nothing is recorded.",
  });
}

function logRow({ at, message, by, revision }) {
  const origin = [time(at), by ?? revision?.source].filter(Boolean).join(", ");
  return h("div.entry", h("p", message), h("small", origin));
}
