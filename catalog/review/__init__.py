"""Judging a change before it lands: `check` and `diff`."""
