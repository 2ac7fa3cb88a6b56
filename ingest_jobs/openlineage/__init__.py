"""Tells an OpenLineage server of each run."""
