// Which tables have the most dashboards and reports downstream of them?
MATCH (table:Dataset:LineageNode)-[:FEEDS|SERVES*]->(consumer:Consumer)
WITH DISTINCT table, consumer
RETURN table.name AS table, count(consumer) AS consumers, collect(consumer.name) AS names
ORDER BY consumers DESC, table
