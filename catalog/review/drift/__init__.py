"""Compares contracts with what databases, jobs and query history show."""
