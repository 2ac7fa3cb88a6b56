// How complete the catalog is, and what to do next.

import { ask } from "../core/ask.js";
import { h } from "../core/dom.js";
import { number, percent, sentence, words } from "../core/format.js";
import { governanceHeading } from "../ui/govern.js";
import { empty } from "../ui/states.js";
import { badge, card, facts, gapList, idLink, rowsOf } from "../ui/widgets.js";

const SHARE = `{
  total certain uncertain withoutInput owned withContact certainShare derivedShare ownedShare
}`;
const COVERAGE = `tables ${SHARE} columns ${SHARE} fields ${SHARE} reasons gaps { message }
  actions { message closes } shortfalls { node reason message }`;

export async function coveragePage(params) {
  const source = params.get("source");
  const report = await ask("coverage", { source }, COVERAGE);
  const { tables, columns, fields, reasons, actions, shortfalls, gaps } = report;
  const tally = Object.entries(reasons).map(([why, many]) =>
    badge(`${number(many)} ${words(why)}`),
  );
  const about = `How much of ${source ?? "the catalog"} has certain lineage and an owner.`;
  return [
    governanceHeading("Coverage", about),
    gapList(gaps),
    h(
      "div.domains",
      shareCard("Tables", tables),
      shareCard("Columns", columns),
      fields.total > 0 && shareCard("BI fields", fields),
    ),
    h(
      "div.halves",
      card(
        "Next",
        actions.length,
        actions.length ? rowsOf(actions, actionRow) : empty("Nothing is left to do."),
      ),
      card(
        "Shortfalls",
        shortfalls.length,
        shortfalls.length > 0 && [h("div.line.entry", tally), rowsOf(shortfalls, shortfallRow)],
      ),
    ),
  ];
}

function shareCard(title, it) {
  const part = (many, share) => number(many) + (share === null ? "" : ` (${percent(share)})`);
  const bar = (many, tone) => many > 0 && h("span", { class: tone, style: { flexGrow: many } });
  return card(
    title,
    it.total,
    h(
      "div.entry.figures",
      h(
        "div.shares",
        bar(it.certain, "good"),
        bar(it.uncertain, "warn"),
        bar(it.withoutInput, "tone-none"),
      ),
      facts([
        ["Certain", part(it.certain, it.certainShare)],
        ["Uncertain", number(it.uncertain)],
        ["No known input", number(it.withoutInput)],
        ["Certain, of derived", it.derivedShare !== null && percent(it.derivedShare)],
        ["Owned", part(it.owned, it.ownedShare)],
        ["With a contact", number(it.withContact)],
      ]),
    ),
  );
}

const actionRow = ({ message, closes }) =>
  h(
    "div.node-row",
    h("span.words", message),
    h("span.aside", badge(`Closes ${number(closes)}`, "info")),
  );

const shortfallRow = ({ node, reason, message }) =>
  h("div.entry", h("div.line", badge(sentence(reason), "warn"), idLink(node)), h("p", message));
