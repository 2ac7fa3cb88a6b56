// A restore's last statement. Under its new id $catalog, no cursor or kept walk still applies.
MATCH (catalog:LineageCatalog {role: 'state'})
SET catalog += {id: $catalog, format: $format, revision: $revision, commit: $commit}
