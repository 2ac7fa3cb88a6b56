"""Give each text column a type, only if every one of its values survives it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from ingest_jobs.causes import excerpt
from ingest_jobs.files.extract import Extract, Field, OpenFile
from ingest_jobs.files.header import column_names
from ingest_jobs.files.options import DateOrder
from ingest_jobs.files.readings import DECIMAL_POINT, INTEGER, Reading
from ingest_jobs.files.text_table import TextTable
from ingest_jobs.sql import literal

SAMPLE_ROWS = 2048
SAMPLE_CELLS = 100_000
MAX_EXAMPLES = 20  # each takes a scan of the file
_IS_TOTAL = "c0 IN ('Total', 'TOTAL', 'total', 'Total:', 'Totals', 'Grand Total', 'Grand total')"
_DECIMAL_MARKS = {".", ","}
_DATE_ORDERS = set(map(str, DateOrder))


@dataclass
class Column:
    position: int
    name: str
    is_named: bool
    text: str  # SQL for the value to be typed: trimmed, and NULL if the user says it means that
    candidates: list[Reading]  # those that fit every value seen
    likeliest: Reading | None = None  # one that fits most of the sample
    is_padded: bool = False
    has_values: bool = False
    reading: Reading | None = None
    example: str = "a value"  # one that keeps it text, and its line

    @property
    def raw(self) -> str:
        return f"c{self.position}"

    @property
    def typed(self) -> str:
        return f"v{self.position}"


def infer_types(file: OpenFile, table: TextTable, *, trust_sample: bool = False) -> Extract:
    names, notes = column_names(file, (column.label for column in table.columns))
    columns = [_column(file, table, position, name) for position, name in enumerate(names)]
    sample_size = min(SAMPLE_ROWS, SAMPLE_CELLS // len(columns))
    _try_every_reading(file, f"(FROM {table.source} LIMIT {sample_size})", columns)
    _choose(file, table, columns)
    if trust_sample and all(map(_sample_suffices, columns)):
        rows, empty_rows = None, 0
        source = _guarded(file, table, columns)
    else:
        rows, empty_rows, total = _narrow_by_every_row(file, table, columns)
        if total:
            place = _located(table, 0, total)
            notes.append(place + " may mark a row of totals. It is loaded like any other row.")
        _choose(file, table, columns)
        columns = [column for column in columns if column.is_named or column.has_values] or columns
        typed = _with_values(file, table, columns, "trim({})")
        source = f"{typed} WHERE {_has_a_value(table)}"
    doubtful = [c for c in columns if not c.reading and (c.likeliest or _conventions(c))]
    for column in doubtful[:MAX_EXAMPLES]:
        column.example = _example(file, table, column)
    fields = [_field(file, table, column) for column in columns]
    notes = [*table.notes, *notes]
    return Extract(file.connection, source, fields, rows, empty_rows, table.sheet, notes)


def _column(file: OpenFile, table: TextTable, position: int, name: str) -> Column:
    options, written = file.options, table.columns[position]
    excluded: set[str] = set()
    if options.decimal and _offers_comma(written.readings):
        excluded |= _DECIMAL_MARKS - {options.decimal}
    if options.date_order:
        excluded |= _DATE_ORDERS - {options.date_order}
    stays_text = options.keeps_as_text(name)
    candidates = [] if stays_text else [r for r in written.readings if r.convention not in excluded]
    text = _trimmed(_unless_null(file, f"c{position}"))
    return Column(position, name, bool(written.label.strip()), text, candidates)


def _offers_comma(readings: Sequence[Reading]) -> bool:
    return any(reading.convention == "," for reading in readings)


def _trimmed(text: str) -> str:
    return f"nullif(trim({text}), '')"


def _unless_null(file: OpenFile, text: str, value: str | None = None) -> str:
    """The text, or a value made from it, unless the user says that it stands for NULL."""
    if not file.options.nulls:
        return value or text
    markers = ", ".join(map(literal, file.options.nulls))
    return f"(CASE WHEN trim({text}) NOT IN ({markers}) THEN {value or text} END)"


def _try_every_reading(file: OpenFile, rows: str, columns: Sequence[Column]) -> None:
    """Keep the readings that fit these rows. The query does not grow with the table's width."""
    readings = list(dict.fromkeys(r for column in columns for r in column.candidates))
    fitting = "".join(f", count_if({reading.test('text')})" for reading in readings)
    cells = ", ".join(column.raw for column in columns)
    profile = file.probe.execute(f"""
        SELECT position, count(*), bool_or(raw <> text) {fitting}
        FROM (
            SELECT unnest(range({len(columns)})) AS position, unnest([{cells}]) AS raw,
                   {_trimmed(_unless_null(file, "raw"))} AS text
            FROM {rows}
        )
        WHERE text IS NOT NULL GROUP BY position
    """).fetchall()
    for position, values, is_padded, *counts in profile:
        column, fits = columns[position], dict(zip(readings, counts, strict=True))
        column.has_values, column.is_padded = True, is_padded
        best = max(column.candidates, key=fits.__getitem__, default=None)
        column.likeliest = best if best and fits[best] * 3 >= values else None
        column.candidates = [reading for reading in column.candidates if fits[reading] == values]


