// A table's columns, and the PII that a column holds.

import { query } from "../core/api.js";
import { h } from "../core/dom.js";
import { BRIEF, fullName } from "../core/kinds.js";
import { go, href } from "../core/router.js";
import { selectingColumn } from "../map/address.js";
import { PAGE, paged } from "../ui/paged.js";
import { badge, nodeRow } from "../ui/widgets.js";
import { drawer, section } from "./parts.js";

const COLUMNS = `query ($ref: String!) {
  node(ref: $ref) {
    ... on Dataset { columns { ...column } }
    ... on Source { columns { ...column } }
  }
} fragment column on Column { id name type description pii masking primaryKey }`;
const PII = `query ($ref: String!, $after: String) {
  pii(ref: $ref) {
    sightings(first: 20, after: $after) {
      ${PAGE} nodes { exposed masking certain field { ...brief } node { ...brief } }
    }
  }
} ${BRIEF}`;

export function columnsDrawer({ id: ref, columns }) {
  return drawer("Columns", columns.length, async () => {
    const { node } = await query(COLUMNS, { ref });
    return h(
      "ul.rows",
      node.columns.map((column) => h("li", columnRow(column))),
    );
  });
}

function columnRow({ id, name, type, description, pii, masking, primaryKey }) {
  const onclick = (event) => (event.preventDefault(), go(selectingColumn(id)));
  return h(
    "a.node-row",
    { href: href("map", { ref: id }), onclick },
    h(
      "span.words",
      h("span.name", name),
      h("small", [type, description].filter(Boolean).join(" · ")),
    ),
    h(
      "span.aside",
      primaryKey && badge("Key"),
      pii && badge("PII", "pii"),
      masking && badge(masking),
    ),
  );
}

export async function piiSection({ id: ref }) {
  const fetchPage = async (after) => (await query(PII, { ref, after })).pii.sightings;
  const first = await fetchPage(null);
  return (
    first.totalCount > 0 &&
    section("Where its PII goes", paged({ first, fetchPage, row: sighting }))
  );
}

function sighting({ node, field, masking, certain }) {
  const state = masking ? badge("Masked", "good", masking) : badge(certain ? "PII" : "PII?", "pii");
  const note = field.id !== node.id && `from ${fullName(field)}`;
  return nodeRow(node, { note, aside: state });
}
