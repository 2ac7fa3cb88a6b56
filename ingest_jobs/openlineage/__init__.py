"""Reports each run to an OpenLineage server."""
