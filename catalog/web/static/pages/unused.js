// The tables and columns that nothing reads, and those of which that cannot be told.

import { fill, h } from "../core/dom.js";
import { count, number, time } from "../core/format.js";
import { toAsset } from "../core/router.js";
import { nodeCells } from "../ui/csv.js";
import { governanceHeading, period } from "../ui/govern.js";
import { list } from "../ui/list.js";
import { badge, card, gapList, nodeRow } from "../ui/widgets.js";

export async function unusedPage(params) {
  const { days, control } = period(params);
  const gaps = h("div");
  const unread = (title, name) => {
    const proved = h("div.line.entry");
    return list({
      title,
      name,
      frame: (title, total, rows) => card(title, total, proved, rows),
      of: `unused.${name}`,
      args: { days },
      select: "state reason lastUsed node { ...brief }",
      beside: `unused: unused${title} gaps { message }`,
      size: 25,
      row: unreadRow,
      none: "None is known to be unused.",
      csv: {
        file: `unused-${name}`,
        cells: ({ node, ...rest }) => ({ ...nodeCells(node), ...rest }),
      },
      onAnswer(answer) {
        const { unused, [name]: { totalCount } = {} } = answer ?? {};
        fill(gaps, answer && gapList(answer.gaps));
        fill(
          proved,
          totalCount > 0 && [
            badge(`${number(unused)} unused`, "warn"),
            badge(`${number(totalCount - unused)} unknown`),
          ],
        );
      },
    });
  };
  const about = `What nothing has read in the last ${count(days, "day")}. Without query history, that is unknown.`;
  return [
    governanceHeading("Unused", about, control),
    gaps,
    h("div.halves", await Promise.all([unread("Tables", "tables"), unread("Columns", "columns")])),
  ];
}

function unreadRow({ node, state, reason, lastUsed }) {
  return nodeRow(node, {
    to: toAsset(node),
    note: reason ?? (lastUsed ? `last read on ${time(lastUsed)}` : "never seen read"),
    aside: state === "UNUSED" ? badge("Unused", "warn") : badge("Unknown"),
  });
}
