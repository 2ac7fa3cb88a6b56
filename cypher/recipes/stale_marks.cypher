// What people have marked stale, and how much lies downstream. A mark outlives its node.
MATCH (mark:Mark:LineageRecord)
OPTIONAL MATCH (mark)-[:MARKS]->()-[:FEEDS|PRECEDES|SERVES|ANALYZED_IN|PRODUCED|SUPPORTS*]->(below)
WITH DISTINCT mark, below
RETURN mark.node AS node, mark.reason AS reason, mark.by AS by, count(below) AS downstream
ORDER BY node
