// The selected node.

import { query } from "../core/ask.js";
import { h } from "../core/dom.js";
import { focusOn } from "../core/focus.js";
import { number } from "../core/format.js";
import { homeOf, kindOfId, labelOf } from "../core/kinds.js";
import { href, toAsset, toNode } from "../core/router.js";
import { selectingColumn } from "../map/address.js";
import {
  aboutSection,
  correctionsSection,
  fetchNode,
  findingsSection,
  governanceFacts,
  prose,
  stateBadges,
  titleOf,
} from "../node/about.js";
import { actionButtons } from "../node/actions.js";
import { columnsSection, piiSection } from "../node/columns.js";
import { edgesSection, sourcesSection } from "../node/connections.js";
import { historySection, runsSection } from "../node/history.js";
import { originSections } from "../node/origin.js";
import { ownersSection } from "../node/owners.js";
import { reasoningSection } from "../node/reasoning.js";
import { serviceLevels } from "../node/service-levels.js";
import { warnings } from "../node/warnings.js";
import { later } from "../ui/states.js";
import { tile } from "../ui/widgets.js";
import { drawer, onMap } from "./parts.js";

const TOTALS = `query ($ref: String!) {
  impact(ref: $ref) { totalCount }
  origins(ref: $ref) { totalCount }
  columns(ref: $ref, first: 0) { totalCount }
}`;

export async function nodePanel(ref, host) {
  const [node, totals] = await Promise.all([fetchNode(ref), query(TOTALS, { ref })]);
  const kind = kindOfId(node.id);
  const isReasoning = ["INSIGHT", "ANALYSIS"].includes(kind);
  const sources = totals.origins.totalCount > 0 && later(() => sourcesSection(node, host));
  const governance = governanceFacts(node);
  return [
    header(node),
    sources && skipTo(sources),
    stateBadges(node),
    links(node, totals),
    warnings(node),
    prose(node),
    originSections(node, host),
    isReasoning && sources,
    ownersSection(node, host),
    kind === "COLUMN" && later(() => piiSection(node, host)),
    !isReasoning && sources,
    isReasoning && later(() => reasoningSection(node, host)),
    kind === "DATASET" && later(() => serviceLevels(node, host)),
    aboutSection(node, host),
    later(() => correctionsSection(node, host)),
    findingsSection(node, host),
    totals.columns.totalCount > 0 &&
      drawer(kind === "CONSUMER" ? "Fields" : "Columns", host, (it) =>
        columnsSection(node, it, columnRow),
      ),
    kind === "DATASET" && drawer("Runs", host, (it) => runsSection(node, it)),
    governance && drawer("Governance", host, () => governance),
    drawer("Edges", host, (it) => edgesSection(node, it)),
    drawer("History", host, (it) => historySection(node, it)),
  ];
}

function header(node) {
  const kind = h("small", [labelOf(node), homeOf(node)].filter(Boolean).join(" · "));
  return h("header", tile(node), h("div.words", kind, h("h2", titleOf(node))));
}

/** Shown only to the keyboard, which would otherwise pass every link and warning on the way. */
function skipTo(sources) {
  const onclick = () => {
    const first = sources.querySelector("li a") ?? sources;
    focusOn(first);
    first.scrollIntoView({ block: "nearest" });
  };
  return h("button.skip", { onclick }, "Skip to what it comes from");
}

function links(node, totals) {
  const ref = node.id;
  const counted = (view, label) =>
    h(
      "a.button",
      { href: href(view, { ref }) },
      label,
      h("span.total", number(totals[view].totalCount)),
    );
  return [
    h(
      "div.actions",
      h("a.button", { href: toAsset(node) }, "Details"),
      counted("origins", "Origins"),
      counted("impact", "Impact"),
    ),
    h("div.actions", actionButtons(node)),
    h(
      "div.line.apart.hint",
      h("a", { href: href("map", { ref }) }, "Centre here"),
      h("a", { href: href("path", { from: ref }) }, "Find a path"),
      h("a", { href: href("explain", { ref }) }, "Why may it be wrong?"),
    ),
  ];
}

const columnRow = (column, label) =>
  onMap(h("a.node-row", { href: toNode(column) }, label), () => selectingColumn(column.id));
