// The insights as a picture, from observations to decisions, with who verified each.
MATCH step = (:Insight:LineageNode)-[:SUPPORTS|VERIFIED_BY]->()
RETURN step
