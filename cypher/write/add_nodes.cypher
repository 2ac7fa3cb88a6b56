// Each of $rows is [label, properties]. A mark outlives its node, and finds it when it is back.
UNWIND $rows AS row
CREATE (node:LineageNode:$(row[0]))
SET node = row[1]
WITH count(*) AS added
MATCH (mark:LineageRecord) WHERE mark.key STARTS WITH 'mark\t' AND NOT (mark)-[:MARKS]->()
MATCH (marked:LineageNode {id: mark.node})
CREATE (mark)-[:MARKS]->(marked)
