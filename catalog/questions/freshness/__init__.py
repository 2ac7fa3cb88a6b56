"""Whether data can be trusted: stale marks, outdated tables and service levels."""
