// Of $start and all that walk_upstream.cypher reaches from it: the placeholders, and the declared
// tables that no data enters. Walking again costs less than sending the ids back.
MATCH path = (:LineageNode {id: $start})
  <-[:FEEDS|PRECEDES|SERVES|ANALYZED_IN|PRODUCED|SUPPORTS*0..]-(met)
WHERE all(edge IN relationships(path) WHERE type(edge) IN $kinds)
  AND all(node IN nodes(path) WHERE node:LineageNode)
WITH DISTINCT met
WHERE met.placeholder
   OR (met:Dataset AND NOT EXISTS { (met)<-[:FEEDS|SERVES|ANALYZED_IN]-(:LineageNode) })
RETURN collect(CASE WHEN met.placeholder THEN met.id END) AS placeholders,
       collect(CASE WHEN met.placeholder IS NULL THEN met.id END) AS tables
