"""The Open Lakehouse Contract: its models, and how a mesh of contracts is read."""
