"""Where the graph is kept: one narrow protocol, answered by Neo4j and by SQLite."""
