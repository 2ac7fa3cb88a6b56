"""What changed, and the catalog as it was."""
