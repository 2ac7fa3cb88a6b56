"""What the process's environment decides: the home folder, the store, and who is acting."""

import os
from pathlib import Path

from catalog.store.protocol import Store
from catalog.store.sqlite import SqliteStore
from ingest_jobs.user import current_user as current_user


def default_home() -> Path:
    return Path(os.environ.get("LINEAGE_HOME") or ".lineage")


def open_store(home: Path) -> Store:
    """The server at `LINEAGE_URL`, or Neo4j at `NEO4J_URI`, or else the store in `home`."""
    if url := os.environ.get("LINEAGE_URL"):
        from catalog.remote.store import RemoteStore

        token = os.environ.get("LINEAGE_TOKEN", "").strip() or None
        return RemoteStore(url, token, allow_http=os.environ.get("LINEAGE_ALLOW_HTTP") == "1")
    if not (uri := os.environ.get("NEO4J_URI")):
        return SqliteStore(home / "catalog.sqlite")
    from catalog.store.neo4j import Neo4jStore

    return Neo4jStore(
        uri,
        os.environ.get("NEO4J_USERNAME") or "neo4j",
        os.environ.get("NEO4J_PASSWORD"),
        os.environ.get("NEO4J_DATABASE") or None,
    )


def is_remote(store: Store) -> bool:
    """Asks the store, since importing its class would cost a local command an HTTP library."""
    return getattr(store, "remote", False)


def config_file(given: Path | None = None) -> Path | None:
    """The file given, else `LINEAGE_CONFIG`, else ./lineage.yaml if there is one."""
    named = given or os.environ.get("LINEAGE_CONFIG")
    usual = (path for path in (Path("lineage.yaml"), Path("lineage.yml")) if path.exists())
    return Path(named) if named else next(usual, None)
