"""Writes small contracts and their data to a folder, and runs them."""

import json
from itertools import count
from textwrap import dedent

import yaml

from catalog.model.claims import Ref
from catalog.olc.mesh import load_mesh
from catalog.olc.neighbours import inputs
from ingest_jobs.contracts.options import RunOptions
from ingest_jobs.contracts.runner import is_up_to_date, refusal, run_contract
from ingest_jobs.sql import Table
from ingest_jobs.warehouse import Warehouse


class Workbench:
    """Its contracts are in the domain `shop`."""

    def __init__(self, folder, engine="duckdb"):
        self.folder = folder / "mesh"
        self.folder.mkdir(parents=True)
        self.warehouse = Warehouse(folder / "home")
        self.engine = engine
        self._numbers = count()

    def contract(self, text="", name="t", fields=None):
        """`fields` is short for the model, as in `id:int name:string`."""
        data = {"version": "1.0.0", "info": {"title": name, "table_name": name, "domain": "shop"}}
        if fields:
            pairs = (field.split(":", 1) for field in fields.split())
            data["model"] = {"fields": [{"name": n, "type": type_} for n, type_ in pairs]}
        (self.folder / f"{name}.yaml").write_text(yaml.safe_dump(data) + dedent(text))

    def file(self, name, content):
        """`content` is text, or rows for a JSON Lines file."""
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        lines = content if isinstance(content, str) else "\n".join(map(json.dumps, content))
        path.write_text(lines)
        return path

    def run(self, rows=None, name="t", **options):
        if rows is not None:
            suffix = "csv" if isinstance(rows, str) else "jsonl"
            options["input"] = self.file(f"input/{next(self._numbers)}.{suffix}", rows)
        return self._call(run_contract, name, options)

    def is_up_to_date(self, name="t", **options):
        return self._call(is_up_to_date, name, options)

    def loaded(self, name="t"):
        mesh = load_mesh(self.folder)
        return mesh, next(each for each in mesh.contracts if each.table == name)

    def rows(self, name="t"):
        return rows_of(self.warehouse, Table("shop", name))

    def values(self, columns, name="t"):
        """Some columns of each row as a tuple, or one column by itself, in order."""
        with self.warehouse.read() as db:
            found = db.execute(f"SELECT {columns} FROM shop.{name} ORDER BY ALL").fetchall()
        return [row[0] if len(row) == 1 else row for row in found]

    def _call(self, function, name, options):
        mesh, contract = self.loaded(name)
        options = RunOptions(**{"engine": self.engine} | options)
        return function(self.warehouse, contract, mesh=mesh, options=options)


def rows_of(warehouse, table):
    with warehouse.read() as db:
        found = db.execute(f"SELECT * FROM {table.sql} ORDER BY ALL")
        names = [column[0] for column in found.description]
        return [dict(zip(names, row, strict=True)) for row in found.fetchall()]


def run_mesh(warehouse, mesh, options):
    """Runs each enabled contract after those that it reads. Gives results and refusals."""
    results, refused = {}, {}

    def build(contract):
        if contract.table not in results | refused:
            refs = (each.node for each in inputs(contract) if isinstance(each.node, Ref))
            parents = [parent for ref in refs for parent in mesh.resolve(ref)]
            blocked = [parent.table for parent in parents if not build(parent)]
            if reason := refusal(contract) or (blocked and f"needs {blocked[0]}"):
                refused[contract.table] = reason
            else:
                results[contract.table] = run_contract(
                    warehouse, contract, mesh=mesh, options=options
                )
        return contract.table in results

    for contract in mesh.contracts:
        if contract.enabled:
            build(contract)
    return results, refused
