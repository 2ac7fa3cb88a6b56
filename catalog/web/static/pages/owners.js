// People and groups, all that each answers for, and what nobody answers for.

import { query } from "../core/api.js";
import { h } from "../core/dom.js";
import { number, sentence } from "../core/format.js";
import { BRIEF, STALENESS, pluralOf } from "../core/kinds.js";
import { href } from "../core/router.js";
import { WHY, principalRow, whyOf } from "../ui/ownership.js";
import { PAGE, listCard } from "../ui/paged.js";
import { later } from "../ui/states.js";
import { card, facts, heading, nodeRow } from "../ui/widgets.js";

const PRINCIPALS = `query ($kind: NodeKind!, $after: String) {
  search(text: "", kinds: [$kind], first: 100, after: $after) {
    ${PAGE} nodes { id name ... on Principal { contacts } }
  }
}`;
const PRINCIPAL = `query ($ref: String!) {
  principal(ref: $ref) {
    principal {
      id name contacts
      ... on User { role status groups { id name contacts } }
      ... on Group { members { id name contacts } }
    }
  }
}`;
const OWNS = `query ($ref: String!, $after: String) {
  principal(ref: $ref) {
    owns(first: 100, after: $after) { ${PAGE} nodes { ...why node { ...brief ...staleness } } }
  }
} ${WHY} ${BRIEF} ${STALENESS}`;
const UNOWNED = `query ($after: String) {
  unowned(first: 100, after: $after) { ${PAGE} nodes { ...brief } }
} ${BRIEF}`;

export function ownersPage() {
  const list = (kind) => {
    const fetchPage = async (after) => (await query(PRINCIPALS, { kind, after })).search;
    const row = (each) => principalRow(each);
    return later(() => listCard(pluralOf(kind), { fetchPage, row, none: "None is declared." }));
  };
  const unowned = h("a.button", { href: href("unowned") }, "What has no owner");
  query("{ unowned(first: 0) { totalCount } }").then(
    (data) => unowned.append(h("span.total", number(data.unowned.totalCount))),
    () => {}, // the page that it leads to says why
  );
  return [
    h("header.heading", h("h1", "Owners"), h("div.buttons", unowned)),
    h("div.halves", list("GROUP"), list("USER")),
  ];
}

export async function ownerPage(params) {
  const ref = params.get("ref") ?? "";
  const { principal } = (await query(PRINCIPAL, { ref })).principal;
  const { contacts, role, status, groups, members } = principal;
  const fetchPage = async (after) => (await query(OWNS, { ref, after })).principal.owns;
  const row = (tie) => nodeRow(tie.node, { note: whyOf(tie) });
  const related = groups ?? members;
  const about = facts([
    ["Reach them at", contacts.join(", ") || "No known address"],
    ["Role", role],
    ["Status", status && sentence(status)],
  ]);
  return [
    heading(principal),
    h(
      "div.with-side",
      later(() => listCard("Answers for", { fetchPage, row, none: "They answer for nothing." })),
      h(
        "div.pile",
        card("About", null, h("div.entry", about)),
        related.length > 0 &&
          card(
            groups ? "Groups" : "Members",
            related.length,
            related.map((each) => principalRow(each)),
          ),
      ),
    ),
  ];
}

export function unownedPage() {
  const fetchPage = async (after) => (await query(UNOWNED, { after })).unowned;
  return [
    h("header.heading", h("h1", "What has no owner")),
    later(() =>
      listCard("Nobody answers for", { fetchPage, row: nodeRow, none: "Everything has an owner." }),
    ),
  ];
}
