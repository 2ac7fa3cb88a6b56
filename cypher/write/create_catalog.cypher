// Starts an empty catalog with the id $catalog, stamped with the $format of what it will hold.
MERGE (:LineageCatalog {role: 'writers'})
MERGE (catalog:LineageCatalog {role: 'state'})
ON CREATE SET catalog += {id: $catalog, format: $format, revision: 0, commit: 0}
