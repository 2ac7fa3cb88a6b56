// Every match of a search.

import { query } from "../core/api.js";
import { h } from "../core/dom.js";
import { BRIEF } from "../core/kinds.js";
import { PAGE, listCard } from "../ui/paged.js";
import { nodeRow } from "../ui/widgets.js";

const SEARCH = `query ($text: String!, $after: String) {
  search(text: $text, first: 100, after: $after) { ${PAGE} nodes { ...brief } }
} ${BRIEF}`;

export async function searchPage(params) {
  const text = params.get("text") ?? "";
  const fetchPage = async (after) => (await query(SEARCH, { text, after })).search;
  const matches = await listCard("Matches", { fetchPage, row: nodeRow, none: "Nothing matches." });
  return [h("header.heading", h("h1", `“${text}”`)), matches];
}
