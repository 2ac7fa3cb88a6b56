// Removes the records whose keys are in $rows.
MATCH (record:LineageRecord) WHERE record.key IN $rows
DETACH DELETE record
