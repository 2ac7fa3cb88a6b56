"""Parquet, which brings its own types."""

import duckdb

from ingest_jobs.causes import excerpt
from ingest_jobs.files.extract import Extract, Field, OpenFile, path_literal
from ingest_jobs.sql import first_line, quote


def read_parquet(file: OpenFile) -> list[Extract]:
    source = f"read_parquet({path_literal(file.path)}, hive_partitioning = false)"
    try:
        relation = file.probe.sql(f"FROM {source}")
        # Hashing reads every page, so that damage is found here and not halfway through a load.
        rows, *_ = relation.aggregate("count(*), max(hash(COLUMNS(*)))").fetchall()[0]
        too_wide = file.probe.sql(
            f"SELECT name FROM parquet_schema({path_literal(file.path)}) WHERE precision > 38"
        ).fetchall()
    except (duckdb.Error, UnicodeDecodeError) as error:
        detail = first_line(error).replace(str(file.path.absolute()), file.name)
        cause = "This Parquet file is cut short or damaged: "
        raise file.fault(cause + excerpt(detail, 200)) from None
    if too_wide:  # DuckDB reads these as DOUBLE
        raise file.fault(
            f"Column {too_wide[0][0]!r} is a decimal of more than 38 digits, which would be "
            "rounded. Export it as text, or as a narrower decimal."
        )
    fields = []
    for name, type in zip(relation.columns, relation.types, strict=True):
        text = f"{quote(name)}::VARCHAR"
        if file.options.keeps_as_text(name):
            fields.append(Field(name, "VARCHAR", text, text))
        else:
            fields.append(Field(name, str(type), quote(name), text))
    return [Extract(file.connection, source, fields, rows)]
