"""The `Catalog` object, which the command line and the API call."""
