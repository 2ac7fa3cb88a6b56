"""The parts of an OpenLineage event that the catalog uses. All others are dropped on reading."""

from typing import Annotated

from msgspec import Meta, Struct, field

from catalog.model import ids, time
from catalog.sources.namespaces import without_login

Name = Annotated[str, Meta(pattern=r"\S")]

EVENT_TYPES = ("START", "RUNNING", "COMPLETE", "ABORT", "FAIL", "OTHER")


class Part(Struct, rename="camel", omit_defaults=True, kw_only=True):
    """Clients differ on whether they leave a field out or send null, so most may be None."""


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


class Schema(Facet):
    fields: list[SchemaField] | None = None


class Transformation(Part):
    type: str | None = None
    subtype: str | None = None
    description: str | None = None
    masking: bool | None = None


class InputField(Named, kw_only=True):
    field: Name
    transformations: list[Transformation] | None = None


class FieldLineage(Part):
    input_fields: list[InputField] | None = None
    transformation_description: str | None = None  # both from before `transformations`
    transformation_type: str | None = None


class ColumnLineage(Facet):
    fields: dict[str, FieldLineage] | None = None
    dataset: list[InputField] | None = None


class Owner(Part):
    name: str
    type: str | None = None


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


class Lifecycle(Facet):
    lifecycle_state_change: str | None = None


class Statistics(Facet):
    row_count: int | None = None


class DatasetFacets(Part):
    schema: Schema | None = None
    column_lineage: ColumnLineage | None = None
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


class JobType(Facet):
    processing_type: str | None = None
    integration: str | None = None


class CodeLocation(Facet):
    url: str | None = None


class JobFacets(Part):
    ownership: Ownership | None = None
    documentation: Documentation | None = None
    job_type: JobType | None = None
    source_code_location: CodeLocation | None = None


class Job(Named, kw_only=True):
    facets: JobFacets | None = None


class ErrorMessage(Facet):
    message: str | None = None


class RunId(Part):
    run_id: str | None = None


class Parent(Facet):
    run: RunId | None = None


class Warehouse(Facet):
    """Ours: which warehouse's ledger holds this run."""

    id: str | None = None


class RunFacets(Part):
    error_message: ErrorMessage | None = None
    parent: Parent | None = None
    warehouse: Warehouse | None = field(default=None, name="lineage_warehouse")


class Run(Part):
    run_id: Name
    facets: RunFacets | None = None


class Event(Part):
    """A run event has `run` and `job`, a job event only `job`, and a dataset event `dataset`."""

    event_time: str
    event_type: str | None = None
    run: Run | None = None
    job: Job | None = None
    dataset: Dataset | None = None
    inputs: list[Dataset] | None = None
    outputs: list[Dataset] | None = None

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


def _moment(text: str) -> str:
    try:
        return time.stamp(time.parse(text))
    except (ValueError, OverflowError):
        raise ValueError("a time must be in ISO 8601, as 2026-03-31T10:00:00Z is") from None
