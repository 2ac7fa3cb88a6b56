// Starts an empty catalog with the id $catalog, stamped with its $format and $linker.
MERGE (:LineageCatalog {role: 'writers'})
MERGE (catalog:LineageCatalog {role: 'state'})
ON CREATE SET catalog += {id: $catalog, format: $format, linker: $linker, revision: 0, commit: 0}
