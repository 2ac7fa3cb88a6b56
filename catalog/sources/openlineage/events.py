"""The parts of an OpenLineage event that the catalog uses. All others are dropped on reading."""

from functools import lru_cache
from typing import Annotated

from msgspec import Meta, Struct, field

from catalog.model import ids, time
from catalog.sources.namespaces import without_login
from catalog.sql.relation import Derivation, Reveals

Name = Annotated[str, Meta(pattern=r"\S")]

EVENT_TYPES = ("START", "RUNNING", "COMPLETE", "ABORT", "FAIL", "OTHER")
MAX_NAME_BYTES = 900  # a column's id holds two such names

_table_key = lru_cache(maxsize=4096)(ids.external_dataset)  # An event asks for each many times.


def check_names(*names: str | None) -> None:
    """Raises ValueError for text that is too long to be a part of an id."""
    for name in filter(None, names):
        # Escaping and folding make at most nine bytes of a character.
        if len(name) * 9 > MAX_NAME_BYTES and len(ids.part(name).encode()) > MAX_NAME_BYTES:
            raise ValueError(f"the name {name[:80]!r}… is over the limit of {MAX_NAME_BYTES} bytes")


class Part(Struct, rename="camel", omit_defaults=True, kw_only=True):
    """The base of an event's parts. Most fields may be None, as clients omit them or send null."""


class Facet(Part, kw_only=True):
    deleted: bool | None = field(default=None, name="_deleted")


class Named(Part, kw_only=True):
    namespace: Name
    name: Name

    def __post_init__(self) -> None:
        self.namespace = without_login(self.namespace)


class SchemaField(Part):
    name: Name
    type: str | None = None
    description: str | None = None

    def __post_init__(self) -> None:
        check_names(self.name)


class Schema(Facet):
    fields: list[SchemaField] | None = None


class Transformation(Part):
    type: str | None = None
    subtype: str | None = None
    description: str | None = None
    masking: bool | None = None


class Upstream(Part):
    """A table, a column or a job that data comes from. SQL parsers may leave the table blank."""

    type: str | None = None
    namespace: str | None = None
    name: str | None = None
    field: str | None = None
    transformations: list[Transformation] | None = None

    def __post_init__(self) -> None:
        self.namespace = self.namespace and without_login(self.namespace)
        check_names(f"{self.namespace}{self.name}", self.field)

    @property
    def table(self) -> "Dataset | None":
        if self.type == "JOB" or not ((self.namespace or "").strip() and (self.name or "").strip()):
            return None
        return Dataset(namespace=str(self.namespace), name=str(self.name))


class FieldLineage(Part):
    inputs: list[Upstream] | None = None  # as the `lineage` facet calls them
    input_fields: list[Upstream] | None = None  # as `columnLineage` does
    transformation_description: str | None = None  # both from before `transformations`
    transformation_type: str | None = None


class ColumnLineage(Facet):
    fields: dict[str, FieldLineage] | None = None
    dataset: list[Upstream] | None = None

    def __post_init__(self) -> None:
        check_names(*self.fields or ())


class Lineage(Facet):
    """An empty list of `inputs` says that there are none."""

    inputs: list[Upstream] | None = None
    fields: dict[str, FieldLineage] | None = None

    def __post_init__(self) -> None:
        check_names(*self.fields or ())


class LineageEntry(Upstream):
    inputs: list[Upstream] | None = None
    fields: dict[str, FieldLineage] | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        check_names(*self.fields or ())


class JobLineage(Facet):
    entries: list[LineageEntry] | None = None


class Tag(Part):
    key: Name
    value: str | bool | int | None = None
    source: str | None = None
    field: str | None = None

    def __post_init__(self) -> None:
        check_names(self.field)


class Tags(Facet):
    tags: list[Tag] | None = None


class Owner(Part):
    name: str
    type: str | None = None

    def __post_init__(self) -> None:
        check_names(self.name)


class Ownership(Facet):
    owners: list[Owner] | None = None


class Documentation(Facet):
    description: str | None = None


class DatasetVersion(Facet):
    dataset_version: str | int | None = None
    changed_at: str | None = None  # ours: a run that changes nothing keeps the earlier time

    def __post_init__(self) -> None:
        self.changed_at = self.changed_at and _moment(self.changed_at)


class Symlinks(Facet):
    identifiers: list[Named] | None = None

    def __post_init__(self) -> None:
        check_names(*(each.namespace + each.name for each in self.identifiers or ()))


class Lifecycle(Facet):
    lifecycle_state_change: str | None = None
    previous_identifier: Named | None = None

    def __post_init__(self) -> None:
        if previous := self.previous_identifier:
            check_names(previous.namespace + previous.name)


class Statistics(Facet):
    row_count: int | None = None


class DatasetFacets(Part):
    schema: Schema | None = None
    column_lineage: ColumnLineage | None = None
    lineage: Lineage | None = None
    tags: Tags | None = None
    ownership: Ownership | None = None
    documentation: Documentation | None = None
    version: DatasetVersion | None = None
    symlinks: Symlinks | None = None
    lifecycle_state_change: Lifecycle | None = None
    output_statistics: Statistics | None = None  # older clients put it here


class OutputFacets(Part):
    output_statistics: Statistics | None = None


