"""The Lineage Map: static files, which talk only to `/graphql`."""
