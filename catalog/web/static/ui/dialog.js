// A modal form.

import { fill, h } from "../core/dom.js";
import { failure } from "./states.js";

/**
 * Resolves to what `submit(values)` gives, or to null if the user leaves. If `submit` throws, the
 * form stays open and says why.
 */
export function askInDialog({ title, content, action, tone = "primary", submit }) {
  const problem = h("div");
  const confirm = h("button", { class: tone }, action);
  const cancel = h("button", { type: "button", onclick: () => dialog.close() }, "Cancel");
  const form = h("form", h("h2", title), content, problem, h("div.buttons", cancel, confirm));
  const dialog = h("dialog", { "aria-label": title }, form);
  let result = null;

  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    confirm.disabled = cancel.disabled = true;
    try {
      result = await submit(Object.fromEntries(new FormData(form)));
      dialog.close();
    } catch (error) {
      fill(problem, failure(error));
      confirm.disabled = cancel.disabled = false;
    }
  });
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => (dialog.remove(), resolve(result)));
  });
}

export const field = (label, control) => h("label.field", h("span", label), control);
