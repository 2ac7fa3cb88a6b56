// Every match of a search.

import { fill, h } from "../core/dom.js";
import { nodeCells } from "../ui/csv.js";
import { KIND, OWNER, PLACE } from "../ui/filters.js";
import { list } from "../ui/list.js";
import { correction } from "../ui/search.js";
import { nodeRow, pageHeading } from "../ui/widgets.js";

export async function searchPage(params) {
  const text = params.get("text") ?? "";
  const note = h("p");
  const matches = await list({
    title: "Matches",
    name: "",
    of: "search",
    args: { text },
    select: "...brief",
    beside: "corrected",
    onAnswer: (answer) => fill(note, answer?.corrected && correction(answer.corrected)),
    filters: [KIND, ...PLACE, OWNER],
    size: 100,
    row: nodeRow,
    none: "Nothing matches.",
    csv: { file: "search", cells: nodeCells },
  });
  return [pageHeading(`“${text}”`), note, matches];
}
