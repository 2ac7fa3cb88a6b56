// A modal form.

import { fill, h } from "../core/dom.js";
import { failure } from "./states.js";

/**
 * Resolves to what `submit(values)` gives, or to null if the user leaves. If `submit` throws, the
 * form stays open and says why. It cannot be left while `submit` runs, which would hide the outcome.
 *
 * With `dryRun(values)`, the form first shows what that gives, and submits only what was so shown.
 * With `atOnce`, it does so as it opens.
 */
export function askInDialog({ title, content, action, tone = "primary", submit, dryRun, atOnce }) {
  const [problem, preview] = [h("div"), h("div.preview")];
  const confirm = h("button");
  const cancel = h("button", { type: "button", onclick: () => busy || dialog.close() }, "Cancel");
  const buttons = h("div.buttons", cancel, confirm);
  const form = h("form", h("h2", title), content, preview, problem, buttons);
  const dialog = h("dialog", { "aria-label": title }, form);
  let result = null;
  let busy = false;
  let edits = 0;

  const isReady = () => !dryRun || preview.hasChildNodes();

  function showPreview(content) {
    const region = { tabindex: 0, role: "group", "aria-label": "Preview" };
    fill(
      preview,
      content && [h("strong", "Preview: nothing is saved yet"), h("div.scrolls", region, content)],
    );
    confirm.textContent = isReady() ? action : "Preview";
    confirm.className = isReady() ? tone : "primary";
  }

  function setBusy(value) {
    busy = value;
    confirm.ariaDisabled = cancel.ariaDisabled = String(busy); // `disabled` would drop the focus
  }

  async function advance() {
    const [values, editsBefore] = [Object.fromEntries(new FormData(form)), edits];
    setBusy(true);
    fill(problem);
    try {
      if (isReady()) {
        result = await submit(values);
        dialog.close();
      } else {
        const effects = await dryRun(values);
        if (edits === editsBefore) showPreview(effects);
      }
    } catch (error) {
      fill(
        problem,
        failure(error, null, (id) => retype(error, id)),
      );
    }
    setBusy(false);
  }

  /** Puts an id in place of the ambiguous name that the error quotes. */
  function retype({ message }, id) {
    const input = [...form.elements].find(
      ({ value }) => value && message.includes(`'${value.trim()}'`),
    );
    if (!input) return;
    input.value = id;
    input.focus();
    fill(problem);
  }

  form.addEventListener("input", ({ target }) => {
    fill(problem);
    if (["by", "reason"].includes(target.name)) return; // which change no effect
    edits++;
    showPreview(null);
  });
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (busy) return;
    await advance();
    // Away from the fields, so that a second Enter does not save what nobody has read.
    if (dialog.open && !problem.hasChildNodes()) preview.lastChild?.focus();
  });
  // A second Esc closes a dialog whose `cancel` is refused, so the key itself is refused too.
  const stay = (event) => busy && event.preventDefault();
  dialog.addEventListener("cancel", stay);
  dialog.addEventListener("keydown", (event) => event.key === "Escape" && stay(event));
  showPreview(null);
  document.body.append(dialog);
  dialog.showModal();
  if (atOnce) advance();
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => (dialog.remove(), resolve(result)));
  });
}

export const field = (label, control) => h("label.field", h("span", label), control);
