"""Column lineage, derived from SQL and from contracts without reading any data."""
