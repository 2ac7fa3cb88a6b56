// Every column flagged as PII, those with no masking first.
MATCH (table:Dataset:LineageNode)-[:HAS_COLUMN]->(column:Column {pii: true})
RETURN table.name AS table, column.name AS column, column.masking AS masking
ORDER BY masking IS NOT NULL, table, column
