"""The Model Context Protocol: the declared operations as tools for an assistant."""
