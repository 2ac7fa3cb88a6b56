"""A catalog reached through its server, so that a client needs a token and no database password."""
