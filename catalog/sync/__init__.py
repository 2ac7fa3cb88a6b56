"""Claims to graph: resolve references, merge, and work out what to write."""
