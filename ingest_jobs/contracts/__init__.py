"""Runs a contract: one plan of SQL steps, on DuckDB or on Spark."""
