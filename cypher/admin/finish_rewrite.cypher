// The last statement of a restore, a migration or a rebuild.
MATCH (catalog:LineageCatalog {role: 'state'})
SET catalog += {id: $catalog, format: $format, linker: $linker, revision: $revision, commit: $commit}
