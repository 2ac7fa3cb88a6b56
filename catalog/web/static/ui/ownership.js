// A person or group, and why they answer for something.

import { h } from "../core/dom.js";
import { sentence, words } from "../core/format.js";
import { labelOf } from "../core/kinds.js";
import { toNode } from "../core/router.js";
import { tile } from "./widgets.js";

export const WHY = `fragment why on Ownership {
  role reason inheritedFrom { id name } through { name }
}`;

export function whyOf({ role, reason, inheritedFrom: from, through }) {
  if (through) return `${sentence(role)} of ${through.name}`;
  if (from) return `${sentence(role)}, from the ${labelOf(from).toLowerCase()} ${from.name}`;
  return reason === "DECLARED" ? `Declared ${words(role)}` : sentence(role);
}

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
