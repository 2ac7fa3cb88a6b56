"""One stamp for DuckDB relations, polars frames and PySpark frames, each in its own engine."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar, cast

from catalog.model.errors import BadInput
from ingest_jobs.provenance import Stamp
from ingest_jobs.sql import literal, quote

if TYPE_CHECKING:
    from catalog.olc.provenance import LineageConfig

Frame = TypeVar("Frame")


class _Engine(NamedTuple):
    """The few expressions that a stamp is made of."""

    names: Callable[[Any], list[str]]
    column: Callable[[str], Any]
    text: Callable[[str | None], Any]
    as_text: Callable[[Any], Any]
    select: Callable[[Any, dict[str, Any]], Any]


def stamp(
    frame: Frame,
    config: "LineageConfig | Mapping[str, Any] | None" = None,
    *,
    source: str | None = None,
    source_column: str | None = None,
    run_id: str | None = None,
    pipeline_run_id: str | None = None,
    by: str | None = None,
    contract_name: str | None = None,
    domain: str | None = None,
    system: str | None = None,
    masked: Mapping[str, str] | None = None,
) -> Frame:
    """A frame of the same kind, with provenance columns. A lazy frame stays lazy.

    Args:
        frame: A DuckDB relation, or a polars or PySpark frame.
        config: A contract's `lineage:` block; without one, every column gets its default name.
        source: Where all the rows came from.
        source_column: Instead, a column that says so for each row.
        run_id: The id of the run that writes the rows.
        pipeline_run_id: The id that all the runs of one pipeline share.
        by: Who ran it.
        contract_name: The contract that the rows follow.
        domain: That contract's domain.
        system: That contract's system.
        masked: The strategy of each column that the caller has masked.
    """
    chosen = Stamp.of(
        lineage_config(config),
        run_id=run_id,
        pipeline_run_id=pipeline_run_id,
        by=by,
        contract_name=contract_name,
        domain=domain,
        system=system,
        masked=masked,
    )
    return apply(chosen, frame, source, source_column)


def apply(
    chosen: Stamp, frame: Frame, source: str | None = None, source_column: str | None = None
) -> Frame:
    engine = _engine(frame)
    names = engine.names(frame)
    check_source(names, source, source_column)
    if not chosen.names:
        return frame
    columns = {new: engine.column(old) for new, old in chosen.carried(names).items()}
    columns |= {name: engine.text(value) for name, value in chosen.values(source).items()}
    if source_column and "source" in chosen.names:
        columns[chosen.names["source"]] = engine.as_text(engine.column(source_column))
    return cast(Frame, engine.select(frame, columns))


def check_source(names: list[str], source: str | None, source_column: str | None) -> None:
    if source is not None and source_column is not None:
        raise BadInput("Give `source` or `source_column`, not both.")
    if source_column is not None and source_column not in names:
        raise BadInput(f"The frame has no column '{source_column}'. It has: {', '.join(names)}.")


def lineage_config(config: "LineageConfig | Mapping[str, Any] | None") -> "LineageConfig | None":
    if not isinstance(config, Mapping):
        return config
    from pydantic import ValidationError

    from catalog.olc.provenance import LineageConfig

    if unknown := sorted(config.keys() - LineageConfig.model_fields.keys()):
        raise BadInput(f"`lineage:` has no field called {', '.join(unknown)}.")
    try:
        return LineageConfig.model_validate(config)
    except ValidationError as error:
        fault = error.errors()[0]
        raise BadInput(f"lineage.{fault['loc'][0]}: {fault['msg']}") from error


def library_of(frame: object) -> str | None:
    """Which library made a frame, found without importing any."""
    for kind in type(frame).__mro__:
        library = kind.__module__.partition(".")[0].lstrip("_")
        if library in _ENGINES and kind.__name__ in ("DuckDBPyRelation", "DataFrame", "LazyFrame"):
            return library
    return None


def _engine(frame: object) -> _Engine:
    library = library_of(frame)
    if library is None:
        kind = f"{type(frame).__module__}.{type(frame).__name__}"
        raise BadInput(f"Expected a DuckDB relation, a polars frame or a PySpark frame: {kind}")
    return _ENGINES[library]()


def _duckdb() -> _Engine:
    return _Engine(
        names=lambda relation: relation.columns,
        column=quote,
        text=lambda value: f"CAST({literal(value)} AS VARCHAR)",
        as_text=lambda column: f"CAST({column} AS VARCHAR)",
        select=lambda relation, columns: relation.project(
            ", ".join(f"{value} AS {quote(name)}" for name, value in columns.items())
        ),
    )


def _polars() -> _Engine:
    import polars as pl

    return _Engine(
        names=lambda frame: frame.collect_schema().names(),
        # polars would read a name such as `*` or `^a$` as a pattern.
        column=lambda name: pl.col(f"^{pl.escape_regex(name)}$" if name[:1] in "*^" else name),
        text=lambda value: pl.repeat(value, pl.len(), dtype=pl.String),
        as_text=lambda column: column.cast(pl.String),
        select=lambda frame, columns: frame.select(v.alias(name) for name, v in columns.items()),
    )


def _pyspark() -> _Engine:
    from pyspark.sql import functions

    return _Engine(
        names=lambda frame: frame.columns,
        column=lambda name: functions.col("`" + name.replace("`", "``") + "`"),
        text=lambda value: functions.lit(value).cast("string"),
        as_text=lambda column: column.cast("string"),
        select=lambda frame, columns: frame.select([v.alias(name) for name, v in columns.items()]),
    )


_ENGINES = {"duckdb": _duckdb, "polars": _polars, "pyspark": _pyspark}
