// The PII audit: who sees it unmasked, where it goes, and the columns that may hold it unflagged.

import { fill, h } from "../core/dom.js";
import { fullName, kindOfId } from "../core/kinds.js";
import { toAsset } from "../core/router.js";
import { formButton } from "../node/actions.js";
import { correctionRow } from "../ui/corrections.js";
import { governanceHeading } from "../ui/govern.js";
import { list } from "../ui/list.js";
import { sightingBadge } from "../ui/pii.js";
import { later } from "../ui/states.js";
import { badge, card, gapList, nodeLink, nodeRow, rowsOf } from "../ui/widgets.js";

const SIGHTINGS = {
  select: `masking certain doubt flagged field { ...brief }
    node { ...brief owners { principal { name } } }`,
  row: sightingRow,
};

export async function piiPage() {
  const [gaps, corrected] = [h("div"), h("div.later")];
  const proposals = await list({
    title: "Not flagged, but may be PII",
    name: "proposals",
    of: "pii.proposals",
    select: "looksLike column { ...brief }",
    beside: "gaps { message } corrections { ...correction }",
    size: 10,
    row: proposalRow,
    none: "No unflagged column looks like PII.",
    onAnswer(answer) {
      const made = answer?.corrections ?? [];
      fill(gaps, answer && gapList(answer.gaps));
      fill(
        corrected,
        card("Corrections", made.length, made.length > 0 && rowsOf(made, correctionRow)),
      );
    },
  });
  const exposures = {
    title: "Seen unmasked",
    name: "exposures",
    of: "pii.exposures",
    size: 10,
    none: "No declared reader sees PII unmasked.",
  };
  const all = {
    title: "Everywhere it goes",
    name: "sightings",
    of: "pii.sightings",
    size: 20,
    none: "No PII is declared.",
    csv: { file: "pii" },
  };
  const lists = [exposures, all].map((spec) => later(() => list({ ...SIGHTINGS, ...spec })));
  return [
    governanceHeading("PII audit", "Where each field of personal data goes, and who can see it."),
    gaps,
    h("div.with-side", h("div.pile", lists), h("div.pile.leading", proposals, corrected)),
  ];
}

function sightingRow(sighting) {
  const { node, field, masking, doubt, certain, flagged } = sighting;
  const owners = [...new Set(node.owners.map((each) => each.principal.name))].join(", ");
  const notes = [field.id !== node.id && `from ${fullName(field)}`, masking, owners, doubt];
  const isUnflagged = kindOfId(node.id) === "COLUMN" && certain && !flagged;
  return nodeRow(node, {
    to: toAsset(node),
    note: notes.filter(Boolean).join(" · "),
    aside: [sightingBadge(sighting), isUnflagged && badge("Not flagged", "warn")],
  });
}

function proposalRow(proposal) {
  const { column, looksLike } = proposal;
  return h(
    "div.entry",
    h("div.line", nodeLink(column, toAsset(column))),
    h(
      "div.line",
      h("small.words", `Looks like ${looksLike}`),
      formButton("Flag", "settle", proposal, true),
      formButton("Dismiss", "settle", proposal, false),
    ),
  );
}
