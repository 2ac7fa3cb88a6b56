"""Puts what a release stored back into a store, without the product's help."""

import gzip
import json
import sqlite3
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property
from zipfile import ZipFile

from tests.service.golden.make import HERE
from tests.stores import cypher


@dataclass(frozen=True)
class Sample:
    store: str

    @property
    def backup(self):
        return HERE / "format-1" / self.store / "backup.zip"

    @cached_property
    def recorded(self):
        return json.loads(gzip.decompress(self.backup.with_name("recorded.json.gz").read_bytes()))

    def put_into(self, home, server=None):
        with ZipFile(self.backup) as archive:
            for name in filter(lambda each: each.startswith("home/"), archive.namelist()):
                file = home / name.removeprefix("home/")
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_bytes(archive.read(name))
        stored = self.recorded["store"]
        if self.store == "sqlite":
            with closing(sqlite3.connect(home / "catalog.sqlite")) as db:
                db.executescript("\n".join(stored))
            return
        for (statement,) in stored["schema"]:
            cypher(server, statement.replace("` FOR ", "` IF NOT EXISTS FOR "))
        cypher(server, _NODES, rows=stored["nodes"])
        cypher(server, _EDGES, rows=stored["edges"])


_NODES = "UNWIND $rows AS row CREATE (node:$(row[0])) SET node = row[1]"
_EDGES = """UNWIND $rows AS row
    MATCH (start:LineageNode {id: row[0]}), (end:LineageNode {id: row[2]})
    CREATE (start)-[edge:$(row[1])]->(end) SET edge = row[3]"""
