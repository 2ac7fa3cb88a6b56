// The last $limit records from the key $low up to, but not including, $high; the last first.
MATCH (record:LineageRecord) WHERE $low <= record.key < $high
WITH record ORDER BY record.key DESC LIMIT $limit
RETURN collect([record.key, record.value]) AS records
