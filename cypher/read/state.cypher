// The catalog's state, once any commit under way is complete.
// The SET changes nothing, but waits for the lock that write/finish.cypher takes.
MATCH (catalog:LineageCatalog {role: 'state'})
SET catalog.format = catalog.format
RETURN catalog.format, coalesce(catalog.linker, 0), catalog.id, catalog.revision, catalog.commit
