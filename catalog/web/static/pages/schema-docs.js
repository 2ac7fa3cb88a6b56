// The schema's documentation, read by introspection, one type at a time.

import { query } from "../core/api.js";
import { h } from "../core/dom.js";
import { load } from "../ui/states.js";

const TYPE = `query ($name: String!) {
  __type(name: $name) {
    name description
    fields { name description type { ...ref } args { ...input } }
    inputFields { ...input }
    enumValues { name description }
    possibleTypes { name }
  }
}
fragment input on __InputValue { name description defaultValue type { ...ref } }
fragment ref on __Type { kind name ofType { kind name ofType { kind name ofType { kind name } } } }`;

export function schemaDocs() {
  const body = h("div.scrolls");
  const open = (name) =>
    load(body, async () => typeDocs((await query(TYPE, { name })).__type, link));
  const link = (name) => h("button.link", { onclick: () => open(name) }, name);
  open("Query");
  return h("section.box.docs", h("h2", "Schema", link("Query"), link("Mutation")), body);
}

function typeDocs({ name, description, fields, inputFields, enumValues, possibleTypes }, link) {
  function written({ kind, name, ofType }) {
    if (kind === "NON_NULL") return [written(ofType), "!"];
    return kind === "LIST" ? ["[", written(ofType), "]"] : link(name);
  }
  const signature = ({ name, type, defaultValue }) =>
    h("code", h("b", name), type && [": ", written(type)], defaultValue && ` = ${defaultValue}`);
  const argument = (each) => h("li", signature(each), h("small", each.description));
  const member = (each) =>
    h(
      "li.entry",
      signature(each),
      h("p", each.description),
      each.args?.length > 0 &&
        h("details", h("summary", "Arguments"), h("ul", each.args.map(argument))),
    );
  return [
    h(
      "div.entry",
      h("strong", name),
      h("p", description),
      h(
        "div.line",
        possibleTypes?.map((each) => link(each.name)),
      ),
    ),
    h("ul.rows", (fields ?? inputFields ?? enumValues ?? []).map(member)),
  ];
}
