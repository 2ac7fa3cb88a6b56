// The console's example queries. `$ref` is filled with a table of the catalog.

export const EXAMPLES = {
  Impact: `query ($ref: String!) {
  impact(ref: $ref) {
    totalCount
    hits(first: 20) {
      nodes { depth node { kind name } }
      pageInfo { hasNextPage endCursor }
    }
    ownersToNotify { principal { name } contacts }
    gaps { code message }
  }
}`,
  "Source files": `query ($ref: String!) {
  origins(ref: $ref, kinds: [SOURCE]) {
    hits {
      totalCount
      nodes { node { name ... on Source { type sha256 } } }
    }
    gaps { code message }
  }
}`,
  Owners: `query ($ref: String!) {
  ownershipPaths(ref: $ref, upstream: true) {
    totalCount
    nodes {
      node { name }
      owners { principal { name } role reason }
    }
  }
}`,
  "Unmasked PII": `{
  pii {
    exposures {
      totalCount
      nodes { field { id } node { name } certain }
    }
  }
}`,
  Findings: `{
  findings(severities: [ERROR, WARNING]) {
    totalCount
    nodes { code message file line }
  }
}`,
};
