"""The tables of the embedded store."""

from catalog.store.protocol import FORMAT, LINKER

# The index of trigrams refers to `number`, as a VACUUM may change a rowid that is no column.
_NODES = """
    CREATE TABLE nodes (
        id TEXT NOT NULL UNIQUE, name_key TEXT, search TEXT, props TEXT, claims TEXT NOT NULL,
        number INTEGER PRIMARY KEY);
    CREATE INDEX nodes_by_name ON nodes (name_key);
    CREATE VIRTUAL TABLE trigrams USING fts5 (
        search, content = nodes, content_rowid = number,
        tokenize = 'trigram case_sensitive 1', detail = none, columnsize = 0)
"""
NUMBER_THE_NODES = f"""
    ALTER TABLE nodes RENAME TO unnumbered; DROP INDEX IF EXISTS nodes_by_name; {_NODES};
    INSERT INTO nodes SELECT *, NULL FROM unnumbered; DROP TABLE unnumbered
"""
EDGES_BY_END = "CREATE INDEX edges_by_end ON edges (end, kind, start)"
SCHEMA = f"""
    PRAGMA journal_mode = WAL;
    CREATE TABLE catalog (
        id TEXT NOT NULL, revision INTEGER NOT NULL, commits INTEGER NOT NULL, linker INTEGER);
    {_NODES};
    CREATE TABLE edges (
        start TEXT, kind TEXT, end TEXT, evidence TEXT NOT NULL, PRIMARY KEY (start, kind, end));
    {EDGES_BY_END};
    CREATE TABLE records (key TEXT PRIMARY KEY, value TEXT NOT NULL);
    INSERT INTO catalog VALUES (lower(hex(randomblob(16))), 0, 0, {LINKER});
    PRAGMA user_version = {FORMAT};
"""
