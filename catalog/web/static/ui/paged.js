// A long list, a page at a time, that always says how much of it is showing.

import { fill, h } from "../core/dom.js";
import { number } from "../core/format.js";
import { refresh } from "../core/router.js";
import { empty, failure, later, loading } from "./states.js";
import { card } from "./widgets.js";

export const PAGE = "totalCount pageInfo { hasNextPage endCursor }";

/** The list in a box, with its total. */
export async function listCard(title, list) {
  const first = await list.fetchPage(null);
  return card(title, first.totalCount, paged({ ...list, first }));
}

/** `fetchPage(after)` gives a connection; `first` is its first page, if that is at hand. */
export function paged({ fetchPage, row, none, first }) {
  if (!first)
    return later(async () => paged({ fetchPage, row, none, first: await fetchPage(null) }));
  if (!first.nodes.length) return empty(none);
  const list = h("ul.rows");
  const footer = h("div.more");

  function append({ nodes, totalCount, pageInfo }) {
    list.append(...nodes.map((each) => h("li", row(each))));
    const ofAll = totalCount ? ` of ${number(totalCount)}` : "";
    fill(
      footer,
      pageInfo.hasNextPage && [
        h("span", `Showing ${number(list.children.length)}${ofAll}`),
        h("button", { type: "button", onclick: () => more(pageInfo.endCursor) }, "Show more"),
      ],
    );
  }

  async function more(after) {
    fill(footer, loading());
    try {
      append(await fetchPage(after));
      footer.querySelector("button")?.focus({ preventScroll: true });
    } catch (error) {
      fill(footer, failure(error, error.code === "REVISION_CHANGED" ? refresh : () => more(after)));
    }
  }

  append(first);
  return h("div", list, footer);
}
