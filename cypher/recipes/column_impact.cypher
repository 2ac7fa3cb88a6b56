// All that $column certainly bears on, as `lineage impact TABLE --column NAME` has it. Try
//   :param column => 'column:sales.silver_orders#order_id'
// DERIVES alone gives less: a filter bears on a whole table, and `coverage` implies more flow.
// In this breadth-first search, a table stands for its rows, and so for all its columns.
MATCH (start:Column:LineageNode {id: $column})
WITH start, reduce(
  walk = {seen: [start], last: [start]}, _ IN range(1, COUNT { (:LineageNode) }) |
  CASE WHEN walk.last = [] THEN walk ELSE [next IN [COLLECT {
    UNWIND walk.last AS near
    OPTIONAL MATCH (table:LineageNode)-[:HAS_COLUMN]->(near)
    CALL (near, table) {
      // Listed flow. A cast can reject rows only if the column does not have that type already.
      UNWIND [near, table] AS input
      MATCH (input)-[edge:DERIVES|USED_BY {certain: true}]->(far)
      WHERE (input <> near OR edge.unless_type IS NULL OR table.all_text
         OR none(type IN edge.unless_type
                 WHERE coalesce(type IN [near.type_family, toLower(near.type)], false)))
        AND (input = near OR edge.rows_only IS NULL)
        AND NOT (edge:USED_BY AND EXISTS { (far)-[:HAS_COLUMN]->() })
      RETURN far
      UNION
      // A column is copied to its namesake, or read by a report or an analysis that reads all.
      MATCH (table)-[edge:FEEDS|SERVES|ANALYZED_IN]->(reader)
      WITH edge, reader, split(near.id, '#')[-1] AS name
      WHERE NOT name IN coalesce(edge.without, [])
        AND ('by_name' IN edge.coverage OR ('all' IN edge.coverage AND NOT edge:FEEDS))
      MATCH (reader)-[:HAS_COLUMN*0..1]->(far)
      WHERE CASE WHEN edge:FEEDS
        THEN far <> reader AND far.id ENDS WITH '#' + name AND NOT (near)-[:DERIVES|DENIED]->(far)
        ELSE far = reader END
      RETURN far
      UNION
      // Which rows a table has bears on its columns, and on whatever is known to read it.
      MATCH (near)-[edge:HAS_COLUMN|FEEDS|SERVES|ANALYZED_IN|PRODUCED|SUPPORTS]->(far)
      WITH edge, far, [kind IN coalesce(edge.coverage, [])
        WHERE kind <> 'all' OR NOT (edge:FEEDS AND EXISTS { (near)-[:HAS_COLUMN]->() })] AS coverage
      WHERE CASE type(edge)
        WHEN 'SERVES' THEN coverage <> [] AND NOT EXISTS { (far)-[:HAS_COLUMN]->() }
        WHEN 'FEEDS' THEN far.opaque IS NULL AND (
          any(kind IN coverage WHERE kind <> 'unknown') OR (coverage = [] AND EXISTS {
            (near)-[:HAS_COLUMN*0..1]->()-[:DERIVES]->()<-[:HAS_COLUMN*0..1]-(far) }))
        ELSE true END
      RETURN far
    }
    WITH DISTINCT far WHERE far:LineageNode AND NOT far IN walk.seen
    RETURN far
  }] | {seen: walk.seen + next, last: next}][0] END
) AS walk
UNWIND walk.seen AS reached
// A BI model that needs a column, as for a relationship, does not pass it on to its charts.
UNWIND [reached] + [(reached)-[:USED_BY {certain: true}]->(model) | model] AS hit
WITH DISTINCT start, hit WHERE hit <> start AND (hit:Consumer OR NOT (hit)-[:HAS_COLUMN]->())
RETURN hit.id AS id, hit.name AS name
ORDER BY id
