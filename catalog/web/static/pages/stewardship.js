// All that stewards have corrected, and all that is deprecated.

import { ask } from "../core/ask.js";
import { download, h } from "../core/dom.js";
import { toAsset } from "../core/router.js";
import { CORRECTIONS } from "../ui/corrections.js";
import { MIGRATION, deprecationText, migrationParts } from "../ui/deprecations.js";
import { governanceHeading } from "../ui/govern.js";
import { icon } from "../ui/icons.js";
import { list } from "../ui/list.js";
import { announce } from "../ui/notices.js";
import { nodeRow } from "../ui/widgets.js";

export async function correctionsPage() {
  const onclick = () =>
    ask("exportCorrections").then(
      (text) => download("corrections.yaml", "application/yaml", text),
      (error) => announce(error.message),
    );
  return [
    governanceHeading(
      "Corrections",
      "What stewards have said that the sources do not. No sync undoes these.",
      h("button", { onclick }, icon("download"), "Export YAML"),
    ),
    await list({ ...CORRECTIONS, title: "The latest first", none: "Nothing is corrected." }),
  ];
}

export async function deprecationsPage() {
  const row = ({ deprecation, ...migration }) => [
    nodeRow(deprecation.node, { to: toAsset(deprecation.node) }),
    h("div.unfolded", h("div.entry", deprecationText(deprecation)), migrationParts(migration)),
  ];
  return [
    governanceHeading("Deprecations", "What should no longer be used, and who has yet to move."),
    await list({
      title: "The earliest first",
      name: "",
      of: "deprecations",
      select: `deprecation { ...deprecation } ${MIGRATION}`,
      size: 10,
      row,
      none: "Nothing is deprecated.",
    }),
  ];
}
