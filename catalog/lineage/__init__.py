"""The questions. Each is a function of a `View`, which is one state of the catalog."""
