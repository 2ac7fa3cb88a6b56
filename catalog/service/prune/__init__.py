"""`lineage prune`: removes old runs, revisions and staged files that no later answer rests on."""
