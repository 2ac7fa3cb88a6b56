"""HTTP middleware: authentication, size limits, logs and metrics."""
