"""Loads a frame into the warehouse, stamped and with a ledger entry."""

from collections.abc import Iterable, Mapping, Sequence
from os import PathLike
from typing import TYPE_CHECKING, Any, get_args

from duckdb import DuckDBPyConnection

from catalog.model.errors import BadInput
from catalog.model.secrets import redact
from ingest_jobs import frames
from ingest_jobs.entries import Counts, Entry, Mode
from ingest_jobs.provenance import Stamp
from ingest_jobs.sql import Table, columns_of, count_rows, literal, quote
from ingest_jobs.staging import StagedFile
from ingest_jobs.warehouse import Warehouse

if TYPE_CHECKING:
    from catalog.olc.provenance import LineageConfig

_FRAME = "_lineage_frame"
_INCOMING = "_lineage_incoming"


def load(
    warehouse: Warehouse,
    frame: Any,
    table: str | Table,
    *,
    mode: Mode = "append",
    key: str | Sequence[str] = (),
    files: Iterable[str | PathLike[str]] = (),
    upstream: Iterable[str | Table] = (),
    config: "LineageConfig | Mapping[str, Any] | None" = None,
    source: str | None = None,
    source_column: str | None = None,
    masked: Mapping[str, str] | None = None,
    by: str | None = None,
    pipeline_run_id: str | None = None,
) -> Entry:
    """Writes a DuckDB relation, a polars or PySpark frame or an Arrow table to `SCHEMA.TABLE`.

    `files` are what the frame was read from, and are staged; with several, `source_column` names
    the column that holds each row's path. `upstream` are the warehouse tables it was made from.
    A merge needs `key`.
    """
    table, keys = Table.parse(table), [key] if isinstance(key, str) else list(key)
    if mode not in get_args(Mode):
        raise BadInput(f"The mode is append, overwrite or merge, not '{mode}'.")
    if bool(keys) != (mode == "merge"):
        raise BadInput("A merge needs `key`, and no other mode takes one.")
    lineage = frames.lineage_config(config)
    with warehouse.run(table, kind="frame", by=by, pipeline_run_id=pipeline_run_id) as run:
        staged = {str(path): run.stage(path) for path in _each(files)}
        rows, types = _as_arrow(frame)
        frames.check_source(list(types), source, source_column)
        for name in _each(upstream):
            if not columns_of(run.db, read := Table.parse(name)):
                raise BadInput(f"`upstream` names {read}, which is not in the warehouse.")
            run.reads(read)
        stamp = run.stamp(lineage, masked=masked)
        origin = _source_sql(stamp, list(types), staged, source, source_column)
        run.db.register(_FRAME, rows)
        select = f"SELECT {_select_list(stamp, types, origin)} FROM {_FRAME}"
        written = write_rows(run.db, table, select, mode=mode, key=keys, keep=stamp.kept_on_merge)
        run.wrote(table, Counts(read=written, written=written), mode=mode, stamp=stamp)
    return run.entries[0]


def write_rows(
    db: DuckDBPyConnection,
    table: Table,
    select: str,
    *,
    mode: Mode,
    key: Sequence[str] = (),
    keep: Sequence[str] = (),
) -> int:
    """Writes a query's rows, matching columns by name, and returns how many there were.

    New columns are added. A value that the table's type would alter is refused. A merge leaves
    the columns in `keep` as they are in the rows that it updates.
    """
    existing = {} if mode == "overwrite" else columns_of(db, table)
    target = f"TEMP TABLE {_INCOMING}" if existing else f"TABLE {table.sql}"
    [(rows,)] = db.execute(f"CREATE OR REPLACE {target} AS {select}").fetchall()
    written = _INCOMING if existing else table.sql
    incoming = {name: type_ for name, type_, *_ in db.execute(f"DESCRIBE {written}").fetchall()}
    if mode == "merge":
        _check_key(db, written, key, incoming)
    if existing:
        _fit(db, table, existing, incoming)
        db.execute(
            _merge(table, incoming, key, keep)
            if mode == "merge"
            else f"INSERT INTO {table.sql} BY NAME FROM {_INCOMING}"
        )
        db.execute(f"DROP TABLE {_INCOMING}")
    return int(rows)


def _each(values: Iterable[Any]) -> Iterable[Any]:
    return [values] if isinstance(values, str | PathLike | Table) else values


