// A table's service levels, judged by its runs.

import { ask } from "../core/ask.js";
import { h } from "../core/dom.js";
import { checkRow } from "../ui/slos.js";
import { gapList } from "../ui/widgets.js";

export async function serviceLevels({ id: ref }, { frame }) {
  const selection = "gaps { message } tables { nodes { ...checks } }";
  const { gaps, tables } = await ask("slos", { ref }, selection);
  const checks = tables.nodes[0]?.checks.map(checkRow) ?? h("p.entry.hint", "None is promised.");
  return frame("Service levels", null, gapList(gaps), checks);
}
