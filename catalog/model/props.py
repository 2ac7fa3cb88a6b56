"""The properties that a node can have, each declared once.

Merging, conflicts, search, history and the GraphQL fields all follow from `Props`. A source leaves
out whatever it does not know.
"""

from collections.abc import Sequence
from enum import Enum, auto
from typing import Annotated, Any, NamedTuple, NotRequired, TypedDict, cast

from catalog.model import merging


class Effect(Enum):
    """What a change to a property means in history."""

    DESCRIPTION = auto()
    DATA = auto()  # the table's rows or values may differ
    BOOKKEEPING = auto()  # it follows from another change, and is shown only if it is the only one
    LOCATION = auto()  # the declaration has moved, and says the same


class Property(NamedTuple):
    description: str
    merge: merging.MergeRule = merging.first
    searched: bool = False
    effect: Effect = Effect.DESCRIPTION

    @property
    def can_conflict(self) -> bool:
        """Whether it is a finding when sources of equal precedence give different values."""
        return self.merge in _ONE_WINS and self.effect is not Effect.LOCATION


_ONE_WINS = (merging.first, merging.first_unless_recreated, merging.least_certain_logic)


class Version(TypedDict):
    """One state of a table's content."""

    id: str  # opaque: compared for equality only
    at: str  # when the content changed
    run: NotRequired[str]  # the id of the Run node that changed it
    replaces: NotRequired[bool]  # there was an earlier version, of which no run is recorded
    built_by: NotRequired[list[str]]  # `Fingerprints.build` of each contract that made some rows


class AsOf(TypedDict):
    """What a run elsewhere read of a table. It need not know our versions."""

    at: str  # when the run started
    id: NotRequired[str]  # the version, if the run named one


InputVersion = str | AsOf  # text is the `id` of a Version


class RowFilter(TypedDict):
    """A step or a rule that can remove rows."""

    name: str  # as a run counts it
    kind: str
    expression: str
    file: str
    line: int | None


class Fingerprints(TypedDict):
    """Hashes of logic, which layout, comments and the case of keywords do not change."""

    whole: str  # of all the SQL and steps: while it stays, so does the logic
    rows: NotRequired[str]  # of all that decides which rows there are
    columns: NotRequired[dict[str, str]]  # by folded name; empty for a copy of its namesake
    build: NotRequired[str]  # of a contract: its types, masks and inputs too


class Logic(TypedDict, total=False):
    """How a table is built, beyond what its edges say."""

    filters: list[RowFilter]
    formulas: dict[str, str]  # of the columns that have no input column
    opaque: str  # why its column lineage is incomplete
    keeps_undeclared: bool  # it may have more columns than the catalog knows
    all_text: bool  # every column is stored as text, whatever its declared type
    definitions: dict[str, list[str]]  # by column: `name = formula`, for what its formula names
    fingerprints: Fingerprints


class DataTest(TypedDict):
    """A test of a table's content, with its last known result."""

    name: str
    column: NotRequired[str]
    status: NotRequired[str]  # passed, warned, failed, or error if it could not be run
    since: NotRequired[str]  # when it was first seen with this result
    failures: NotRequired[int]  # rows


class Freshness(TypedDict):
    """A measurement of a table that is loaded by no run on record."""

    loaded_at: NotRequired[str]  # of its newest row; absent if the check failed
    checked_at: str


