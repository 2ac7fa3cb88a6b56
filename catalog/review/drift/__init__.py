"""Holds contracts to what databases, jobs and query history show."""
