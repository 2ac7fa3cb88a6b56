// Nodes whose text has all of $words; the index looks for $longest. $order maps each wanted
// kind, as ids spell it, to its place. Matches on the name come first.
MATCH (node:LineageNode)
WHERE node._search CONTAINS $longest AND all(word IN $words WHERE node._search CONTAINS word)
WITH node.id AS id, node._name AS name, $order[split(node.id, ':')[0]] AS place
WHERE place IS NOT NULL
WITH id ORDER BY name <> $phrase, NOT name CONTAINS $longest, place, NOT name STARTS WITH $phrase, id
WITH collect(id) AS ranked
RETURN size(ranked) AS total, ranked[$offset..$offset + $limit] AS ids
