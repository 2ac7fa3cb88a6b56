"""SQL as text: parsing it, the tables that it reads, and where its columns come from."""