class Props(TypedDict, total=False):
    """Times are text as `catalog.model.time.stamp` writes it."""

    # Any node
    title: Annotated[str, Property("Its title.", searched=True)]
    description: Annotated[str, Property("What its source says that it is.", searched=True)]
    type: Annotated[
        str,
        Property(
            "Its data type, or what sort of table, origin or consumer it is.", effect=Effect.DATA
        ),
    ]
    domain: Annotated[str, Property("Its mesh domain, in lower case.")]
    system: Annotated[str, Property("Its mesh system, in lower case.")]
    layer: Annotated[str, Property("Its layer, such as `silver`.")]
    tags: Annotated[
        list[str], Property("The tags that any source gives it.", merging.union, searched=True)
    ]
    file: Annotated[
        str,
        Property(
            "The file that declares it, from the folder that was synced.", effect=Effect.LOCATION
        ),
    ]
    line: Annotated[int, Property("The line of that file.", effect=Effect.LOCATION)]
    url: Annotated[str, Property("Where it is, without credentials.")]
    status: Annotated[
        str, Property("Its state, or how a run ended.", merging.first_unless_recreated)
    ]
    created_at: Annotated[str, Property("When it was made or started, in ISO 8601 and UTC.")]
    updated_at: Annotated[
        str,
        Property("When it last changed or ended, in ISO 8601 and UTC.", effect=Effect.BOOKKEEPING),
    ]
    deprecation_date: Annotated[str, Property("The day from which it should not be used.")]
    replacement: Annotated[str, Property("What to use in its place, if it is deprecated.")]
    details: Annotated[
        dict[str, Any], Property("Whatever else its sources say of it.", merging.key_by_key)
    ]

    # Dataset, Contract, System and Domain
    entity: Annotated[str, Property("Its name in its system's registry.", searched=True)]
    contract_version: Annotated[str, Property("The contract's own version.")]
    enabled: Annotated[bool, Property("Its system runs the contract.", effect=Effect.DATA)]
    registered: Annotated[bool, Property("Its system lists the contract.")]
    addresses: Annotated[list[str], Property("Its physical names.", merging.union, searched=True)]
    compliance: Annotated[
        dict[str, Any], Property("Its compliance settings, after inheritance.", searched=True)
    ]
    retention: Annotated[
        dict[str, Any], Property("Its retention settings, after inheritance.", searched=True)
    ]
    slo: Annotated[
        dict[str, dict[str, Any]], Property("The service levels that apply, after inheritance.")
    ]
    logic: Annotated[
        Logic,
        Property(
            "The rules that remove its rows, and what is unknown of how it is built.",
            merging.least_certain_logic,
            effect=Effect.DATA,
        ),
    ]
    # `logic` tells whether an edit of this text changes anything.
    sql: Annotated[str, Property("Its SQL as written, without secrets.", effect=Effect.LOCATION)]
    tests: Annotated[
        list[DataTest], Property("Its data tests, with their last results.", merging.concatenated)
    ]
    freshness: Annotated[
        Freshness,
        Property("When it was loaded, by the last check of that.", effect=Effect.BOOKKEEPING),
    ]
    version: Annotated[
        Version,
        Property(
            "Its content's version: `id`, `at`, and the `run`.",
            merging.latest_write,
            effect=Effect.BOOKKEEPING,
        ),
    ]
    input_versions: Annotated[
        dict[str, InputVersion],
        Property(
            "What its last good run read of each table, by id.",
            merging.latest_write,
            effect=Effect.BOOKKEEPING,
        ),
    ]

    # Column, and `pii` on a Dataset that is flagged as a whole
    dataset: Annotated[str, Property("The id of the Dataset, Source or Consumer that has it.")]
    position: Annotated[
        int, Property("Its place among the table's columns, from 0.", effect=Effect.BOOKKEEPING)
    ]
    formula: Annotated[str, Property("A field's formula in its BI tool.", effect=Effect.DATA)]
    required: Annotated[bool, Property("It may not be null.", effect=Effect.DATA)]
    primary_key: Annotated[bool, Property("It is part of the primary key.", effect=Effect.DATA)]
    pii: Annotated[
        bool,
        Property(
            "A source or a steward flags it as personal or sensitive.",
            merging.any_true,
            searched=True,
        ),
    ]
    classification: Annotated[str, Property("Its declared classification.", searched=True)]
    masking: Annotated[
        str,
        Property(
            "How it is masked; the weakest that a source claims.",
            merging.weakest_mask,
            effect=Effect.DATA,
        ),
    ]

    # Source
    path: Annotated[str, Property("Where it lies.")]
    format: Annotated[str, Property("Its file format.")]
    sha256: Annotated[str, Property("The hash of a file's bytes.")]
    size_bytes: Annotated[int, Property("A file's size.")]
    verification: Annotated[dict[str, Any], Property("The `status` and time of its last check.")]
    flattening_log: Annotated[
        list[dict[str, Any]],
        Property("Which path of an API's replies became which table and column."),
    ]
    schema_evolution: Annotated[dict[str, Any], Property("A connector's schema rules.")]

    # Consumer
    platform: Annotated[str, Property("The product that it lives in.")]
    traced: Annotated[
        bool,
        Property("Its BI tool's own definition says what it reads.", effect=Effect.BOOKKEEPING),
    ]
    refresh: Annotated[str, Property("How often it refreshes, as declared.")]
    sla: Annotated[str, Property("What it promises, as declared.")]
    columns_used: Annotated[
        list[str], Property("The columns that it declares it reads, or is read for.", merging.union)
    ]

    # Insight
    content: Annotated[str, Property("Its whole text.", searched=True)]
    verified: Annotated[bool, Property("Someone verified it.")]
    published: Annotated[bool, Property("It is published.")]
    decision: Annotated[bool, Property("Inferred: it has a parent insight and no child.")]

    # User and Group
    email: Annotated[str, Property("Its email address.")]
    channels: Annotated[list[str], Property("Its chat channels, such as `#data`.", merging.union)]
    role: Annotated[str, Property("Their role in the application, such as `Steward`.")]


PROPERTIES: dict[str, Property] = {
    name: annotation.__metadata__[0] for name, annotation in Props.__annotations__.items()
}


def merged_props(claims: Sequence[merging.Claim]) -> Props:
    """One node's properties from all its claims, the most authoritative first."""
    names = dict.fromkeys(name for claim in claims for name in claim.props)
    merged = ((name, PROPERTIES[name].merge(name, claims)) for name in names)
    return cast(Props, {name: value for name, value in merged if value is not None})
