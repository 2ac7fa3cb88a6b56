"""A database, as its own catalog describes it."""
