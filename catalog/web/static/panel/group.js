// A hub's group: every neighbour on that side, any of which can be put on the map.

import { ask } from "../core/ask.js";
import { h } from "../core/dom.js";
import { hitsSection } from "../node/connections.js";
import { icon } from "../ui/icons.js";

export async function groupPanel(groupId, host) {
  const [direction, ...hub] = groupId.split(":");
  const ref = hub.join(":");
  const spec = { title: "Choose one to put it on the map", name: "group", size: 100 };
  const [{ name }, neighbours] = await Promise.all([
    ask("node", { ref }, "name"),
    hitsSection(direction === "upstream" ? "origins" : "impact", { ref, maxDepth: 1 }, host, spec),
  ]);
  const title = h("div.words", h("small", `Directly ${direction} of`), h("h2", name));
  return [h("header", h("span.tile.tone-stack", icon("stack")), title), neighbours];
}
