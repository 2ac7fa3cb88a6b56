// Claims, findings, marks, runs and history are records, found by key or by a range of keys.
CREATE CONSTRAINT lineage_record_key IF NOT EXISTS
FOR (record:LineageRecord) REQUIRE record.key IS UNIQUE
