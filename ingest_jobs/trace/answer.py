"""What a trace says, and how sure it is."""

from collections.abc import Iterable
from enum import StrEnum

from msgspec import Struct


class Certainty(StrEnum):
    """How sure a trace is, from the strongest to the weakest."""

    EXACT = "exact"  # the rows came from these origins
    AGGREGATED = "aggregated"  # these origins had rows in the groups that were summed up
    SUPERSET = "superset"  # the rows came from some of these origins
    UNKNOWN = "unknown"  # some rows came from an origin that was not recorded

    @classmethod
    def weakest(cls, among: Iterable["Certainty"]) -> "Certainty":
        return max(among, key=list(cls).index, default=cls.EXACT)


class TraceStep(Struct, frozen=True):
    """A run on the way. `rows` of its table were followed: None if only the ledger could be."""

    depth: int
    table: str
    run_id: str
    kind: str
    finished_at: str
    by: str
    rows: int | None


class Origin(Struct, frozen=True):
    """A file or an endpoint, and the run that loaded it into `table`."""

    node: str
    type: str  # `file`, or the endpoint's type
    name: str
    source: str  # the path that the file was read from, or the endpoint's URL
    sha256: str | None
    staged: str | None
    table: str
    run_id: str
    certainty: Certainty
    parts: tuple[str, ...] = ()  # the pages, sheets or zip members that the rows name
    joined: bool = False  # reached only through a link


class Trace(Struct, frozen=True):
    """The origins of some rows. `notes` give the reason for every certainty short of exact."""

    table: str
    where: str | None
    rows: int
    certainty: Certainty
    origins: list[Origin]
    steps: list[TraceStep]
    notes: list[str]
