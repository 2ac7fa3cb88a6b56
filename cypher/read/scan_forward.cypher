// The first $limit records from the key $low up to, but not including, $high.
MATCH (record:LineageRecord) WHERE $low <= record.key < $high
WITH record ORDER BY record.key LIMIT $limit
RETURN collect([record.key, record.value]) AS records
