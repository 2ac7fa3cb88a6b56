"""Aligns two targets of one project that are built into different schemas, as CI's often is."""

from dataclasses import replace
from typing import Any

from catalog.sources.dbt.manifest import Resource
from catalog.sources.dbt.project import TABLES
from catalog.sources.dbt.target import Target


def move_into(new: Target, old: Target) -> tuple[Target, int]:
    """Gives `new` the database and schema of `old`, for each table whose own settings are the same.

    Returns it, with how many tables were moved. Its manifest and catalog are changed in place.
    """
    before, after = old.manifest.resources(), new.manifest.resources()
    names = {}
    for key, table in after.items():
        was = before.get(key)
        if was is None or table.kind not in TABLES or table.relation == was.relation:
            continue
        is_same = table.table == was.table and _as_written(table) == _as_written(was) is not None
        if is_same and table.relation_name and was.relation_name:
            names[table.relation_name] = was.relation_name
            new.forget_place(table)
            table.database, table.schema = was.database, was.schema
            table.relation_name = was.relation_name
    for model in after.values():
        if code := model.compiled_code:
            for name in sorted(filter(code.__contains__, names), key=len, reverse=True):
                code = code.replace(name, names[name])
            model.compiled_code = code
    return replace(new, run_results=None), len(names)


def _as_written(table: Resource) -> tuple[Any, ...] | None:
    """Where the project's files put it, before Jinja. None if the manifest does not tell."""
    if table.kind == "source":
        written = table.unrendered_database, table.unrendered_schema
        return written if any(written) else None
    if (config := table.unrendered_config) is None:
        return None
    return tuple(map(config.get, ("database", "schema", "target_database", "target_schema")))
