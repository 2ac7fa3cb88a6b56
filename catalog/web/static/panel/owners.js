// Who answers for a node, and why.

import { query } from "../core/api.js";
import { h } from "../core/dom.js";
import { count } from "../core/format.js";
import { kindOfId } from "../core/kinds.js";
import { later } from "../ui/states.js";
import { WHY, principalRow, whyOf } from "../ui/ownership.js";
import { section } from "./parts.js";

export const OWNERSHIP = `fragment ownership on Node {
  ownership { principal { id name contacts } ...why }
} ${WHY}`;

const NEXT_OWNERS = `query ($ref: String!) {
  impact(ref: $ref, maxDepth: 1) { ownersToNotify { principal { id name contacts } } }
}`;

export function ownersSection(node) {
  const everyone = [...Map.groupBy(node.ownership, (tie) => tie.principal.id).values()];
  const { named = [], members = [] } = Object.groupBy(everyone, (ties) =>
    ties.every((tie) => tie.through) ? "members" : "named",
  );
  const row = (ties) => principalRow(ties[0].principal, reasons(ties));
  const others = `${count(members.length, "more person", "more people")} in these groups`;
  const isOrigin = kindOfId(node.id) === "SOURCE";
  return section(
    "Owners",
    everyone.length ? named.map(row) : h("p.hint", "No owner is declared."),
    members.length > 0 && h("details", h("summary.hint", others), members.map(row)),
    !everyone.length && isOrigin && later(() => ownersOfWhatItFeeds(node)),
  );
}

/** One reason for each group that they are in, whatever roles they have there. */
function reasons(ties) {
  const distinct = new Map(ties.map((tie) => [tie.through?.name ?? whyOf(tie), whyOf(tie)]));
  return [...distinct.values()].join(" · ");
}

/** A file seldom has an owner of its own, and these are the people to ask about it. */
async function ownersOfWhatItFeeds({ id }) {
  const { impact } = await query(NEXT_OWNERS, { ref: id });
  return impact.ownersToNotify.map(({ principal }) =>
    principalRow(principal, "Owns what it feeds"),
  );
}
