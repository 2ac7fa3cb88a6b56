// The records with these $keys.
MATCH (record:LineageRecord) WHERE record.key IN $keys
RETURN collect([record.key, record.value]) AS records
