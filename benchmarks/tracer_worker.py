"""Runs one tracer for tracer.py, in that tracer's own environment. Imports are not timed.

Each gives pairs of `table.column` and the name of the target's column.
"""

import json
import logging
import sys
import time
import warnings
from importlib.metadata import version


def ours():
    from catalog.model.address import Address
    from catalog.sql.script import trace_in_session
    from catalog.sql.session import SqlSession

    def trace(sql, tables):
        session = SqlSession("postgres", Address.of("postgres"), lambda at: tables.get(at.table))
        script = trace_in_session(sql, session)
        return [
            (f"{script.addresses[used.table].table}.{used.column}", column.name)
            for column in script.statements[-1].relation.columns
            for used in column.inputs
        ]

    return trace, f"on sqlglot {version('sqlglot')}"


def datahub():
    from datahub.metadata.urns import DatasetUrn
    from datahub.sql_parsing.schema_resolver import SchemaResolver
    from datahub.sql_parsing.sqlglot_lineage import sqlglot_lineage

    def trace(sql, tables):
        resolver = SchemaResolver(platform="postgres")
        for name, columns in tables.items():
            urn = str(DatasetUrn("postgres", f"db.public.{name}"))
            resolver.add_raw_schema_info(urn, dict.fromkeys(columns, "bigint"))
        result = sqlglot_lineage(sql, resolver, default_db="db", default_schema="public")
        return [
            (
                f"{DatasetUrn.from_string(e.table).name.split('.')[-1]}.{e.column}",
                it.downstream.column,
            )
            for it in result.column_lineage or ()
            for e in it.upstreams
        ]

    return trace, version("acryl-datahub")


def sqllineage():
    from sqllineage.config import SQLLineageConfig
    from sqllineage.core.metadata.dummy import DummyMetaDataProvider
    from sqllineage.runner import LineageRunner

    def trace(sql, tables):
        known = DummyMetaDataProvider({f"public.{name}": each for name, each in tables.items()})
        with SQLLineageConfig(DEFAULT_SCHEMA="public"):
            paths = LineageRunner(sql, "postgres", known).get_column_lineage()
        return [(str(path[0]).removeprefix("public."), path[-1].raw_name) for path in paths]

    return trace, version("sqllineage")


def main():
    logging.disable()
    warnings.simplefilter("ignore")
    trace, release = {each.__name__: each for each in (ours, datahub, sqllineage)}[sys.argv[1]]()
    trace("CREATE TABLE b AS SELECT x FROM a", {"a": ["x"]})  # loads what is loaded lazily
    questions, pairs = json.load(sys.stdin), []
    started = time.process_time()
    for each in questions:
        try:
            pairs.append(trace(each["sql"], each["tables"]))
        except Exception:  # A statement that a tracer refuses is one that it has not got right.
            pairs.append([])
    seconds = time.process_time() - started
    json.dump({"version": release, "seconds": seconds, "pairs": pairs}, sys.stdout)


if __name__ == "__main__":
    main()
