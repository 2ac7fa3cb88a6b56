"""The properties that a node can have. A source leaves out whatever it does not know."""

from typing import Any, NotRequired, TypedDict


class Version(TypedDict):
    """One state of a table's content."""

    id: str  # opaque: compared for equality only
    at: str  # when the content changed
    run: NotRequired[str]  # the id of the Run node that changed it
    replaces: NotRequired[bool]  # there was an earlier version, of which no run is recorded


class RowFilter(TypedDict):
    """A step or a rule that can remove rows."""

    name: str  # as a run counts it
    kind: str
    expression: str
    file: str
    line: int | None


class Logic(TypedDict, total=False):
    """How a table is built, beyond what its edges say."""

    filters: list[RowFilter]
    formulas: dict[str, str]  # of the columns that have no input column
    opaque: str  # why its column lineage is incomplete
    keeps_undeclared: bool  # it may have more columns than the catalog knows
    all_text: bool  # every column is stored as text, whatever its declared type


class Props(TypedDict, total=False):
    """Times are text as `catalog.model.time.stamp` writes it."""

    # Any node
    title: str
    description: str
    type: str  # a Source's or Consumer's type, a Column's data type, a Dataset's resource type
    domain: str  # folded, as are `system` and `layer`, so that filters match
    system: str
    layer: str
    tags: list[str]
    file: str
    line: int
    url: str
    status: str
    created_at: str
    updated_at: str
    details: dict[str, Any]  # shown to people, merged key by key

    # Dataset, Contract, System and Domain
    entity: str
    contract_version: str
    enabled: bool
    registered: bool
    addresses: list[str]  # physical names as written
    compliance: dict[str, Any]
    retention: dict[str, Any]
    slo: dict[str, Any]  # what applies to this table, after inheritance
    logic: Logic
    version: Version
    input_versions: dict[str, str]  # Dataset id → the version that the last good run read

    # Column, and `pii` on a Dataset that is flagged as a whole
    dataset: str  # the id of the Dataset or Source that has this column
    position: int
    required: bool
    primary_key: bool
    pii: bool
    classification: str
    masking: str

    # Source
    path: str
    format: str
    sha256: str
    size_bytes: int
    verification: dict[str, Any]  # {"status": "intact" | "altered" | "unavailable", "at": …}
    flattening_log: list[dict[str, Any]]  # [{"path", "table", "column", "type"}]
    schema_evolution: dict[str, Any]  # {"tables": mode, "columns": mode, "data_type": mode}

    # Consumer
    platform: str
    refresh: str
    sla: str
    columns_used: list[str]  # also on a Source

    # Insight
    content: str
    verified: bool
    published: bool
    decision: bool  # always inferred: it has a parent insight and no child insight

    # User and Group
    email: str
    role: str