def _narrow_by_every_row(
    file: OpenFile, table: TextTable, columns: Sequence[Column]
) -> tuple[int, int, str | None]:
    """Check the sample's types against every row, and infer again for each column that fails.

    Returns the number of rows with a value, the number without, and the label of a row of totals.
    """
    # No FILTER clauses: DuckDB's memory grows with the square of their number.
    measures = [
        "count(*)",
        f"count(CASE WHEN {_has_a_value(table)} THEN 1 END)",
        f"any_value(CASE WHEN {_IS_TOTAL} THEN c0 END)",
        # DuckDB hashes every CASE alike. The test of the raw value gives each aggregate its own
        # hash, without which planning compares every pair of them.
        *(f"bool_or({c.raw} NOTNULL AND {_surprises(file, c)})" for c in columns),
    ]
    query = f"SELECT {', '.join(measures)} FROM {table.source}"
    rows, full, total, *surprises = file.probe.execute(query).fetchall()[0]
    misled = [column for column, surprise in zip(columns, surprises, strict=True) if surprise]
    if misled:
        _try_every_reading(file, table.source, misled)
    for column in misled:
        if not column.has_values:  # it has only spaces
            column.has_values, column.candidates = True, []
    return full, rows - full, total


def _surprises(file: OpenFile, column: Column) -> str:
    """SQL that is true of a value that could change the column's inferred type."""
    if not column.has_values:
        return f"{_unless_null(file, column.raw)} NOTNULL"
    if not column.candidates:
        return "false"
    best_by_convention = {reading.convention: reading for reading in reversed(column.candidates)}
    leaders = best_by_convention.values() if _conventions(column) else column.candidates[:1]
    fits = " AND ".join(reading.test(column.text) for reading in leaders)
    return f"{column.text} NOTNULL AND NOT ({fits})"


def _has_a_value(table: TextTable) -> str:
    if table.keeps_empty_rows:
        return "true"
    return f"coalesce({', '.join(f'c{n}' for n in range(len(table.columns)))}) IS NOT NULL"


def _conventions(column: Column) -> set[str | None]:
    """What the column's values assume: nothing, one convention, or either of two."""
    if not column.has_values or not column.candidates or not column.candidates[0].convention:
        return set()
    return {reading.convention for reading in column.candidates}


def _choose(file: OpenFile, table: TextTable, columns: Sequence[Column]) -> None:
    """Take each column's best reading. Where two disagree, the file's other columns may decide."""
    shown = {next(iter(found)) for found in map(_conventions, columns) if len(found) == 1}
    for column in columns:
        conventions, candidates = _conventions(column), column.candidates
        if len(conventions) > 1:
            settled = conventions & shown
            if not settled and candidates[0] == DECIMAL_POINT:
                settled = {table.usual_decimal}
            candidates = [r for r in candidates if {r.convention} == settled]
        is_typed = column.has_values or table.has_schema
        column.reading = candidates[0] if candidates and is_typed else None


