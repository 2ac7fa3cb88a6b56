// Where does data cross from one domain into another?
MATCH (upstream:Dataset:LineageNode)-[:FEEDS]->(downstream:Dataset)
WHERE upstream.domain <> downstream.domain
RETURN upstream.domain AS from, downstream.domain AS to,
       collect(upstream.name + ' → ' + downstream.name) AS tables
ORDER BY from, to
