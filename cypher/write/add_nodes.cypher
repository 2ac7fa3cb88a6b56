// Each of $rows is [label, properties].
UNWIND $rows AS row
CREATE (node:LineageNode:$(row[0]))
SET node = row[1]
