// A node's columns, and the PII that it holds.

import { h } from "../core/dom.js";
import { fullName, kindOfId } from "../core/kinds.js";
import { correctedNote } from "../ui/evidence.js";
import { MATCHING } from "../ui/filters.js";
import { piiBadge, sightingBadge } from "../ui/pii.js";
import { badge, badgesOf } from "../ui/widgets.js";

/** `row(column, label)` wraps what is shown of each. */
export function columnsSection({ id: ref }, host, row) {
  return host.list({
    title: kindOfId(ref) === "CONSUMER" ? "Fields" : "Columns",
    name: "columns",
    of: "columns",
    args: { ref },
    select: `id name description placeholder marks { id } deprecations { node { id } }
      corrections { by at reason what }
      ... on Column { type piiState masking primaryKey formula }`,
    filters: [MATCHING],
    row: (column) => row(column, columnLabel(column)),
  });
}

function columnLabel(column) {
  const { name, type, description, piiState, masking, primaryKey, formula } = column;
  const about = [type, description].filter(Boolean).join(" · ");
  return [
    h(
      "span.words",
      h("span.name", name),
      h("small", about),
      formula && h("code.formula", formula),
      correctedNote(column, "description", "pii", "rename"),
    ),
    h(
      "span.aside",
      primaryKey && badge("Key"),
      piiBadge(piiState),
      masking && badge(masking),
      badgesOf(column),
    ),
  ];
}

export function piiSection({ id: ref }, host) {
  function row(sighting) {
    const { node, field, masking, doubt } = sighting;
    const notes = [field.id !== node.id && `from ${fullName(field)}`, masking, doubt];
    const note = notes.filter(Boolean).join(" · ");
    return host.row(node, { note, aside: sightingBadge(sighting) });
  }
  return host.list({
    title: "Where its PII goes",
    name: "pii",
    of: "pii.sightings",
    args: { ref },
    select: "masking certain doubt field { ...brief } node { ...brief }",
    size: 20,
    gaps: true,
    row,
  });
}