def _sample_suffices(column: Column) -> bool:
    """Whether no later row can change the choice without failing its guard."""
    if not column.has_values:
        return False
    if column.reading is None:
        return not column.candidates
    return not column.is_padded and (
        len(_conventions(column)) < 2 or column.reading == DECIMAL_POINT
    )


def _with_values(file: OpenFile, table: TextTable, columns: Sequence[Column], text: str) -> str:
    """The table, with each typed column's value beside its text. `text` is a template."""
    values = "".join(
        f", {_unless_null(file, c.raw, c.reading.convert(text.format(c.raw)))} AS {c.typed}"
        for c in columns
        if c.reading
    )
    return f"(SELECT *{values} FROM {table.source})"


def _guarded(file: OpenFile, table: TextTable, columns: Sequence[Column]) -> str:
    """Convert in one scan, which fails at the first row that does not fit the sample's types."""
    guards = [c.reading.guard(_unless_null(file, c.raw), c.typed) for c in columns if c.reading]
    if not columns[0].reading:
        guards.append(f"({_IS_TOTAL}) IS NOT TRUE")
    foreseen = " AND ".join([_has_a_value(table), *guards])
    return (
        f"{_with_values(file, table, columns, '{}')} "
        f"WHERE CASE WHEN {foreseen} THEN true ELSE error('A row is unlike the sample.') END"
    )


def _field(file: OpenFile, table: TextTable, column: Column) -> Field:
    """The column, with what the user should know if its type is not what they would assume."""
    text, reading, title = _unless_null(file, column.raw), column.reading, f"Column {column.name!r}"
    if reading:
        note = reading.note and f"{title} was read as {reading.type}, with {reading.note}."
        return Field(column.name, reading.type, column.typed, text, note=note)
    as_text = Field(column.name, "VARCHAR", text, text, is_empty=not column.has_values)
    as_text = replace(as_text, respelled=_respelled(file, table, column))
    if conventions := _conventions(column):
        flags = (
            "--decimal '.' or ','" if conventions <= _DECIMAL_MARKS else "--date-order dmy or mdy"
        )
        ambiguity = column.example + f" can be read in two ways. Settle it with {flags}."
        return replace(as_text, ambiguity=ambiguity, note=f"{title} stays text: " + ambiguity)
    if likeliest := column.likeliest:
        loss = column.example + f" cannot be read as {likeliest.type} without changing it."
        return replace(as_text, note=f"{title} stays text: " + loss)
    return as_text


def _respelled(file: OpenFile, table: TextTable, column: Column) -> str | None:
    """One bad value keeps a column text, in which 1.000 must still mean what the user said."""
    stated = {file.options.decimal, file.options.date_order} - {None}
    branches = [
        f"WHEN {reading.test(column.text)} THEN {reading.convert(column.text)}::VARCHAR"
        for reading in table.columns[column.position].readings
        if reading.convention in stated
    ]
    otherwise = _unless_null(file, column.raw)
    return f"CASE {' '.join(branches)} ELSE {otherwise} END" if branches else None


def _example(file: OpenFile, table: TextTable, column: Column) -> str:
    """The column's first value that is ambiguous, or does not fit its likeliest reading."""
    reading = INTEGER if _conventions(column) else column.likeliest or INTEGER
    (value,) = file.probe.execute(
        f"SELECT {column.raw} FROM {table.source} "
        f"WHERE {column.text} IS NOT NULL AND NOT {reading.test(column.text)} LIMIT 1"
    ).fetchall()[0]
    return _located(table, column.position, value)


def _located(table: TextTable, position: int, value: str) -> str:
    line = table.line_of(position, value)
    return excerpt(value) + (f" on line {line}" if line else "")
