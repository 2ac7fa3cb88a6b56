// Why a number may be wrong: the suspects upstream, how it is computed, and where rows were lost.

import { query } from "../core/api.js";
import { h } from "../core/dom.js";
import { count, number, place, sentence, time, words } from "../core/format.js";
import { BRIEF, fullName } from "../core/kinds.js";
import { PAGE, listCard } from "../ui/paged.js";
import { later } from "../ui/states.js";
import { badge, gapList, heading, nodeLink, nodeTabs } from "../ui/widgets.js";

const SUMMARY = `query ($ref: String!) {
  explain(ref: $ref) { since start { ...brief } gaps { message } formulas(first: 0) { totalCount } }
} ${BRIEF}`;

const FIELDS = {
  suspects: "cause message orderingOnly node { ...brief owners { principal { name } } }",
  formulas: "expression doubt file line column { ...brief } inputs { ...brief }",
  stages: `changedSinceRun table { ...brief } run { rowsRead rowsWritten }
    rules { name kind expression rowsRemoved file line }`,
};

export async function explainPage(params) {
  const ref = params.get("ref") ?? "";
  const { start, since, gaps, formulas } = (await query(SUMMARY, { ref })).explain;

  function list(title, field, row, none) {
    const text = `query ($ref: String!, $after: String) {
      explain(ref: $ref) { ${field}(after: $after) { ${PAGE} nodes { ${FIELDS[field]} } } }
    } ${BRIEF}`;
    const fetchPage = async (after) => (await query(text, { ref, after })).explain[field];
    return later(() => listCard(title, { fetchPage, row, none }));
  }

  const allClear = `Nothing suspect is recorded upstream. Changes count from ${time(since)}.`;
  return [
    heading(start, nodeTabs(start.id, "explain")),
    gapList(gaps),
    h(
      "div.halves",
      h(
        "div.pile",
        list("Why it may be wrong", "suspects", suspectRow, allClear),
        formulas.totalCount > 0 && list("How it is computed", "formulas", formulaRow),
      ),
      list("Where rows were removed", "stages", stageRow, "No table is upstream."),
    ),
  ];
}

function suspectRow({ node, cause, message, orderingOnly }) {
  const owners = [...new Set(node.owners.map((owner) => owner.principal.name))];
  const tags = [badge(sentence(cause), "warn"), orderingOnly && badge("Ordering only")];
  return h(
    "div.entry",
    h("div.line", tags, nodeLink(node)),
    h("p", message),
    h("small", owners.length ? `Ask ${owners.join(", ")}` : "It has no owner."),
  );
}

function formulaRow(formula) {
  const { column, expression, inputs, doubt } = formula;
  return h(
    "div.entry",
    nodeLink({ id: column.id, name: fullName(column) }),
    expression && h("pre.inset", expression),
    inputs.length > 0 && h("p", `From ${inputs.map(fullName).join(", ")}`),
    doubt && h("p", badge("Possibly", "warn"), " ", doubt),
    formula.file && h("code", place(formula)),
  );
}

function stageRow({ table, run, rules, changedSinceRun }) {
  const rows = (value) => (value === null ? "?" : number(value));
  const flow = run ? `${rows(run.rowsRead)} rows in, ${rows(run.rowsWritten)} out` : "No run";
  const removed = ({ rowsRemoved }) =>
    rowsRemoved === null ? badge("Unknown") : badge(count(rowsRemoved, "row"), "warn");
  const idle = rules.filter((each) => each.rowsRemoved === 0).length;
  const rule = (each) =>
    h(
      "div.line.apart",
      h(
        "code.words",
        { title: place(each) },
        `${words(each.kind)}: ${each.expression ?? each.name}`,
      ),
      removed(each),
    );
  return h(
    "div.entry",
    h("div.line.apart", nodeLink(table), h("small", flow)),
    changedSinceRun && h("small", "Its contract has changed since this run."),
    rules.filter((each) => each.rowsRemoved !== 0).map(rule),
    idle > 0 && h("small", `${count(idle, "rule")} removed nothing.`),
  );
}
