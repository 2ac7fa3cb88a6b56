// A modal form.

import { fill, h } from "../core/dom.js";
import { failure } from "./states.js";

/**
 * Resolves to what `submit(values)` gives, or to null if the user leaves. If `submit` throws, the
 * form stays open and says why. It cannot be left while `submit` runs, which would hide the outcome.
 */
export function askInDialog({ title, content, action, tone = "primary", submit }) {
  const problem = h("div");
  const confirm = h("button", { class: tone }, action);
  const cancel = h("button", { type: "button", onclick: () => busy || dialog.close() }, "Cancel");
  const form = h("form", h("h2", title), content, problem, h("div.buttons", cancel, confirm));
  const dialog = h("dialog", { "aria-label": title }, form);
  let result = null;
  let busy = false;

  function setBusy(value) {
    busy = value;
    confirm.ariaDisabled = cancel.ariaDisabled = String(busy); // `disabled` would drop the focus
  }

  form.addEventListener("input", () => fill(problem));
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (busy) return;
    setBusy(true);
    fill(problem);
    try {
      result = await submit(Object.fromEntries(new FormData(form)));
      dialog.close();
    } catch (error) {
      fill(problem, failure(error));
    }
    setBusy(false);
  });
  // A second Esc closes a dialog whose `cancel` is refused, so the key itself is refused too.
  const stay = (event) => busy && event.preventDefault();
  dialog.addEventListener("cancel", stay);
  dialog.addEventListener("keydown", (event) => event.key === "Escape" && stay(event));
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => (dialog.remove(), resolve(result)));
  });
}

export const field = (label, control) => h("label.field", h("span", label), control);
