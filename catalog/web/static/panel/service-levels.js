// A table's service levels, judged by its runs.

import { query } from "../core/api.js";
import { h } from "../core/dom.js";
import { CHECKS, checkRow } from "../ui/slos.js";
import { section } from "./parts.js";

const SLOS = `query ($ref: String!) { slos(ref: $ref) { tables { nodes { ${CHECKS} } } } }`;

export async function serviceLevels({ id: ref }) {
  const [table] = (await query(SLOS, { ref })).slos.tables.nodes;
  return section("Service levels", table?.checks.map(checkRow) ?? h("p.hint", "None is promised."));
}
