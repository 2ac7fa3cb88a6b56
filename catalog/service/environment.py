"""What the process's environment decides: the home folder, the store, and who is acting."""

import getpass
import os
from pathlib import Path

from catalog.store.protocol import Store
from catalog.store.sqlite import SqliteStore


def default_home() -> Path:
    return Path(os.environ.get("LINEAGE_HOME") or ".lineage")


def open_store(home: Path) -> Store:
    """Neo4j if `NEO4J_URI` is set, and otherwise the embedded store in the home folder."""
    if not (uri := os.environ.get("NEO4J_URI")):
        return SqliteStore(home / "catalog.sqlite")
    from catalog.store.neo4j import Neo4jStore

    return Neo4jStore(
        uri,
        os.environ.get("NEO4J_USERNAME") or "neo4j",
        os.environ.get("NEO4J_PASSWORD"),
        os.environ.get("NEO4J_DATABASE") or None,
    )


def current_user() -> str:
    try:
        return os.environ.get("LINEAGE_USER") or getpass.getuser()
    except (KeyError, OSError):  # A container's user may have no name.
        return "unknown"
