"""What the ledger records. These are stored as JSON: add fields with defaults, rename none."""

from typing import Any, Literal

from msgspec import Struct, field

from catalog.model import ids
from catalog.model.runs import Outcome
from ingest_jobs.sql import Table

# `merge` stands for any write that may change or remove some of the earlier rows, SCD2 included.
Mode = Literal["append", "overwrite", "merge"]
RowMapping = Literal["kept", "aggregated", "unknown"]

UPLOADS = "uploads/"  # how the paths of the app's own files start
PARQUET = "parquet"  # in the home folder, where the tables that Spark wrote are


class FileInput(Struct, frozen=True, omit_defaults=True, tag_field="input", tag="file"):
    """A file, known by its hash.

    Rows name it by `source`, alone or followed by `!` and a part of it (a zip member, a sheet).
    """

    sha256: str
    size_bytes: int
    name: str
    source: str
    staged: str | None  # its copy, relative to the home folder; None if a contract masks it
    format: str | None = None

    @property
    def node(self) -> str:
        return ids.file(self.sha256)


class EndpointInput(Struct, frozen=True, omit_defaults=True, tag_field="input", tag="endpoint"):
    """An API. `name` tells it from every other of its type, and is the same in every run."""

    type: str  # wfs, rest, sheet
    name: str
    url: str
    details: dict[str, Any] = {}

    @property
    def node(self) -> str:
        return ids.source(self.type, None, None, self.name)


class ConnectorInput(Struct, frozen=True, omit_defaults=True, tag_field="input", tag="connector"):
    """The pipeline that read the run's files, such as `spotify`."""

    name: str
    details: dict[str, Any] = {}

    @property
    def node(self) -> str:
        return ids.source("connector", None, None, self.name)


class TableInput(Struct, frozen=True, omit_defaults=True, tag_field="input", tag="table"):
    """A table of the warehouse as a run saw it, and how to find a written row's origins in it.

    `keys` maps columns of the written table to the columns of this one whose values they hold
    unchanged. With `rows="kept"`, each written row came from one row here with the same values;
    with `"aggregated"`, from several, and `keys` holds only what they were grouped by.
    """

    table: Table
    version: str | None = None  # None for a table that no run wrote
    sequence: int | None = None  # of the last entry that had written it
    role: Literal["source", "link"] = "source"
    rows: RowMapping = "unknown"
    keys: dict[str, str] = {}

    @property
    def node(self) -> str:
        return self.table.id


Input = FileInput | EndpointInput | ConnectorInput | TableInput


class Counts(Struct, frozen=True, omit_defaults=True):
    """Where a run's rows went: read + added = written + quarantined + filtered + deduplicated
    + aggregated."""

    read: int
    written: int
    quarantined: int = 0
    filtered: int = 0
    deduplicated: int = 0
    added: int = 0  # rows gained by a join, an explode or an unpivot
    aggregated: int = 0  # rows folded into others by a GROUP BY or a pivot
    by_rule: dict[str, int] = {}  # a row may break several rules, so these need not add up

    @property
    def unaccounted(self) -> int:
        removed = self.quarantined + self.filtered + self.deduplicated + self.aggregated
        return self.read + self.added - self.written - removed

    def __str__(self) -> str:
        """
        >>> print(Counts(read=1200, written=1198, quarantined=2))
        1,200 read = 1,198 written + 2 quarantined
        """
        ways_out = ("quarantined", "filtered", "deduplicated", "aggregated")
        gone = "".join(f" + {getattr(self, way):,} {way}" for way in ways_out if getattr(self, way))
        added = f" + {self.added:,} added" if self.added else ""
        return f"{self.read:,} read{added} = {self.written:,} written{gone}"


class StampColumns(Struct, frozen=True, omit_defaults=True):
    """Which provenance columns a run wrote."""

    names: dict[str, str] = {}  # "source", "run_id", "timestamp", … → the column
    preserved: dict[str, str] = {}  # a column kept by `preserve_upstream` → its earlier name
    run_id: str | None = None  # what the run id column holds: the run's id, or the pipeline's

    @property
    def all(self) -> list[str]:
        return [*self.preserved, *self.names.values()]


class SchemaChange(Struct, frozen=True, omit_defaults=True):
    change: Literal["table_created", "column_added", "column_removed", "type_changed"]
    column: str | None = None
    type: str | None = None
    was: str | None = None


class Entry(Struct, frozen=True, omit_defaults=True, kw_only=True):
    """What one run did to one table. A failed run has no counts, columns or version."""

    sequence: int = 0  # the order of commits in this warehouse
    run_id: str
    table: Table
    kind: str  # file, wfs, rest, sheet, export, contract, frame
    outcome: Outcome
    started_at: str
    finished_at: str
    by: str
    pipeline_run_id: str | None = None
    error: str | None = None
    inputs: tuple[Input, ...] = ()
    mode: Mode | None = None
    counts: Counts | None = None
    rows_in_table: int | None = None
    columns: dict[str, str] = {}
    stamp: StampColumns = field(default_factory=StampColumns)
    version: str | None = None  # the id of the run that last changed the content
    changed_at: str | None = None
    quarantine_of: Table | None = None
    flattening_log: list[dict[str, Any]] = []  # [{"path", "table", "column", "type"}]
    schema_evolution: dict[str, Any] = {}  # {"tables": mode, "columns": mode, "data_type": mode}
    schema_changes: tuple[SchemaChange, ...] = ()
    details: dict[str, Any] = {}  # shown in the catalog, with secrets hidden
    state: dict[str, Any] = {}  # for the next run, such as a watermark; never leaves the warehouse

    @property
    def changed(self) -> bool:
        """Whether this run changed the table's content."""
        return self.version == self.run_id

    @property
    def starts_afresh(self) -> bool:
        """Whether no row of an earlier run was left."""
        created = any(each.change == "table_created" for each in self.schema_changes)
        return created or self.mode == "overwrite"

    @property
    def wrote_rows(self) -> bool:
        return bool(self.counts and self.counts.written)

    @property
    def is_idle(self) -> bool:
        """Whether every row was left as it was, stamps included."""
        return not (self.changed or self.wrote_rows or self.starts_afresh)

    @property
    def files(self) -> list[FileInput]:
        return [each for each in self.inputs if isinstance(each, FileInput)]

    @property
    def masks_its_files(self) -> bool:
        """Whether its contract masks a field. Format 1 recorded only which columns were masked."""
        return bool(self.state.get("masks", self.state.get("masked")))

    def as_input(self) -> TableInput:
        """The table as this run left it."""
        return TableInput(self.table, self.version, self.sequence)


class Verification(Struct, frozen=True, omit_defaults=True):
    """The result of hashing a file again."""

    sha256: str
    status: Literal["intact", "altered", "unavailable"]
    at: str
    name: str
    path: str
    found: str | None = None  # the hash of an altered file
    reason: str | None = None  # why it is unavailable
    kept: bool = True  # otherwise there is no copy, and `path` is the original's
    again: str | None = None  # when it was last found; `at` is then when it first was

    @property
    def is_upload(self) -> bool:
        """Whether this is the app's copy rather than ours."""
        return self.path.startswith(UPLOADS)
