// Who declared an edge, and where.

import { h } from "../core/dom.js";
import { place, time } from "../core/format.js";
import { isPast } from "../core/past.js";
import { badge, facts } from "./widgets.js";

const code = (text) => text && h("code", text);

/** Who, when and why: of a correction, or of the evidence that it gives. */
export const signature = ({ by, at, reason, note }) =>
  `${[by, at && time(at)].filter(Boolean).join(", ")}: ${reason ?? note}`;

const corrected = (it) => `Corrected by ${signature(it)}`;

/** In words, each correction behind these edges, of the fragment `signed`. */
export const correctionsOf = (...edges) =>
  edges.flatMap(({ evidence }) => evidence.filter((each) => each.by).map(corrected));

/** The latest correction that set any of these keys of a node, if it was asked for its corrections. */
export function correctedNote({ corrections = [] }, ...keys) {
  if (isPast()) return null; // the corrections are today's
  const found = corrections.find(({ what }) => keys.some((key) => key in what));
  return found && h("small.corrected", corrected(found));
}

export function evidenceFacts(evidence) {
  return facts([
    ["Declared in", code(place(evidence))],
    ["Field", [code(evidence.field), evidence.inferred && [" ", badge("Inferred", "warn")]]],
    ["Row", code(evidence.row)],
    ["Expression", code(evidence.expression)],
    ["How", evidence.derivation],
    evidence.by ? ["Corrected by", signature(evidence)] : ["Note", evidence.note],
    ["Source", evidence.source],
  ]);
}

/** Only the places, each once. */
export function evidencePlaces(evidence) {
  const declared = evidence.filter((each) => !each.by);
  return [
    [...new Set(declared.map((each) => place(each) || each.field))].map(code),
    correctionsOf({ evidence }).map((text) => h("small.corrected", text)),
  ];
}
