// Why a number may be wrong: the suspects upstream, how it is computed, and where rows were lost.

import { fill, h } from "../core/dom.js";
import { count, place, sentence, time, words } from "../core/format.js";
import { nodeHeader, nodeOf } from "../node/header.js";
import { RUN_COUNTS, rowCounts } from "../node/history.js";
import { formulasSection } from "../node/logic.js";
import { list } from "../ui/list.js";
import { later } from "../ui/states.js";
import { badge, nodeLink } from "../ui/widgets.js";
import { PAGE_HOST } from "./host.js";

export async function explainPage(params) {
  const node = await nodeOf(params);
  const args = { ref: node.id };
  const period = h("p.hint");
  const suspects = await list({
    title: "Why it may be wrong",
    name: "suspects",
    of: "explain.suspects",
    args: { ...args, since: params.get("since") },
    select: "cause message depth orderingOnly node { ...brief } owners { name contacts }",
    beside: "since",
    gaps: true,
    row: suspectRow,
    none: "Nothing suspect is recorded upstream.",
    onAnswer: (answer) => fill(period, answer && `Changes count from ${time(answer.since)}.`),
  });
  const stages = () =>
    list({
      title: "Where rows were removed",
      name: "stages",
      of: "explain.stages",
      args,
      select: `changedSinceRun table { ...brief } run { finishedAt ${RUN_COUNTS} }
        rules { name kind expression rowsRemoved file line }`,
      row: stageRow,
      none: "No table is upstream.",
    });
  const formulas = later(() => formulasSection(node, PAGE_HOST, { size: 50 }));
  return [
    nodeHeader(node, "explain"),
    h("div.halves", h("div.pile", suspects, period, formulas), later(stages)),
  ];
}

function suspectRow({ node, cause, message, depth, orderingOnly, owners }) {
  const whom = ({ name, contacts }) => `${name} (${contacts.join(", ") || "no known address"})`;
  return h(
    "div.entry",
    h(
      "div.line",
      badge(sentence(cause), "warn"),
      nodeLink(node),
      depth > 0 && h("small", `${count(depth, "step")} upstream`),
      orderingOnly && badge("Ordering only"),
    ),
    h("p", message),
    h("small", owners.length ? `Ask ${owners.map(whom).join(", ")}` : "It has no owner."),
  );
}

function stageRow({ table, run, rules, changedSinceRun }) {
  const { idle, others = [] } = Object.groupBy(rules, (rule) =>
    rule.rowsRemoved === 0 ? "idle" : "others",
  );
  return h(
    "div.entry",
    h("div.line.apart", nodeLink(table), run && h("small", time(run.finishedAt))),
    h("p", run ? rowCounts(run) : "No good run"),
    changedSinceRun && h("small", "Its rules have changed since this run."),
    others.map(ruleRow),
    idle && h("details", h("summary.hint", "Rules that removed nothing"), idle.map(ruleRow)),
  );
}

/** A rule that only the run names has no kind and no expression. */
function ruleRow({ name, kind, expression, rowsRemoved: rows, ...where }) {
  const label = kind && name.startsWith("transformations[") ? words(kind) : name;
  const text = expression ? `${label}: ${expression}` : `${label}, as the run applied it`;
  return h(
    "div.line.apart.rule",
    h("code.words", { title: place(where) }, text),
    rows === null ? badge("Unknown") : badge(count(rows, "row"), rows > 0 && "warn"),
  );
}
