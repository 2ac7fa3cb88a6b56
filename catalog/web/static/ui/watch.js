// Watching a node, and ceasing to.

import { ask, write } from "../core/ask.js";
import { h } from "../core/dom.js";
import { fullName } from "../core/kinds.js";
import { askForChange, author } from "./change.js";
import { icon } from "./icons.js";
import { later } from "./states.js";

/** Its name stays the same, so that it keeps the focus. Whether it is pressed comes later. */
export function watchButton(node) {
  const onclick = async () => {
    const found = await own;
    return found ? unwatch(node, found) : watch(node);
  };
  const button = h("button", { onclick, "aria-pressed": "false" }, icon("eye"), "Watch");
  const own = ownWatch(node).catch(() => null); // watching twice does no harm
  own.then((found) => (button.ariaPressed = String(Boolean(found))));
  return button;
}

async function ownWatch({ id: ref }) {
  const watcher = await author();
  return watcher && (await ask("watches", { ref, watcher }, "nodes { by }")).nodes[0];
}

function watch(node) {
  return askForChange({
    title: `Watch ${fullName(node)}`,
    fields: h("p", "It is listed under Mine, and you hear of what affects it, as its owners do."),
    preview: later(async () => {
      const { enabled } = await ask("notifications", {}, "enabled");
      return !enabled && h("p.callout.warn", "Notifications are off, so no message is sent yet.");
    }),
    action: "Watch",
    submit: ({ by }) => write("watch", { ref: node.id, by }, "by"),
    done: `You watch ${fullName(node)}.`,
    undo: (made) => unwatch(node, made),
  });
}

export function unwatch(node, { by }) {
  return askForChange({
    title: `Stop watching ${fullName(node)}`,
    fields: h("p", `${by} will hear of it only as an owner.`),
    signed: false,
    action: "Stop watching",
    submit: () => write("unwatch", { ref: node.id, by }, "by"),
    done: `${by} no longer watches ${fullName(node)}.`,
    undo: () => watch(node),
  });
}
