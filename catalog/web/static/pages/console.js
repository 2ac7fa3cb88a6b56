// The query console. A link to it carries the query, but only a click runs one.

import { ApiError, request } from "../core/api.js";
import { query } from "../core/ask.js";
import { h } from "../core/dom.js";
import { href } from "../core/router.js";
import { empty, load } from "../ui/states.js";
import { EXAMPLES } from "./examples.js";
import { schemaDocs } from "./schema-docs.js";

const ANY_TABLE = '{ search(text: "", kinds: [DATASET], first: 1) { nodes { id } } }';
const JSON_TOKEN = /("(?:[^"\\]|\\.)*":?)/;
const LONGEST_COLOURED = 200_000;

export async function consolePage(params) {
  const ref = (await query(ANY_TABLE)).search.nodes[0]?.id ?? "";
  const sample = JSON.stringify({ ref });
  const editor = (label, text) => h("textarea", { "aria-label": label, spellcheck: "false" }, text);
  const text = editor("Query", params.get("query") ?? EXAMPLES.Impact);
  const variables = editor("Variables", params.get("variables") ?? sample);
  const result = h("div.scrolls", { tabindex: 0 }, empty("Run the query to see its answer."));

  function run() {
    const address = href("console", { query: text.value, variables: variables.value });
    if (address !== location.hash) history.pushState(null, "", address);
    load(result, async () => coloured(await request(text.value, parsed(variables.value))));
  }

  function example([name, source]) {
    const onclick = () => {
      [text.value, variables.value] = [source, source.includes("$ref") ? sample : "{}"];
      run();
    };
    return h("button", { onclick }, name);
  }

  const onkeydown = (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) run();
  };
  const runButton = h("button.primary", { onclick: run, title: "Ctrl+Enter" }, "Run");
  return h(
    "div.console",
    h(
      "header.heading",
      h("h1", "Console"),
      h("div.buttons", h("small", "Examples"), Object.entries(EXAMPLES).map(example)),
    ),
    h(
      "section.box.editor",
      { onkeydown },
      h("h2", "Query", runButton),
      text,
      h("h3", "Variables"),
      variables,
    ),
    h("section.box.result", { "aria-label": "Answer" }, h("h2", "Answer"), result),
    schemaDocs(),
  );
}

function parsed(variables) {
  try {
    return JSON.parse(variables.trim() || "{}");
  } catch (error) {
    throw new ApiError(`The variables are not JSON: ${error.message}`);
  }
}

function coloured(response) {
  const text = JSON.stringify(response, null, 2);
  if (text.length > LONGEST_COLOURED) return h("pre", text);
  const token = (piece, index) =>
    index % 2 ? h(piece.endsWith(":") ? "span.key" : "span.string", piece) : piece;
  return h("pre", text.split(JSON_TOKEN).map(token));
}
