"""The findings that only the whole graph shows, and which findings a check reports."""
