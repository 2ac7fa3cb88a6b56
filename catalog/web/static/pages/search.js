// Every match of a search.

import { nodeCells } from "../ui/csv.js";
import { KIND, OWNER, PLACE } from "../ui/filters.js";
import { list } from "../ui/list.js";
import { nodeRow, pageHeading } from "../ui/widgets.js";

export async function searchPage(params) {
  const text = params.get("text") ?? "";
  const matches = await list({
    title: "Matches",
    name: "",
    of: "search",
    args: { text },
    select: "...brief",
    filters: [KIND, ...PLACE, OWNER],
    size: 100,
    row: nodeRow,
    none: "Nothing matches.",
    csv: { file: "search", cells: nodeCells },
  });
  return [pageHeading(`“${text}”`), matches];
}
