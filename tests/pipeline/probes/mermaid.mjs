// Reads a flowchart from stdin with Mermaid's own parser, and prints its nodes and edges as JSON.
import { readFileSync } from "node:fs";
import { JSDOM } from "jsdom";

globalThis.window = new JSDOM("").window;
globalThis.document = window.document;
const { default: mermaid } = await import("mermaid");

// The parser holds `#35;` in a form of its own until the label reaches the page.
function shown(label) {
  const element = document.createElement("div");
  element.innerHTML = label.replaceAll("ﬂ°°", "&#").replaceAll("¶ß", ";");
  return element.textContent;
}

const text = readFileSync(0, "utf8");
await mermaid.parse(text);
const { db } = await mermaid.mermaidAPI.getDiagramFromText(text);
const nodes = [...db.getVertices().values()];
const labels = Object.fromEntries(nodes.map((node) => [node.id, shown(node.text)]));
console.log(
  JSON.stringify({
    direction: db.getDirection(),
    nodes: nodes.map((node) => [labels[node.id], node.type]),
    edges: db.getEdges().map((edge) => [labels[edge.start], labels[edge.end], edge.stroke]),
  }),
);
