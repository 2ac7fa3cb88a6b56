// There is one catalog node for the state, and one on which writers queue.
CREATE CONSTRAINT lineage_catalog_role IF NOT EXISTS
FOR (catalog:LineageCatalog) REQUIRE catalog.role IS UNIQUE
