"""The `Catalog` object, over which the command line and the API are thin skins."""
