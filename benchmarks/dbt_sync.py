"""`lineage sync --dbt` as a whole process: again, and after one model changed, against the first.

The manifest is generated in the shape that dbt writes: layers of 50 models of three
documented columns, each joining two of the layer before, with a test for every model. Each
compile writes it anew, so no sync sees the bytes that the last one saw.
"""

import json
import subprocess
from argparse import ArgumentParser
from pathlib import Path
from random import Random
from statistics import median
from tempfile import TemporaryDirectory
from time import time
from typing import Any
from uuid import uuid4

from benchmarks.harness import LINEAGE, Deployment, Report, deployment, seconds

TARGET = 0.1

_WIDTH = 50
_COLUMNS = ["id", "amount", "tax"]  # Few, as each would add mostly to the first sync.


def resource(kind: str, name: str, parents: list[str], sql: str) -> dict[str, Any]:
    config = dict.fromkeys(["alias", "schema", "database", "group", "unique_key", "full_refresh"])
    config |= {each: {} for each in ("meta", "quoting", "column_types", "grants", "persist_docs")}
    return {
        "unique_id": f"{kind}.shop.{name}",
        "resource_type": kind,
        "name": name,
        "alias": name,
        "database": "shop",
        "schema": "main",
        "relation_name": f'"shop"."main"."{name}"',
        "package_name": "shop",
        "original_file_path": f"models/{name}.sql",
        "fqn": ["shop", name],
        "created_at": time(),
        "config": config | {"enabled": True, "materialized": "table", "tags": [], "pre-hook": []},
        "depends_on": {"macros": [], "nodes": [f"model.shop.{each}" for each in parents]},
        "language": "sql",
        "raw_code": sql.format(*(f"{{{{ ref('{each}') }}}}" for each in parents)),
        "compiled_code": sql.format(*(f'"shop"."main"."{each}"' for each in parents)),
    }


def manifest(models: int, changed: int | None = None) -> dict[str, Any]:
    random, nodes = Random(0), []
    for number in range(models):
        layer, factor = number - number % _WIDTH, 2 if number == changed else 1
        parents, sql = [], "select " + ", ".join(f"1 as {each}" for each in _COLUMNS)
        if layer:
            other = layer - _WIDTH + (number + random.randrange(1, _WIDTH)) % _WIDTH
            parents = [f"m{number - _WIDTH}", f"m{other}"]
            sums = ", ".join(f"a.{c} + {factor} * b.{c} as {c}" for c in _COLUMNS[1:])
            sql = f"select a.id, {sums} from {{}} a join {{}} b on a.id = b.id"
        columns = {
            each: {"name": each, "description": f"The {each} of an order.", "meta": {}, "tags": []}
            for each in _COLUMNS
        }
        test = resource("test", f"unique_m{number}_id", [f"m{number}"], "select id from {}")
        nodes.append(resource("model", f"m{number}", parents, sql) | {"columns": columns})
        nodes.append(test | {"attached_node": f"model.shop.m{number}", "column_name": "id"})
    metadata = {
        "dbt_schema_version": "https://schemas.getdbt.com/dbt/manifest/v12.json",
        "adapter_type": "duckdb",
        "invocation_id": str(uuid4()),
    }
    return {"metadata": metadata, "nodes": {each["unique_id"]: each for each in nodes}}


def sync(where: Deployment, file: Path, content: dict[str, Any]) -> float:
    file.write_text(json.dumps(content))
    command = [*LINEAGE, "sync", "--dbt", file]
    options: Any = {"env": where.environment, "stdout": subprocess.DEVNULL}
    return seconds(lambda: subprocess.run(command, check=True, **options))


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--models", type=int, default=5_000)
    parser.add_argument("--stores", nargs="+", default=["SQLite", "Neo4j"])
    options, report = parser.parse_args(), Report()
    models = options.models
    for store in options.stores:
        with TemporaryDirectory() as folder, deployment(store, heap="6g") as where:
            file = Path(folder, "manifest.json")
            first = sync(where, file, manifest(models))
            middle = models // 2
            for revision, changed in ((1, [None] * 3), (4, [middle, None, middle])):
                again = median(sync(where, file, manifest(models, each)) for each in changed)
                assert where.catalog.revision == revision
                work = f"dbt sync of {models:,} models, {'one' if any(changed) else 'none'} changed"
                report.ratio(f"{work}, against the first", store, again, first, TARGET)
    report.print()


if __name__ == "__main__":
    main()
