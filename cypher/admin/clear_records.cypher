// Before a restore: removes every record.
MATCH (record:LineageRecord)
DETACH DELETE record
