// What is deprecated, and who must move.

import { h } from "../core/dom.js";
import { count, time } from "../core/format.js";
import { badge, gapList, nodeLink, nodeRow, subsection } from "./widgets.js";

export const MIGRATION = `downstream gaps { message } clients { login application queries lastUsed }
  readers { doubt node { ...brief } owners { principal { name } } }`;

/** Of the fragment `deprecation`. */
export function deprecationText({ on, replacement, by, reason }) {
  return [
    h("p", `Not to be used from ${on}.`, replacement && [" Use ", nodeLink(replacement), "."]),
    h("small", [by, reason].filter(Boolean).join(": ")),
  ];
}

/** `options` are those of each reader's `nodeRow`. */
export function migrationParts({ readers, downstream, clients, gaps }, options) {
  function readerRow({ node, doubt, owners }) {
    const names = owners.map((each) => each.principal.name).join(", ") || "no owner";
    const note = [names, doubt].filter(Boolean).join(" · ");
    return nodeRow(node, { note, aside: doubt && badge("Possibly", "warn"), ...options });
  }
  function clientRow({ login, application, queries, lastUsed }) {
    const use = `${count(queries, "query", "queries")}, last on ${time(lastUsed)}`;
    return h("div.entry", [login, application].filter(Boolean).join(" · "), h("small", use));
  }
  const tally = `${count(readers.length, "direct reader")}, ${count(downstream, "node")} downstream.`;
  const history = clients
    ? !clients.length && " Query history shows no reader."
    : " No query history covers it, so it may have other readers.";
  return [
    h("p.entry", tally, history),
    subsection("Who must move", readers, readerRow),
    subsection("Seen in query history", clients ?? [], clientRow),
    gapList(gaps),
  ];
}
