// Each of $rows is [label, properties]. A node's id, and so its label, never changes.
UNWIND $rows AS row
MATCH (node:LineageNode {id: row[1].id})
SET node = row[1]