def _as_arrow(frame: Any) -> tuple[Any, dict[str, str | None]]:
    """The rows, and each column's DuckDB type where Arrow alone would not bring it across."""
    import pyarrow

    library = frames.library_of(frame)
    if library == "duckdb":
        _refuse_twins(frame.columns)
        types: dict[str, str | None] = dict(zip(frame.columns, map(str, frame.types), strict=True))
        # Arrow has no integer this wide and no time with a zone, so these travel as text.
        awkward = ("HUGEINT", "UHUGEINT", "BIGNUM", "BIT", "TIME WITH TIME ZONE")
        frame = frame.project(
            ", ".join(
                f"{quote(name)}{'::VARCHAR' if type_ in awkward else ''} AS {quote(name)}"
                for name, type_ in types.items()
            )
        )
        return pyarrow.RecordBatchReader.from_stream(frame), types
    if library == "polars":
        frame = frame.lazy().collect().to_arrow()
    elif library == "pyspark":
        frame = frame.toArrow()
    elif not isinstance(frame, pyarrow.Table):
        raise BadInput(
            "Expected a DuckDB relation, a polars or PySpark frame, or an Arrow table: "
            f"{type(frame).__module__}.{type(frame).__name__}"
        )
    _refuse_twins(frame.column_names)
    return frame, {f.name: "VARCHAR" if f.type == pyarrow.null() else None for f in frame.schema}


def _refuse_twins(names: list[str]) -> None:
    if not names:
        raise BadInput("The frame has no columns.")
    seen: dict[str, str] = {}
    for name in names:
        if name.lower() in seen:
            raise BadInput(
                f"The columns '{seen[name.lower()]}' and '{name}' would be one in the warehouse, "
                "which ignores letter case. Rename one."
            )
        seen[name.lower()] = name


def _source_sql(
    stamp: Stamp,
    names: list[str],
    staged: Mapping[str, StagedFile],
    source: str | None,
    source_column: str | None,
) -> str:
    if source is not None:
        return literal(staged[source].source if source in staged else redact(source))
    stamped_before = stamp.names.get("source")
    if source_column is None and len(staged) != 1 and stamped_before not in stamp.preserve:
        source_column = stamped_before if stamped_before in names else None
    if source_column is None:
        return literal(next(iter(staged.values())).source if len(staged) == 1 else None)
    column = f"CAST({quote(source_column)} AS VARCHAR)"
    cases = [f"WHEN {literal(path)} THEN {literal(file.source)}" for path, file in staged.items()]
    return f"CASE {column} {' '.join(cases)} ELSE {column} END" if cases else column


def _select_list(stamp: Stamp, types: Mapping[str, str | None], source_sql: str) -> str:
    columns = [
        f"{f'CAST({quote(old)} AS {types[old]})' if types[old] else quote(old)} AS {quote(new)}"
        for new, old in stamp.carried(types).items()
    ]
    return ", ".join(filter(None, [*columns, stamp.sql(source_sql)]))


def _check_key(
    db: DuckDBPyConnection, rows: str, key: Sequence[str], columns: Mapping[str, str]
) -> None:
    for name in key:
        if name.lower() not in map(str.lower, columns):
            raise BadInput(f"The key '{name}' is not a column. There are: {', '.join(columns)}.")
    listed = ", ".join(map(quote, key))
    if repeated := count_rows(db, f"(SELECT 1 FROM {rows} GROUP BY {listed} HAVING count(*) > 1)"):
        raise BadInput(
            f"{repeated:,} value(s) of the key ({', '.join(key)}) are in more than one row, "
            "so a merge would lose rows. Deduplicate them first."
        )


def _fit(
    db: DuckDBPyConnection, table: Table, existing: Mapping[str, str], incoming: Mapping[str, str]
) -> None:
    types = {name.lower(): type_ for name, type_ in existing.items()}
    for name, type_ in incoming.items():
        column, stored = quote(name), types.get(name.lower())
        if stored is None:
            db.execute(f"ALTER TABLE {table.sql} ADD COLUMN {column} {type_}")
        elif stored != type_:
            round_trip = f"TRY_CAST(TRY_CAST({column} AS {stored}) AS {type_})"
            if lost := count_rows(db, f"{_INCOMING} WHERE {round_trip} IS DISTINCT FROM {column}"):
                raise BadInput(
                    f"The column '{name}' of {table} is {stored}, which would alter {lost:,} of "
                    f"these {type_} values. Cast them yourself, or overwrite the table."
                )


def _merge(table: Table, columns: Iterable[str], key: Sequence[str], keep: Sequence[str]) -> str:
    same = " AND ".join(f"old.{quote(k)} IS NOT DISTINCT FROM new.{quote(k)}" for k in key)
    fixed = {name.lower() for name in (*key, *keep)}
    updates = ", ".join(f"{quote(c)} = new.{quote(c)}" for c in columns if c.lower() not in fixed)
    return (
        f"MERGE INTO {table.sql} AS old USING {_INCOMING} AS new ON {same}"
        f" WHEN MATCHED THEN {f'UPDATE SET {updates}' if updates else 'DO NOTHING'}"
        " WHEN NOT MATCHED THEN INSERT BY NAME"
    )
