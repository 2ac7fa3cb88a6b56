// Making any correction after its dry run, showing one, and undoing it.

import { write } from "../core/ask.js";
import { h } from "../core/dom.js";
import { place } from "../core/format.js";
import { remember, route } from "../core/router.js";
import { askForChange, forStewards } from "./change.js";
import { field } from "./dialog.js";
import { signature } from "./evidence.js";
import { badge, findingRow, idLink, subsection } from "./widgets.js";

const BY_HAND = "(corrections)";
const EFFECTS = "changes notes newFindings { ...finding }";

/**
 * The dialog of any `operation` that takes `dryRun`. `args(values)` gives its arguments but the
 * reason and the author. `more(result)` shows what `select` asks for beyond the usual effects.
 */
export function correct({ operation, args, fields, reason, select = "", more, ...dialog }) {
  const run = (values, dryRun, selection) =>
    write(
      operation,
      { ...args(values), reason: values.reason || null, by: values.by || null, dryRun },
      selection,
    );
  const isUndo = operation === "undo";
  const why = h("input", { name: "reason", required: !isUndo, value: reason, autocomplete: "off" });
  return askForChange({
    fields: [fields, field(isUndo ? "Reason (optional)" : "Reason", why)],
    dryRun: async (values) => effects(await run(values, true, `${EFFECTS} ${select}`), more),
    async submit(values) {
      const { correction } = await run(values, false, "correction { ...correction }");
      if (isUndo) followUndoneRename(correction);
      return correction;
    },
    done: ({ by, summary }) => `${isUndo ? "Undone" : "Saved"}: ${by} ${summary}.`,
    undo: !isUndo && undo,
    ...dialog,
  });
}

export const textRow = (text) => h("p.entry", text);

function effects(result, more) {
  const { changes, notes, newFindings } = result;
  return [
    subsection("What changes", changes.length ? changes : ["No answer changes now."], textRow),
    notes.map((note) => h("p.callout.warn", note)),
    more?.(result),
    subsection("New findings", newFindings, findingRow),
  ];
}

function undo({ id, by, summary, reason }) {
  return correct({
    operation: "undo",
    title: "Undo this correction",
    fields: h("blockquote", `${by} ${summary}: ${reason}`),
    args: () => ({ id }),
    action: "Undo",
    atOnce: true,
  });
}

/** The address must not go on naming an id that is no more. */
function followUndoneRename({ what: { rename, to } }) {
  if (!rename) return;
  const [was, now] = [to, rename].map(idOf);
  const naming = [...route().params].filter(([, value]) => value === was);
  remember(Object.fromEntries(naming.map(([name]) => [name, now])));
}

/** A correction writes a column as its table's id, `#` and its name. */
const idOf = (written) =>
  written.includes("#") ? written.replace(/^dataset:/, "column:") : written;

/** Of the fragment `correction`. One from a file is undone there. */
export function correctionRow(correction) {
  const { action, summary, source, what, file } = correction;
  const subject = what[action];
  const isNode = action !== "match" && /^[a-z]+:/.test(subject);
  const button = forStewards(h("button", { onclick: () => undo(correction) }, "Undo"));
  const open = isNode && idLink(idOf(subject));
  return h(
    "div.entry",
    h("div.line.apart", h("span.line", badge(action, "info"), open), source === BY_HAND && button),
    h("p", summary),
    h("small", signature(correction)),
    file && h("code", `${place(correction)}, in ${source}`),
  );
}

export const CORRECTIONS = {
  title: "Corrections",
  name: "corrections",
  of: "corrections",
  select: "...correction",
  row: correctionRow,
};
