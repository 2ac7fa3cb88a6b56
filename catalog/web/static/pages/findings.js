// What syncs found wrong, and where the contracts differ from what runs.

import { ask } from "../core/ask.js";
import { h } from "../core/dom.js";
import { count, number, sentence } from "../core/format.js";
import { href } from "../core/router.js";
import { choiceFilter } from "../ui/filters.js";
import { governanceHeading, period } from "../ui/govern.js";
import { list } from "../ui/list.js";
import { empty } from "../ui/states.js";
import { card, findingRow, gapList, idLink, rowsOf } from "../ui/widgets.js";

const SEVERITY = choiceFilter("severities", "severity", "[Severity!]", () =>
  ["ERROR", "WARNING", "INFO"].map((each) => [each, sentence(each)]),
);
const CODE = choiceFilter("codes", "code", "[String!]", () => []); // chosen from a row

export async function findingsPage(params) {
  const alike = ({ code }) =>
    h("a.hint", { href: href("findings", { codes: code }) }, "All of this kind");
  return [
    governanceHeading("Findings", "What syncs found wrong or doubtful in the sources."),
    await list({
      title: "The worst first",
      name: "",
      of: "findings",
      select: "...finding source node { ...brief }",
      filters: params.has("codes") ? [SEVERITY, CODE] : [SEVERITY],
      row: (each) => findingRow(each, { aside: !params.has("codes") && alike(each) }),
      none: "No open findings.",
      csv: { file: "findings", cells: ({ node, ...each }) => ({ ...each, node: node?.id }) },
    }),
  ];
}

const DRIFT = `contracts withDatabase withHistory gaps { message }
  findings { code severity message file line nodeId: node owners { contacts principal { name } } }`;

export async function driftPage(params) {
  const { days, control } = period(params);
  const { findings, contracts, withDatabase, withHistory, gaps } = await ask(
    "drift",
    { days },
    DRIFT,
  );
  const compared = `Of ${count(contracts, "contract")}, ${number(withDatabase)} compared with a database, and ${number(withHistory)} with query history.`;
  const none =
    withDatabase || withHistory
      ? "No drift in what could be compared."
      : "Nothing could be compared. Sync contracts and their database.";
  return [
    governanceHeading("Drift", compared, control),
    gapList(gaps),
    card(
      "Differences from the contracts",
      findings.length,
      findings.length ? rowsOf(findings, driftRow, 50) : empty(none),
    ),
  ];
}

function driftRow(drift) {
  const whom = ({ principal, contacts }) =>
    `${principal.name} (${contacts.join(", ") || "no known address"})`;
  const note = drift.owners.length
    ? `Ask ${drift.owners.map(whom).join(", ")}`
    : "It has no owner.";
  return findingRow(drift, { aside: drift.nodeId && idLink(drift.nodeId), note });
}
