// A person or group, and why they answer for something.

import { h } from "../core/dom.js";
import { sentence, words } from "../core/format.js";
import { labelOf } from "../core/kinds.js";
import { toNode } from "../core/router.js";
import { correctionsOf } from "./evidence.js";
import { tile } from "./widgets.js";

/** Of the fragment `why`. */
export function whyOf({ role, reason, inferred, inheritedFrom: from, through }) {
  if (through) return `${sentence(role)} of ${through.name}`;
  const what = reason === "DECLARED" && !inferred ? `Declared ${words(role)}` : sentence(role);
  const where = from && `from the ${labelOf(from).toLowerCase()} ${from.name}`;
  return [what, where, inferred && "standing in for an owner"].filter(Boolean).join(", ");
}

export const reasonsOf = (ties) =>
  [...new Set(ties.flatMap((tie) => [whyOf(tie), ...correctionsOf(...tie.path)]))].join(" · ");

export function principalRow(principal, note, aside) {
  const { name, contacts } = principal;
  const reach = contacts.length
    ? contacts.filter((each) => each !== name).join(", ")
    : "No known address";
  return h(
    "a.node-row",
    { href: toNode(principal) },
    tile(principal),
    h(
      "span.words",
      h("span.name", name),
      [note, reach].map((text) => (text ? h("small", text) : null)),
    ),
    h("span.aside", aside),
  );
}
