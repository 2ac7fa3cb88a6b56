// All that is known of one node.

import { h } from "../core/dom.js";
import { kindOfId } from "../core/kinds.js";
import { href, toAsset } from "../core/router.js";
import {
  aboutSection,
  correctionsSection,
  fetchNode,
  findingsSection,
  governanceFacts,
  prose,
  stateBadges,
  titleOf,
  toolLink,
  usageSection,
} from "../node/about.js";
import { formButton } from "../node/actions.js";
import { columnsSection, piiSection } from "../node/columns.js";
import { FILES_FIRST, hitsSection } from "../node/connections.js";
import { nodeHeader } from "../node/header.js";
import { historySection, runsSection } from "../node/history.js";
import { formulasSection, logicSection, testsSection } from "../node/logic.js";
import { originSections } from "../node/origin.js";
import { ownersSection } from "../node/owners.js";
import { reasoningSection } from "../node/reasoning.js";
import { serviceLevels } from "../node/service-levels.js";
import { later } from "../ui/states.js";
import { card } from "../ui/widgets.js";
import { PAGE_HOST as host } from "./host.js";

const READERS = ["CONSUMER", "ANALYSIS", "INSIGHT", "PAGE"];
const NONE = "None is declared.";

export async function assetPage(params) {
  const node = await fetchNode(params.get("ref") ?? "");
  const ref = node.id;
  const is = (...kinds) => kinds.includes(kindOfId(ref));
  const holdsData = is("SOURCE", "DATASET", "COLUMN", ...READERS);
  const origins = { ref, order: is(...READERS) ? FILES_FIRST : null };
  const main = [
    originSections(node, host),
    later(() => columnsSection(node, host, (...it) => columnRow(...it, node))),
    logicSection(node, host),
    is("COLUMN", "CONSUMER") && later(() => formulasSection(node, host)),
    is("INSIGHT", "ANALYSIS") && later(() => reasoningSection(node, host)),
    holdsData && [
      later(() =>
        hitsSection("origins", origins, host, { title: "Comes from", name: "from", none: NONE }),
      ),
      later(() =>
        hitsSection("impact", { ref }, host, { title: "Affects", name: "to", none: NONE }),
      ),
    ],
    is("COLUMN", ...READERS) && later(() => piiSection(node, host)),
    testsSection(node, host),
    is("DATASET") && later(() => runsSection(node, host)),
    later(() => historySection(node, host)),
  ];
  const side = [
    ownersSection(node, host),
    is("DATASET", "COLUMN", "CONSUMER") && usageSection(node, host),
    is("DATASET") && later(() => serviceLevels(node, host)),
    later(() => correctionsSection(node, host)),
    findingsSection(node, host),
    aboutSection(node, host),
    card("Governance", null, governanceFacts(node)),
  ];
  return [
    nodeHeader({ ...node, name: titleOf(node) }, "asset", {
      badges: stateBadges(node),
      text: prose(node),
      link: toolLink(node),
    }),
    h("div.with-side", h("div.pile", main), h("div.pile", side)),
  ];
}

/** Opens to the column's own lineage. */
function columnRow(column, label, table) {
  const details = h("details.column", h("summary.node-row", label));
  const open = () => details.append(columnLineage(column, table));
  details.addEventListener("toggle", open, { once: true });
  return details;
}

function columnLineage(column, dataset) {
  const ref = column.id;
  const frame = (title, total, content) => h("section", h("h3", title, total), content);
  const brief = { frame, name: undefined, size: 4 };
  return h(
    "div.unfolded",
    later(() => formulasSection(column, host, brief)),
    later(() => hitsSection("impact", { ref }, host, { ...brief, title: "Affects", none: NONE })),
    h(
      "div.line",
      h("a.button", { href: toAsset(column) }, "Details of this column"),
      h("a.button", { href: href("map", { ref }) }, "Its route on the map"),
      formButton("Edit", "edit", { ...column, dataset }),
    ),
  );
}
