// A change that a person makes: a form, then a mutation, then the view as it is afterwards.

import { fill, h } from "../core/dom.js";
import { isPast } from "../core/past.js";
import { refresh } from "../core/router.js";
import { askInDialog, field } from "./dialog.js";
import { announce } from "./notices.js";
import { me } from "./session.js";

const AUTHOR = "lineage.author";

/**
 * As `askInDialog`, with the author asked for after `fields` and given to `submit` as `by`. Below
 * them comes `preview`. `done` says what has happened, and `undo` takes it back; each may be a
 * function of what `submit` gave.
 */
export async function askForChange({
  fields,
  preview,
  submit,
  done,
  undo,
  signed = true,
  ...dialog
}) {
  const { name } = await me();
  const result = await askInDialog({
    ...dialog,
    content: [fields, signed && !name && authorField(), preview],
    async submit(values) {
      const made = await submit(values);
      if (values.by) localStorage.setItem(AUTHOR, values.by);
      return made;
    },
  });
  if (!result) return;
  announce(typeof done === "function" ? done(result) : done, undo && (() => undo(result)));
  refresh();
}

/** Who has signed in; else whoever last signed a change in this browser, if anyone. */
export const author = async () => (await me()).name ?? localStorage.getItem(AUTHOR);

/** Controls that only a steward is offered. The server refuses the others in any case. */
export function forStewards(...controls) {
  if (isPast()) return null;
  const slot = h("span.slot");
  me().then(
    ({ maySteward }) => maySteward && fill(slot, controls),
    () => {},
  ); // the header says so
  return slot;
}

function authorField() {
  const input = h("input", { name: "by", required: true, value: localStorage.getItem(AUTHOR) });
  return field("Your name or email", input);
}
