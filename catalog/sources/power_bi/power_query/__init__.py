"""Power Query: its language, M, and what its queries do to columns."""