class Dataset(Named, kw_only=True):
    facets: DatasetFacets | None = None
    output_facets: OutputFacets | None = None

    @property
    def key(self) -> str:
        """The same for every spelling of its name."""
        return _table_key(self.namespace, self.name)

    @property
    def said(self) -> DatasetFacets:
        return self.facets or DatasetFacets()

    @property
    def columns(self) -> list[SchemaField]:
        return (self.said.schema and self.said.schema.fields) or []

    @property
    def addresses(self) -> list[Named]:
        """Its own name, and then its symlinks."""
        return [self, *((self.said.symlinks and self.said.symlinks.identifiers) or ())]

    @property
    def change(self) -> str | None:
        facet = self.said.lifecycle_state_change
        return facet.lifecycle_state_change if facet else None

    @property
    def renamed_from(self) -> "Dataset | None":
        facet = self.said.lifecycle_state_change
        if not (facet and facet.previous_identifier and self.change == "RENAME") or facet.deleted:
            return None
        old = facet.previous_identifier
        return Dataset(namespace=old.namespace, name=old.name)


class JobType(Facet):
    processing_type: str | None = None
    integration: str | None = None
    job_type: str | None = None


class Sql(Facet):
    query: str | None = None
    dialect: str | None = None


class CodeLocation(Facet):
    url: str | None = None


class JobFacets(Part):
    ownership: Ownership | None = None
    documentation: Documentation | None = None
    job_type: JobType | None = None
    source_code_location: CodeLocation | None = None
    tags: Tags | None = None
    lineage: JobLineage | None = None  # moved to the outputs on reading
    sql: Sql | None = None  # replaced by `Event.queries` on reading


class Job(Named, kw_only=True):
    facets: JobFacets | None = None


class ErrorMessage(Facet):
    message: str | None = None


class RunId(Part):
    run_id: str | None = None

    def __post_init__(self) -> None:
        check_names(self.run_id)


class Parent(Facet):
    run: RunId | None = None


class Warehouse(Facet):
    """Ours: which warehouse's ledger holds this run."""

    id: str | None = None


class RunFacets(Part):
    error_message: ErrorMessage | None = None
    parent: Parent | None = None
    tags: Tags | None = None
    warehouse: Warehouse | None = field(default=None, name="lineage_warehouse")


class EventRun(Part):
    run_id: Name
    facets: RunFacets | None = None


class ColumnUse(Part):
    """Ours: a column that is read, and how. A `candidate` counts if its table has that column."""

    table: str
    column: str
    derivation: Derivation = Derivation.COMPUTED
    reveals: Reveals = Reveals.VALUE
    candidate: bool = False
    expression: str | None = None
    doubt: str | None = None

    def __post_init__(self) -> None:
        check_names(self.table, self.column)


class Query(Part):
    """Ours: what one statement of the `sql` facet does. It holds names, and no other SQL."""

    target: str | None = None  # None for a SELECT
    tables: list[str] = []
    columns: dict[str, list[ColumnUse]] = {}
    conditions: list[ColumnUse] = []
    complete: bool = False  # it writes no column but those listed
    opaque: bool = False  # it may read more than is listed

    def __post_init__(self) -> None:
        check_names(self.target, *self.tables, *self.columns)


class Event(Part):
    """A run event has `run` and `job`, a job event only `job`, and a dataset event `dataset`."""

    event_time: str
    event_type: str | None = None
    run: EventRun | None = None
    job: Job | None = None
    dataset: Dataset | None = None
    inputs: list[Dataset] | None = None
    outputs: list[Dataset] | None = None
    producer: str | None = None
    queries: list[Query] = field(default=[], name="lineage_queries")
    dropped: list[str] = field(default=[], name="lineage_dropped")  # each unreadable part, and why

    def __post_init__(self) -> None:
        self.event_time = _moment(self.event_time)
        self.event_type = (self.event_type or "OTHER").upper()
        if self.event_type not in EVENT_TYPES:
            raise ValueError(f"eventType must be one of {', '.join(EVENT_TYPES)}")
        if self.job is None and (self.run or self.dataset is None):
            raise ValueError("it needs a `job`, or else a `dataset` and no `run`")

    @property
    def source(self) -> str:
        """The source that it belongs to. A table's own events are kept as those of a job are."""
        if self.job:
            return ids.job(self.job.namespace, self.job.name)
        assert self.dataset is not None
        return ids.job(self.dataset.namespace, self.dataset.name) + "#dataset"

    @property
    def job_facets(self) -> JobFacets:
        return (self.job and self.job.facets) or JobFacets()

    @property
    def run_facets(self) -> RunFacets:
        return (self.run and self.run.facets) or RunFacets()

    @property
    def integration(self) -> str:
        """Such as `spark`, or blank. Older producers tell it only by their URL."""
        job_type, url = self.job_facets.job_type, (self.producer or "").lower()
        declared = job_type.integration if job_type else None
        return (declared or next((e for e in ("spark", "airflow", "dbt") if e in url), "")).lower()


def _moment(text: str) -> str:
    try:
        return time.stamp(time.parse(text))
    except (ValueError, OverflowError):
        raise ValueError("a time must be in ISO 8601, as 2026-03-31T10:00:00Z is") from None
