// Calls an operation of the API. Arguments always travel as variables, so text stays text.

import { query as send } from "./api.js";
import { watchCommit } from "./changes.js";
import { withFragments } from "./fragments.js";
import { extensions } from "./past.js";

const SCALARS = { string: "String!", boolean: "Boolean!", number: "Int!" };

class Typed {
  constructor(type, value) {
    Object.assign(this, { type, value });
  }
}

/** For an argument that is not a string, a whole number, a boolean or a list of strings. */
export const typed = (type, value) => new Typed(type, value);

/** `ask("impact", { ref }, "totalCount")`. An argument that is null is left out. */
export const ask = async (field, args, selection) => (await call(field, args, selection))[field];

/** The same for a mutation. */
export async function write(field, args, selection) {
  const [text, variables] = written("mutation", field, args, selection);
  return (await send(withFragments(text), variables, await extensions()))[field];
}

/** All the data of the answer. `inner` are variables that the selection itself uses. */
export const call = (...parts) => query(...written("query", ...parts));

/** Any query. Its data also has the `revision` and the `commit` that it was read from. */
export async function query(text, variables) {
  const saw = watchCommit();
  const past = await extensions();
  const data = await send(withFragments(text.replace("{", "{ revision commit ")), variables, past);
  if (!past) saw(data.commit);
  return data;
}

function written(kind, field, args = {}, selection = "", inner = {}) {
  const given = Object.entries({ ...args, ...inner })
    .map(([name, value]) => [name, value instanceof Typed ? value : guessed(value)])
    .filter(([name, { value }]) => name in inner || (value !== null && value !== undefined));
  const declared = given.map(([name, { type }]) => `$${name}: ${type}`);
  const passed = given.filter(([name]) => !(name in inner)).map(([name]) => `${name}: $${name}`);
  const listed = (parts) => (parts.length ? `(${parts.join(", ")})` : "");
  return [
    `${kind} ${listed(declared)} { ${field}${listed(passed)} ${selection && `{ ${selection} }`} }`,
    Object.fromEntries(given.map(([name, { value }]) => [name, value])),
  ];
}

const guessed = (value) => typed(SCALARS[typeof value] ?? "[String!]!", value);
