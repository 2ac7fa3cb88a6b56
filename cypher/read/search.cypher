// Nodes whose text has all of $words; the index looks for $longest. $order maps each wanted
// kind, as ids spell it, to its place. The ranking is that of catalog/store/search.py.
MATCH (node:LineageNode)
WHERE node._search CONTAINS $longest AND all(word IN $words WHERE node._search CONTAINS word)
WITH node, node.id AS id, node._name AS name
WITH node, id, name, $order[split(id, ':')[0]] AS place
WHERE place IS NOT NULL
WITH id, name, place,
  name = $phrase OR ($ending IS NOT NULL
    AND replace(replace(replace(id, '#', '.'), '/', '.'), ':', '.') ENDS WITH $ending) AS named,
  COUNT { (node)-[:FEEDS|SERVES|ANALYZED_IN|PRODUCED|SUPPORTS|DERIVES|USED_BY]->() } AS readers
ORDER BY NOT named, NOT name CONTAINS $longest, place, readers DESC, NOT name STARTS WITH $phrase, id
WITH collect(id) AS ranked
RETURN size(ranked) AS total, ranked[$offset..$offset + $limit] AS ids
