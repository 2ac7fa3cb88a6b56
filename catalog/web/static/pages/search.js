// Every match of a search.

import { query } from "../core/api.js";
import { h } from "../core/dom.js";
import { BRIEF } from "../core/kinds.js";
import { PAGE, paged } from "../ui/paged.js";
import { card, nodeRow } from "../ui/widgets.js";

const SEARCH = `query ($text: String!, $after: String) {
  search(text: $text, first: 100, after: $after) { ${PAGE} nodes { ...brief } }
} ${BRIEF}`;

export async function searchPage(params) {
  const text = params.get("text") ?? "";
  const fetchPage = async (after) => (await query(SEARCH, { text, after })).search;
  const first = await fetchPage(null);
  const list = paged({ first, fetchPage, row: (node) => nodeRow(node), none: "Nothing matches." });
  return [h("header.heading", h("h1", `“${text}”`)), card("Matches", first.totalCount, list)];
}
