// Loading, empty and failed, the same everywhere.

import { ApiError } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { toNode } from "../core/router.js";
import { icon } from "./icons.js";

const TITLES = {
  FORBIDDEN: "You are not allowed to do this",
  UNAUTHENTICATED: "Not signed in",
  LIMIT_EXCEEDED: "Over a limit of the server",
  REVISION_CHANGED: "The catalog has changed meanwhile",
  TIMEOUT: "The server took too long",
  NOT_FOUND: "Not in the catalog",
  AMBIGUOUS: "Which one?",
};

const latest = new WeakMap();

export const loading = () => h("div.loading", { role: "status" }, "Loading…");

export const empty = (text, ...more) => h("div.empty", h("p", text), more);

export function failure(error, retry) {
  if (!(error instanceof ApiError)) console.error(error);
  const { code, message, candidates = [] } = error;
  return h(
    "div.failure",
    { role: "alert" },
    h("strong", icon("warning"), TITLES[code] ?? "That did not work"),
    h("p", message),
    candidates.map((id) => h("a", { href: toNode({ id }) }, id)),
    retry && h("div.buttons", h("button", { type: "button", onclick: retry }, "Try again")),
  );
}

/** Fills an element with what `render` gives. Of two loads, only the later one shows. */
export async function load(element, render) {
  const turn = Symbol();
  latest.set(element, turn);
  fill(element, loading());
  let content;
  try {
    content = await render();
  } catch (error) {
    content = failure(error, () => load(element, render));
  }
  if (latest.get(element) === turn) fill(element, content);
}

/** An element that fills itself, so that a slow or failed part does not hold up the rest. */
export function later(render) {
  const element = h("div.later");
  load(element, render);
  return element;
}
