"""The Lineage Map: which nodes are on it, which columns they show, and where all of it lies."""
