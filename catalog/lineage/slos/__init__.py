"""Service levels, judged by the runs that the catalog has recorded."""
