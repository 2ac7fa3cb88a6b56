// People and groups, all that each answers for, and what nobody answers for.

import { ask, typed } from "../core/ask.js";
import { h } from "../core/dom.js";
import { sentence } from "../core/format.js";
import { pluralOf } from "../core/kinds.js";
import { href } from "../core/router.js";
import { formButton } from "../node/actions.js";
import { nodeCells } from "../ui/csv.js";
import { MATCHING, PLACE, kindFilter, textFilter } from "../ui/filters.js";
import { list } from "../ui/list.js";
import { principalRow, reasonsOf } from "../ui/ownership.js";
import { later } from "../ui/states.js";
import { card, facts, heading, nodeRow, pageHeading, rowsOf } from "../ui/widgets.js";

const PRINCIPAL = `principal {
  id name contacts
  ... on User { role status groups { id name contacts } }
  ... on Group { members { id name contacts } }
}`;
const OWNABLE = ["SOURCE", "DATASET", "CONSUMER", "ANALYSIS", "INSIGHT", "PAGE"];

export function ownersPage() {
  const principals = (kind) =>
    list({
      title: pluralOf(kind),
      name: kind.toLowerCase(),
      of: "search",
      args: { text: "", kinds: typed("[NodeKind!]", [kind]) },
      select: "id name ... on Principal { contacts }",
      filters: [textFilter("text", `Find among the ${pluralOf(kind).toLowerCase()}`)],
      size: 100,
      row: principalRow,
      none: "None is declared.",
    });
  return [
    pageHeading("Owners", h("a.button", { href: href("unowned") }, "What has no owner")),
    h(
      "div.halves",
      ["GROUP", "USER"].map((kind) => later(() => principals(kind))),
    ),
  ];
}

export async function ownerPage(params) {
  const { principal } = await ask("principal", { ref: params.get("ref") ?? "" }, PRINCIPAL);
  const { id: ref, name, contacts, role, status, groups, members } = principal;
  const holdings = await list({
    title: "Answers for",
    name: "",
    of: "principal.holdings",
    args: { ref },
    select: "ties { ...why } node { ...brief ...staleness }",
    filters: [MATCHING, kindFilter([...OWNABLE, "SYSTEM", "DOMAIN"]), ...PLACE],
    size: 100,
    row: ({ node, ties }) => nodeRow(node, { note: reasonsOf(ties) }),
    none: "They answer for nothing.",
    csv: {
      file: `owned-${name}`,
      cells: ({ node, ties }) => ({ ...nodeCells(node), why: reasonsOf(ties) }),
    },
  });
  const attention = h("a.button", { href: href("mine", { who: ref }) }, "What needs attention");
  const related = groups ?? members;
  const about = facts([
    ["Reach them at", contacts.join(", ") || "No known address"],
    ["Role", role],
    ["Status", status && sentence(status)],
  ]);
  const side = [
    card("About", null, h("div.entry", about)),
    related.length > 0 &&
      card(groups ? "Groups" : "Members", related.length, rowsOf(related, principalRow, 20)),
  ];
  return [
    heading(principal, attention, formButton("Hand over", "handOver", principal)),
    h("div.with-side", holdings, h("div.pile", side)),
  ];
}

export async function unownedPage() {
  const nodes = await list({
    title: "Nobody answers for",
    name: "",
    of: "unowned",
    select: "...brief",
    filters: [MATCHING, kindFilter(OWNABLE), ...PLACE],
    size: 100,
    row: nodeRow,
    none: "Everything has an owner.",
    csv: { file: "unowned", cells: nodeCells },
  });
  return [pageHeading("What has no owner"), nodes];
}
