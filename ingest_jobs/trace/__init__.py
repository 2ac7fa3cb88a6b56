"""Takes rows back through each run to the files that they came from."""
