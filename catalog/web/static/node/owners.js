// Who answers for a node, and why.

import { ask } from "../core/ask.js";
import { h } from "../core/dom.js";
import { count } from "../core/format.js";
import { kindOfId } from "../core/kinds.js";
import { principalRow, reasonsOf } from "../ui/ownership.js";
import { later } from "../ui/states.js";

export function ownersSection(node, { frame }) {
  const everyone = [...Map.groupBy(node.ownership, (tie) => tie.principal.id).values()];
  const { named = [], members = [] } = Object.groupBy(everyone, (ties) =>
    ties.every((tie) => tie.through) ? "members" : "named",
  );
  const row = (ties) => principalRow(ties[0].principal, reasonsOf(ties));
  const others = `${count(members.length, "more person", "more people")} in these groups`;
  const isOrigin = kindOfId(node.id) === "SOURCE";
  return frame(
    "Owners",
    null,
    everyone.length ? named.map(row) : h("p.entry.hint", "No owner is declared."),
    members.length > 0 && h("details", h("summary.hint", others), members.map(row)),
    !everyone.length && isOrigin && later(() => ownersOfWhatItFeeds(node)),
  );
}

/** A file seldom has an owner of its own, and these are the people to ask about it. */
async function ownersOfWhatItFeeds({ id: ref }) {
  const owners = "ownersToNotify { principal { id name contacts } }";
  const { ownersToNotify } = await ask("impact", { ref, maxDepth: 1 }, owners);
  return ownersToNotify.map(({ principal }) => principalRow(principal, "Owns what it feeds"));
}
