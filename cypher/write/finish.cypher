// A writer's last statement. Its lock makes readers wait until the commit is complete.
MATCH (catalog:LineageCatalog {role: 'state'})
SET catalog.commit = catalog.commit + 1, catalog.revision = coalesce($revision, catalog.revision)
