// Which files and systems does each decision rest on?
MATCH (decision:Insight:LineageNode {decision: true})
      <-[:FEEDS|ANALYZED_IN|PRODUCED|SUPPORTS*]-(origin:Source)
WITH DISTINCT decision, origin
RETURN decision.name AS decision, origin.name AS origin, origin.sha256 AS sha256
ORDER BY decision, origin
