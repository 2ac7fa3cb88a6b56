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
 * them comes `preview`. `done` says what has happened.
 */
export async function askForChange({ fields, preview, submit, done, ...dialog }) {
  const { name } = await me();
  const result = await askInDialog({
    ...dialog,
    content: [fields, !name && authorField(), preview],
    async submit(values) {
      const made = await submit(values);
      if (values.by) localStorage.setItem(AUTHOR, values.by);
      return made;
    },
  });
  if (!result) return;
  announce(done);
  refresh();
}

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
