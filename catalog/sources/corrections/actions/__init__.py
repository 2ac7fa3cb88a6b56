"""The kinds of correction. Each module here exports an `ACTION`, and has its name."""
