// Loading, empty and failed, the same everywhere.

import { ApiError } from "../core/api.js";
import { onceReachable } from "../core/changes.js";
import { fill, h } from "../core/dom.js";
import { changed, route, toNode } from "../core/router.js";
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

/** An ambiguous name's candidates are links, or buttons that call `onPick(id)`. */
export function failure(error, retry, onPick) {
  if (!(error instanceof ApiError)) console.error(error);
  const { code, message, candidates = [] } = error;
  const element = h(
    "div.failure",
    { role: "alert" },
    h("strong", icon("warning"), TITLES[code] ?? "That did not work"),
    h("p", code === "AMBIGUOUS" ? message.split("\n")[0] : message),
    candidates.map((id) =>
      onPick
        ? h("button.link", { type: "button", onclick: () => onPick(id) }, id)
        : h("a", { href: askingAgain(message, id) }, id),
    ),
    retry && h("div.buttons", h("button", { type: "button", onclick: retry }, "Try again")),
  );
  if (retry && code === "UNAVAILABLE") onceReachable(() => element.isConnected && retry());
  return element;
}

/** The same question, with an id in place of the name that the error quotes. */
function askingAgain(message, id) {
  const [name] = [...route().params].find(([, value]) => message.includes(`'${value}'`)) ?? [];
  return name ? changed({ [name]: id }) : toNode({ id });
}

/**
 * Fills an element with what `render` gives. Of two loads, only the later one shows. With `inPlace`,
 * what is there stays until then.
 */
export async function load(element, render, inPlace = false) {
  const turn = Symbol();
  latest.set(element, turn);
  element.ariaBusy = "true";
  if (!inPlace) fill(element, loading());
  let content;
  try {
    content = await render();
  } catch (error) {
    content = failure(error, () => load(element, render));
  }
  if (latest.get(element) !== turn) return;
  element.ariaBusy = null;
  fill(element, content);
}

/** An element that fills itself, so that a slow or failed part does not hold up the rest. */
export function later(render) {
  const element = h("div.later");
  load(element, render);
  return element;
}
