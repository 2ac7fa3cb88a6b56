// What each kind of node is called, and how it is told apart.

import { count, sentence } from "./format.js";

const NAMES = {
  SOURCE: ["origin"],
  DATASET: ["table"],
  CONSUMER: ["consumer"],
  ANALYSIS: ["analysis", "analyses"],
  USER: ["person", "people"],
};

export const kindOfId = (id) => id.slice(0, id.indexOf(":")).toUpperCase();

/** A domain or system, which data does not flow through. */
export const isArea = ({ id }) => ["DOMAIN", "SYSTEM"].includes(kindOfId(id));

export function countOfKind(value, kind) {
  return count(value, ...(NAMES[kind] ?? [kind.toLowerCase()]));
}

export function pluralOf(kind) {
  const [one, many = `${one}s`] = NAMES[kind] ?? [kind];
  return sentence(many);
}

/** Where a file is said to be, as against the bytes that a run read there. */
const isLocation = (node) => node.sourceType === "file" && !node.sha256;

/** The key of a node's colour, icon and shape. */
export function lookOf(node) {
  if (node.decision) return "decision";
  if (node.sourceType === "file" && !isLocation(node)) return "file";
  return kindOfId(node.id).toLowerCase();
}

export function labelOf(node) {
  const kind = kindOfId(node.id);
  if (node.decision) return "Decision";
  if (node.parents?.length === 0) return "Observation";
  if (kind === "DATASET" && node.layer) return sentence(`${node.layer} table`);
  if (isField(node)) return "Field";
  if (isLocation(node)) return "File location";
  if (node.consumerType === "table") return "Consuming table";
  const type = node.sourceType ?? node.consumerType ?? NAMES[kind]?.[0] ?? kind;
  return titled(type);
}

/** A type or a platform, such as `power_bi`, as people write it. */
export const titled = (code) =>
  sentence(code).replace(/\b(api|ml|wfs|rest|bi)\b/gi, (short) => short.toUpperCase());

/** A column of a BI tool's model or chart. */
export const isField = ({ dataset }) => kindOfId(dataset?.id ?? ":") === "CONSUMER";

/** The classes that give a node its colour. */
export function toneOf(node) {
  const metal = lookOf(node) === "dataset" && ["bronze", "silver", "gold"].includes(node.layer);
  return `tone-${metal ? node.layer : lookOf(node)}`;
}

/** Where it lives: its domain, or a column's table. */
export const homeOf = (node) => node.dataset?.name ?? node.domain;

/** A column's name with its table's. */
export const fullName = ({ dataset, name }) => (dataset ? `${dataset.name}.${name}` : name);

/** The gravest of the three stale states that a node is in, if any. */
export function stalenessOf(node) {
  if (node.marks?.length) return "stale";
  if (node.flaggedBy?.length) return "flagged";
  return node.outdatedBy?.length ? "outdated" : null;
}
