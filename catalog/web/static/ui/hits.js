// One hit of impact or origins, with all that the command line remarks on it.

import { count, time } from "../core/format.js";
import { correctionsOf } from "./evidence.js";
import { badge, nodeRow } from "./widgets.js";

const LOADED = {
  BEFORE: ["Loaded before the analysis", "good"],
  AFTER: ["Loaded after the analysis", "warn"],
  UNKNOWN: ["Not known whether loaded before the analysis"],
};

/** Of the fragment `hit`. `row` draws the node, and takes the other options. */
export function hitRow(hit, { row = nodeRow, ...options } = {}) {
  const { node, depth, orderingOnly, doubt, loaded, usage, via } = hit;
  const owners = [...new Set(node.owners.map((owner) => owner.principal.name))];
  const notes = [
    count(depth, "step"),
    node.sha256 && `${node.sha256.slice(0, 12)}…`,
    owners.join(", ") || "no owner",
    usage && usageText(usage),
    doubt,
    ...correctionsOf(via),
  ];
  return row(node, {
    ...options,
    note: notes.filter(Boolean).join(" · "),
    aside: [
      loaded && node.sha256 && badge(...LOADED[loaded]),
      orderingOnly && badge("Ordering only"),
      via.inferred && badge("Inferred link"),
      doubt && badge("Possibly", "warn"),
    ],
  });
}

export function usageText({ queries, lastUsed }) {
  return count(queries, "query", "queries") + (lastUsed ? `, last on ${time(lastUsed)}` : "");
}
