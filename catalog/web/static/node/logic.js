// How a node is made and checked: its SQL, its columns' formulas, and its tests.

import { h } from "../core/dom.js";
import { count, place, sentence, time } from "../core/format.js";
import { badge, nodeLink, rowsOf } from "../ui/widgets.js";

const TEST_TONES = { passed: "good", warned: "warn", failed: "bad", error: "bad" };

export function logicSection({ sql, formula, logic: { filters = [], opaque } = {} }, { frame }) {
  const rule = ({ kind, expression, ...where }) =>
    h("div.entry", h("p", `${sentence(kind)}: `, h("code", expression)), h("code", place(where)));
  return [
    frame(
      "SQL",
      null,
      opaque && h("p.callout.warn", `Its column lineage is incomplete: ${opaque}`),
      sql && h("div.entry", h("pre.inset", sql)),
    ),
    frame("Formula", null, formula && h("div.entry", h("pre.inset", formula))),
    frame("Rules that remove rows", filters.length, filters.length > 0 && rowsOf(filters, rule, 5)),
  ];
}

export function formulasSection({ id: ref }, host, spec) {
  return host.list({
    title: "How it is computed",
    name: "formulas",
    of: "explain.formulas",
    args: { ref },
    select: `expression shortened definitions doubt file line
      column { ...brief } inputs { ...brief }`,
    size: 10,
    row: (formula) => formulaRow(formula, host),
    ...spec,
  });
}

function formulaRow(formula, { to }) {
  const { column, expression, shortened, definitions, inputs, doubt } = formula;
  const link = (node) => nodeLink(node, to(node));
  const from = inputs.map((each, index) => [index ? ", " : " from ", link(each)]);
  const lines = [expression, ...definitions.map((each) => `where ${each}`)].filter(Boolean);
  return h(
    "div.entry",
    h("p", h("b", link(column)), from),
    lines.length > 0 && h("pre.inset", lines.join("\n")),
    shortened && !definitions.length && h("small", "The formula only names some of its parts."),
    doubt && h("p", badge("Possibly", "warn"), " ", doubt),
    formula.file && h("code", place(formula)),
  );
}

export function testsSection({ tests = [] }, { frame }) {
  function row({ name, column, status, since, failures }) {
    const notes = [
      column,
      failures && count(failures, "failing row"),
      since && `since ${time(since)}`,
    ];
    return h(
      "div.node-row",
      h("span.words", h("span.name", name), h("small", notes.filter(Boolean).join(" · "))),
      h("span.aside", badge(sentence(status ?? "not run"), TEST_TONES[status])),
    );
  }
  return frame("Tests", tests.length, tests.length > 0 && rowsOf(tests, row));
}
