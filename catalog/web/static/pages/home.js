// The start: search, the domains, the decisions, and whatever needs attention.

import { query } from "../core/ask.js";
import { fill, h } from "../core/dom.js";
import { focusOn } from "../core/focus.js";
import { count, number } from "../core/format.js";
import { pluralOf, toneOf } from "../core/kinds.js";
import { go, href, toNode } from "../core/router.js";
import { list } from "../ui/list.js";
import { searchBox } from "../ui/search.js";
import { empty, later } from "../ui/states.js";
import { badge, nodeRow, tile } from "../ui/widgets.js";
import { findingsCard, slosCard, sourcesCard, staleCard } from "./attention.js";

const FIRST_DOMAINS = 9;
const LAYERS = ["bronze", "silver", "gold"];

const OVERVIEW = `{
  overview {
    counts { kind count }
    domains {
      tableCount staleCount findingCount layers { layer count }
      domain { id name description owners { principal { name } } }
    }
  }
}`;

export function homePage() {
  const search = searchBox({
    label: "Find a table, column, dashboard, insight or person",
    onPick: (node) => go(toNode(node)),
    listsAll: true,
  });
  return [
    h("section.hero", h("h1", "Where did this number come from?"), search),
    later(domains),
    h(
      "div.halves",
      h("div.pile", later(decisionsCard), later(findingsCard), later(sourcesCard)),
      h("div.pile", later(slosCard), later(staleCard)),
    ),
  ];
}

async function domains() {
  const { overview } = await query(OVERVIEW);
  const present = overview.counts.filter((each) => each.count > 0);
  if (!present.length) {
    const [sync, demo] = ["lineage sync", "lineage demo"].map((command) => h("code", command));
    return empty("The catalog is empty.", h("p", "Run ", sync, " to fill it, or try ", demo, "."));
  }
  const total = ({ kind, count }) => h("li", h("b", number(count)), pluralOf(kind));
  return [h("ul.totals", present.map(total)), domainGrid(overview.domains)];
}

function domainGrid(domains) {
  const grid = h("div.domains", domains.slice(0, FIRST_DOMAINS).map(domainCard));
  function onclick() {
    focusOn(fill(grid, domains.map(domainCard)).children[FIRST_DOMAINS]);
    showAll.remove();
  }
  const showAll = h(
    "button.all-domains",
    { onclick },
    `Show all ${count(domains.length, "domain")}`,
  );
  return [grid, domains.length > FIRST_DOMAINS && showAll];
}

function domainCard({ domain, tableCount, staleCount, findingCount, layers }) {
  const rank = ({ layer }) => (LAYERS.includes(layer) ? LAYERS.indexOf(layer) : LAYERS.length);
  const ordered = layers.toSorted((a, b) => rank(a) - rank(b));
  const share = ({ layer, count }) =>
    h("span", { class: toneOf({ id: "dataset:", layer }), style: { flexGrow: count } });
  const owners = [...new Set(domain.owners.map((owner) => owner.principal.name))];
  return h(
    "a.box.domain",
    { href: href("map", { ref: domain.id }) },
    h(
      "div.line",
      tile(domain),
      h("span.words", h("h2", domain.name), h("small", owners.join(", ") || "No owner")),
    ),
    h("div.shares", ordered.map(share)),
    h(
      "small",
      ordered.map(({ layer, count }) => `${number(count)} ${layer ?? "in no layer"}`).join(" · "),
    ),
    h(
      "div.line",
      badge(count(tableCount, "table")),
      staleCount > 0 && badge(`${number(staleCount)} stale`, "warn"),
      findingCount > 0 && badge(count(findingCount, "finding"), "info"),
    ),
  );
}

function decisionsCard() {
  return list({
    title: "Decisions",
    name: "decisions",
    of: "overview.decisions",
    select: "...brief ...staleness",
    size: 6,
    row: nodeRow,
  });
}
