// Makes each mark's record a Mark, tied to its node. Each of $rows is [key, properties].
UNWIND $rows AS row
MATCH (mark:LineageRecord {key: row[0]})
SET mark:Mark, mark += row[1]
WITH mark
MATCH (marked:LineageNode {id: mark.node})
MERGE (mark)-[:MARKS]->(marked)
