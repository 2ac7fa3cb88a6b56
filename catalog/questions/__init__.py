"""The questions. Each is a function of a `View`, which is one revision of the catalog."""
