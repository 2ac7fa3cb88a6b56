// Waits until no other writer is at work, and returns the state that the last one left.
MATCH (writers:LineageCatalog {role: 'writers'})
SET writers.role = 'writers'
WITH count(*) AS locked
MATCH (catalog:LineageCatalog {role: 'state'})
RETURN catalog.format, coalesce(catalog.linker, 0), catalog.id, catalog.revision, catalog.commit
