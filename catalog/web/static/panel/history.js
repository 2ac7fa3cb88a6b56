// What has happened to a node: its runs, and the syncs and marks that touched it.

import { query } from "../core/api.js";
import { h } from "../core/dom.js";
import { number, sentence, time } from "../core/format.js";
import { PAGE, paged } from "../ui/paged.js";
import { badge, gapList } from "../ui/widgets.js";
import { drawer } from "./parts.js";

const ROW_COUNTS = ["Read", "Written", "Quarantined", "Filtered", "Deduplicated"];

const RUNS = `query ($ref: String!, $after: String) {
  runs(ref: $ref, first: 10, after: $after) {
    pageInfo { hasNextPage endCursor }
    nodes { id outcome finishedAt by error ${ROW_COUNTS.map((name) => `rows${name}`).join(" ")} }
  }
}`;

const LOG = `query ($ref: String!, $after: String) {
  log(ref: $ref) {
    gaps { message }
    entries(first: 10, after: $after) { ${PAGE} nodes { at message by revision { source } } }
  }
}`;

export function runsDrawer({ id: ref }) {
  const fetchPage = async (after) => (await query(RUNS, { ref, after })).runs;
  return drawer("Runs", null, () => paged({ fetchPage, row: runRow, none: "No run is recorded." }));
}

function runRow(run) {
  const counts = ROW_COUNTS.filter(
    (name) => run[`rows${name}`] || (name === "Written" && run.rowsWritten === 0),
  );
  return h(
    "div.entry",
    h(
      "div.line",
      badge(sentence(run.outcome), run.outcome === "FAILED" ? "bad" : "good"),
      h("small", [time(run.finishedAt), run.by].filter(Boolean).join(", ")),
    ),
    h(
      "p",
      run.error ??
        counts.map((name) => `${number(run[`rows${name}`])} ${name.toLowerCase()}`).join(", "),
    ),
    h("code", run.id),
  );
}

export function historyDrawer({ id: ref }) {
  const fetch = async (after) => (await query(LOG, { ref, after })).log;
  const fetchPage = async (after) => (await fetch(after)).entries;
  return drawer("History", null, async () => {
    const { entries, gaps } = await fetch(null);
    return [
      paged({ first: entries, fetchPage, row: logRow, none: "Nothing is recorded." }),
      gapList(gaps),
    ];
  });
}

function logRow({ at, message, by, revision }) {
  const origin = [time(at), by ?? revision?.source].filter(Boolean).join(", ");
  return h("div.entry", h("p", message), h("small", origin));
}
