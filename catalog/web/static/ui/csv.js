// A list's rows as CSV, for an operation that writes none of its own.

import { kindOfId } from "../core/kinds.js";

/** The columns of a node, given the fragment `brief`. */
export function nodeCells({ id, name, dataset, domain, layer }) {
  return { id, kind: kindOfId(id), name, dataset: dataset?.id, domain, layer };
}

/** `records` all have the same keys, which are the header. */
export function csvOf(records) {
  const rows = [Object.keys(records[0] ?? {}), ...records.map(Object.values)];
  return rows.map((row) => `${row.map(cell).join(",")}\r\n`).join("");
}

/** Text that a spreadsheet would run as a formula stays text. */
function cell(value) {
  const isFormula = typeof value === "string" && /^ *[=+\-@\t\r]/.test(value);
  return `"${isFormula ? "'" : ""}${String(value ?? "").replaceAll('"', '""')}"`;
}
