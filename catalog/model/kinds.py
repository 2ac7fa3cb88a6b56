"""Kinds of node, edge and source."""

from enum import StrEnum


class NodeKind(StrEnum):
    """What a node is. The value is its Neo4j label; lower-cased, it starts the node's id."""

    SOURCE = "Source"
    DATASET = "Dataset"
    CONSUMER = "Consumer"
    ANALYSIS = "Analysis"
    INSIGHT = "Insight"
    PAGE = "Page"
    USER = "User"
    GROUP = "Group"
    DOMAIN = "Domain"
    SYSTEM = "System"
    JOB = "Job"
    COLUMN = "Column"
    CONTRACT = "Contract"
    RUN = "Run"

    def __init__(self, label: str) -> None:
        self.prefix = f"{label.lower()}:"


class EdgeKind(StrEnum):
    """What an edge says. Flow edges point the way that data flows."""

    FEEDS = "FEEDS"  # Source or Dataset → Source or Dataset
    PRECEDES = "PRECEDES"  # Dataset → Dataset that is only scheduled after it
    SERVES = "SERVES"  # Dataset or Consumer → Consumer
    ANALYZED_IN = "ANALYZED_IN"  # Dataset → Analysis
    PRODUCED = "PRODUCED"  # Analysis → Insight
    SUPPORTS = "SUPPORTS"  # Insight → Insight or Page; Page → Analysis
    DERIVES = "DERIVES"  # Column → Column
    USED_BY = "USED_BY"  # Column → Consumer or Analysis

    GOVERNS = "GOVERNS"  # Contract → Dataset
    HAS_COLUMN = "HAS_COLUMN"  # Dataset or Source → Column
    PART_OF = "PART_OF"  # file or quarantine → Dataset; Dataset or Source → System → Domain
    OWNED_BY = "OWNED_BY"  # anything → User or Group
    CREATED_BY = "CREATED_BY"  # anything → User
    VERIFIED_BY = "VERIFIED_BY"  # Insight or Page → User
    MEMBER_OF = "MEMBER_OF"  # User → Group
    WROTE = "WROTE"  # Run or Job → Dataset
    REFERENCES = "REFERENCES"  # Dataset → Dataset, by a foreign key

    DENIED = "DENIED"  # holds the evidence of edges that a correction denies; never walked


COLUMN_FLOW = frozenset({EdgeKind.DERIVES, EdgeKind.USED_BY})
DATA_FLOW = COLUMN_FLOW | {
    EdgeKind.FEEDS,
    EdgeKind.SERVES,
    EdgeKind.ANALYZED_IN,
    EdgeKind.PRODUCED,
    EdgeKind.SUPPORTS,
}
FLOW = DATA_FLOW | {EdgeKind.PRECEDES}
TABLE_FLOW = FLOW - COLUMN_FLOW
TABLE_DATA_FLOW = DATA_FLOW - COLUMN_FLOW


class Direction(StrEnum):
    """Along the edges, or against them."""

    DOWNSTREAM = "downstream"
    UPSTREAM = "upstream"

    @property
    def opposite(self) -> "Direction":
        return Direction.UPSTREAM if self is Direction.DOWNSTREAM else Direction.DOWNSTREAM


class SourceKind(StrEnum):
    """The names of the built-in kinds of source. A kind is plain text, so plugins add others."""

    MESH = "mesh"
    DBT = "dbt"
    OPENLINEAGE = "openlineage"
    APP = "app"
    LEDGER = "ledger"
    SQL = "sql"


BY_HAND = "(corrections)"  # the name and kind of the source to which `edit` and its like write


class Precedence(StrEnum):
    """Which source wins where several disagree, the most authoritative first.

    Only the names are stored, so a new one can go anywhere in the order.
    """

    CORRECTION = "correction"  # a steward's word
    CONTRACT = "contract"  # what a team has promised
    TRANSFORMATION = "transformation"  # the code that builds a table
    DATABASE = "database"  # what a server says of its own tables
    SCRIPT = "script"  # SQL that may or may not have been run
    RUNTIME = "runtime"  # what a job reports as it runs
    QUERY_LOG = "query_log"  # what a server has been seen to run
    APPLICATION = "application"  # what a tool that reads data says of it
    LEDGER = "ledger"  # our own record of loads
    PLACEHOLDER = "placeholder"  # no source's: a node that is referred to, and not declared

    def __init__(self, _: str) -> None:
        self.rank = len(type(self).__members__)  # the lower wins; never stored

    @classmethod
    def of_kind(cls, kind: str) -> "Precedence":
        """A built-in kind's precedence. Any other kind is an application unless it says more."""
        return _PRECEDENCE.get(kind, cls.APPLICATION)


_PRECEDENCE: dict[str, Precedence] = {
    SourceKind.MESH: Precedence.CONTRACT,
    SourceKind.DBT: Precedence.TRANSFORMATION,
    SourceKind.OPENLINEAGE: Precedence.RUNTIME,
    SourceKind.LEDGER: Precedence.LEDGER,
    SourceKind.SQL: Precedence.SCRIPT,
}
