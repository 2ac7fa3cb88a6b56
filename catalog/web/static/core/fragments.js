// GraphQL fragments that any query may spread by name, as in `...brief`.

const FRAGMENTS = {
  // Enough of a node to name and draw it.
  brief: `on Node {
    id name layer domain placeholder
    ... on Column { dataset { id name } }
    ... on Source { sourceType: type sha256 }
    ... on Consumer { consumerType: type }
    ... on Insight { decision verified published }
  }`,
  staleness: "on Node { marks { id } flaggedBy { id } outdatedBy { version } }",
  warnings: `on Node {
    marks { ...mark } flaggedBy { ...mark } outdatedBy { changedAt isOfContract table { id name } }
    deprecations { ...deprecation }
  }`,
  mark: "on Mark { id nodeId reason by at since node { ...brief } }",
  deprecation: "on Deprecation { on by reason node { ...brief } replacement { ...brief } }",
  correction: "on Correction { id action summary by reason at what file line source }",
  signed: "on Edge { evidence { by at note } }",
  why: `on Ownership {
    role reason inferred inheritedFrom { id name } through { name } path { ...signed }
  }`,
  hit: `on Hit {
    depth orderingOnly doubt loaded usage { queries clients lastUsed } via { inferred ...signed }
    node { ...brief ...staleness owners { principal { name } } deprecations { node { id } } }
  }`,
  evidence: "on Evidence { source field file line row inferred note expression derivation by at }",
  finding: "on Finding { code severity message file line }",
  checks: "on TableSlo { checks { objective state message level } }",
};

/** The query, followed by each of these that it uses. */
export function withFragments(text) {
  const spreadsIn = (each) => [...each.matchAll(/\.\.\.(\w+)/g)].map(([, name]) => name);
  const used = new Set(spreadsIn(text));
  const parts = [text];
  for (const name of used) {
    if (!Object.hasOwn(FRAGMENTS, name)) continue;
    parts.push(`fragment ${name} ${FRAGMENTS[name]}`);
    for (const each of spreadsIn(FRAGMENTS[name])) used.add(each);
  }
  return parts.join("\n");
}
