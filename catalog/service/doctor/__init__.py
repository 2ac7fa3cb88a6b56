"""Looks for what goes wrong with a catalog in use, and says what to do about it."""
