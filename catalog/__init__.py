"""A lineage catalog: where a number came from, what it affects, and who answers for it."""
