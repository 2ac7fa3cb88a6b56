// How each state of a column's PII is worded.

import { badge } from "./widgets.js";

export const PII_LABELS = {
  UNMASKED: "PII",
  POSSIBLE: "PII, possibly",
  MASKED: "PII masked",
  POSSIBLY_MASKED: "PII masked, possibly",
};

export const piiBadge = (state) => state && badge(PII_LABELS[state], "pii");

export function sightingBadge({ masking, certain }) {
  const [sure, unsure] = masking ? ["MASKED", "POSSIBLY_MASKED"] : ["UNMASKED", "POSSIBLE"];
  return piiBadge(certain ? sure : unsure);
}
