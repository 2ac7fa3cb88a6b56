// Each of $rows is [key, value].
UNWIND $rows AS row
MERGE (record:LineageRecord {key: row[0]})
SET record.value = row[1]
