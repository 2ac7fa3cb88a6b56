// Who declared an edge, and where.

import { h } from "../core/dom.js";
import { place } from "../core/format.js";
import { badge, facts } from "./widgets.js";

const code = (text) => text && h("code", text);

export function evidenceFacts(evidence) {
  return facts([
    ["Declared in", code(place(evidence))],
    ["Field", [code(evidence.field), evidence.inferred && [" ", badge("Inferred", "warn")]]],
    ["Row", code(evidence.row)],
    ["Expression", code(evidence.expression)],
    ["How", evidence.derivation],
    ["Note", evidence.note],
    ["Source", evidence.source],
  ]);
}

/** Only the places, each once. */
export function evidencePlaces(evidence) {
  return [...new Set(evidence.map((each) => place(each) || each.field))].map(code);
}
