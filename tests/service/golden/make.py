"""Writes a sample of today's stored formats: `python -m tests.service.golden.make`.

Once a format is released its sample is never made again: later releases must read it as it is.
"""

import os
import sqlite3
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

from catalog import Catalog
from catalog.service.backup.save import back_up
from catalog.sources.mesh.reader import read_mesh
from catalog.store.protocol import FORMAT
from catalog.store.sqlite import SqliteStore

HERE = Path(__file__).resolve().parent
INPUTS = HERE / "inputs"


def fill(catalog):
    with patch("ingest_jobs.staging.printable", lambda path: path.replace(str(INPUTS), "/data")):
        catalog.warehouse.ingest(INPUTS / "raw_orders.csv", table="s_shop.raw_orders")
    catalog.sync_claims(replace(read_mesh(INPUTS / "mesh"), location=None, git_commit=None), "mesh")
    catalog.sync(openlineage=INPUTS / "event.json")
    catalog.mark_stale("totals", "wrong currency")
    catalog.resolve("totals")
    catalog.mark_stale("shop.orders", "late feed")
    catalog.tokens.create("ci")


def main():
    os.environ["LINEAGE_USER"] = "ada@example.com"
    folder = HERE / f"format-{FORMAT}"
    with TemporaryDirectory() as home:
        file = Path(home, "catalog.sqlite")
        with Catalog(home, store=SqliteStore(file)) as catalog:
            fill(catalog)
            back_up(catalog, folder / "backup.zip", force=True)
        with closing(sqlite3.connect(file)) as db:
            lines = [f"PRAGMA user_version = {FORMAT};", *db.iterdump(), ""]
    (folder / "catalog.sql").write_text("\n".join(lines), encoding="utf-8")


if __name__ == "__main__":
    main()
