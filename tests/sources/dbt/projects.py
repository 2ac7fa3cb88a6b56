"""Manifests written in a few lines, and the real dbt."""

import json
import os
import re
import subprocess

from tests.services.environments import environment


def model(name, sql, kind="model", parents=None, **more):
    """Its parents are those that its SQL refers to, unless they are given."""
    refs = [f"model.shop.{each}" for each in re.findall(r"ref\('(\w+)'\)", sql)]
    sources = [f"source.shop.{a}.{b}" for a, b in re.findall(r"source\('(\w+)', '(\w+)'\)", sql)]
    return {
        "unique_id": f"{kind}.shop.{name}",
        "name": name,
        "package_name": "shop",
        "database": "lake",
        "schema": "marts",
        "original_file_path": f"models/{name}.sql",
        "raw_code": sql,
        "depends_on": {"nodes": refs + sources if parents is None else parents},
    } | more


def source(schema, name, **more):
    own = {"unique_id": f"source.shop.{schema}.{name}", "schema": schema, "source_name": schema}
    return model(name, "", **own | more)


def documented(*names):
    return {name: {"name": name} for name in names}


def data_test(name, table, **more):
    return model(name, "", "test", [f"model.shop.{table}"], **more)


def beside(folder, name, at=None, **content):
    """Another of dbt's files. Each manifest is of noon on 1 May 2026."""
    (folder / name).write_text(json.dumps({"metadata": {"generated_at": at}} | content))


def stored(folder, at="2026-05-01T12:01:00Z", **tables):
    """catalog.json, from each table's column types. `raw_x` is the source x."""
    parts = {"nodes": {}, "sources": {}}
    for name, types in tables.items():
        columns = {c: {"name": c, "type": types[c], "index": n} for n, c in enumerate(types)}
        if name.startswith("raw_"):
            parts["sources"][f"source.shop.raw.{name[4:]}"] = {"columns": columns}
        else:
            parts["nodes"][f"model.shop.{name}"] = {"columns": columns}
    beside(folder, "catalog.json", at, **parts)


def manifest(folder, *resources, version=12):
    schema = f"https://schemas.getdbt.com/dbt/manifest/v{version}.json"
    content = {"metadata": {"dbt_schema_version": schema, "adapter_type": "duckdb"}, "nodes": {}}
    content["metadata"]["generated_at"] = "2026-05-01T12:00:00Z"
    for each in resources:
        kind = each["unique_id"].partition(".")[0]
        part = f"{kind}s" if kind in ("source", "group", "exposure") else "nodes"
        content.setdefault(part, {})[each["unique_id"]] = each
    folder.mkdir(exist_ok=True)
    (folder / "manifest.json").write_text(json.dumps(content))
    return folder / "manifest.json"


class DbtProject:
    """A dbt-duckdb project on disk, from its files' paths and texts."""

    def __init__(self, folder, files):
        self.folder = folder
        self._program = environment("dbt", "dbt-core>=1.11,<1.12", "dbt-duckdb") / "bin" / "dbt"
        settings = {
            "dbt_project.yml": "name: shop\nprofile: shop\n"
            "flags: {send_anonymous_usage_stats: false}\n",
            "profiles.yml": "shop: {target: t, outputs: {t: {type: duckdb, path: lake.duckdb}}}",
        }
        for name, text in (settings | files).items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(text)

    def run(self, *arguments, code=0):
        inherited = {k: v for k, v in os.environ.items() if not k.startswith(("DBT_", "PYTHON"))}
        done = subprocess.run(
            [self._program, "--quiet", *arguments, "--profiles-dir", "."],
            cwd=self.folder,
            env=inherited | {"DO_NOT_TRACK": "1"},
            capture_output=True,
            text=True,
        )
        assert done.returncode == code, done.stdout + done.stderr
        return done.stdout

    def ls(self, selector):
        """The `unique_id` of all that dbt selects, but for tests."""
        shape = ("--output", "json", "--output-keys", "unique_id")
        lines = self.run("ls", "--select", selector, *shape).splitlines()
        listed = {json.loads(line)["unique_id"] for line in lines if line.startswith("{")}
        return {each for each in listed if not each.startswith(("test.", "unit_test."))}
