"""A folder of SQL scripts."""
