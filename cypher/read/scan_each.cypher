// The records of every [low, high) range of keys in $ranges, in the order of their keys.
UNWIND $ranges AS range
MATCH (record:LineageRecord) WHERE range[0] <= record.key < range[1]
WITH record ORDER BY record.key
RETURN collect([record.key, record.value]) AS records
