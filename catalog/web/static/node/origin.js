// What is known of an origin: a file's hash, an endpoint's flattening log, a connector's rules.

import { h } from "../core/dom.js";
import { count, sentence, time } from "../core/format.js";
import { kindOfId } from "../core/kinds.js";
import { badge, facts, jsonFacts, outsideLink, table } from "../ui/widgets.js";

export function originSections(node, { frame }) {
  const section = (title, ...content) =>
    frame(title, null, content.some(Boolean) && h("div.entry", content));
  if (kindOfId(node.id) !== "SOURCE") return null;
  const { sha256, verification, sizeBytes, flatteningLog: log } = node;
  return [
    section(
      "Provenance",
      sha256 && h("div.inset.hash", h("small", "SHA-256"), h("code", sha256)),
      facts([
        ["Last check", sha256 && lastCheck(verification)],
        ["Found", verification?.status === "altered" && verification.found],
        ["Endpoint", node.url && outsideLink(node.url)],
        ["Path", node.path && h("code", node.path)],
        ["Format", node.format],
        ["Size", sizeBytes !== undefined && count(sizeBytes, "byte")],
      ]),
    ),
    section("Flattening log", log?.length > 0 && flatteningTable(log)),
    section("Schema evolution", jsonFacts(node.schemaEvolution)),
  ];
}

function lastCheck(verification) {
  if (!verification) return ["None yet. Run ", h("code", "lineage verify")];
  const { status, at } = verification;
  return [
    badge(sentence(status), status === "intact" ? "good" : "bad"),
    " ",
    h("time", { datetime: at }, time(at)),
  ];
}

function flatteningTable(log) {
  const keys = [...new Set(log.flatMap(Object.keys))];
  return table(
    keys.map(sentence),
    log.map((line) => keys.map((key) => jsonFacts(line[key]))),
  );
}
