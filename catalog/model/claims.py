"""What a source says, with its references still as written.

The graph is a pure function of all sources' claims. A source groups them into units (one
contract, one table row), and a sync links again only the units that changed or that refer to
something that changed.

A large sync holds millions of claims. They form no cycles, so `gc=False` spares the collector.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, cast

from msgspec import Struct, field
from msgspec.structs import replace

from catalog.model.address import Address
from catalog.model.coverage import ColumnCoverage
from catalog.model.findings import Finding
from catalog.model.kinds import EdgeKind, Precedence
from catalog.model.props import Props
from catalog.model.runs import Run
from catalog.model.usage import Usage

EVERY_SLOT = "*"  # of a correction's owner, who takes the place of all others


class Evidence(Struct, frozen=True, omit_defaults=True, gc=False):
    """Who said that an edge exists, and where."""

    field: Annotated[str, "What declares it, such as `links[0].path`."]
    file: Annotated[str | None, "The file, from the folder that was synced."] = None
    line: Annotated[int | None, "The line of that file."] = None
    row: Annotated[str | None, "The key of the table row, or the id of the run."] = None
    inferred: Annotated[bool, "It was deduced, not declared."] = False
    note: Annotated[str | None, "What else is to be said of it."] = None
    role: Annotated[str | None, "An owner's or a member's role."] = None
    slot: str | None = None  # the `ownership` key; the nearest level that fills a slot wins
    expression: Annotated[str | None, "What makes the column, such as `SUM(fare)`."] = None
    derivation: Annotated[str | None, "copied, computed, aggregated, filters, joins, groups"] = None
    details: dict[str, Any] = {}
    source: Annotated[str | None, "The name of the source, which the sync fills in."] = None
    denies: Annotated[bool, "It is a correction's word that there is no such edge."] = False
    kind: Annotated[EdgeKind | None, "On DENIED, set by the sync: the hidden edge's kind."] = None
    coverage: ColumnCoverage | None = None  # on FEEDS, SERVES and ANALYZED_IN
    count: int = 1  # how many of the source's units say just this, which the sync fills in
    by: Annotated[str | None, "Of a correction: who made it. `note` is why, `row` its id."] = None
    at: Annotated[str | None, "Of a correction or a rename: when, in ISO 8601 and UTC."] = None

    @property
    def recency(self) -> tuple[bool, str, int]:
        """Of two corrections, the greater counts: one that names its node, then the later."""
        return "pattern" not in self.details, self.at or "", self.line or 0

    @property
    def owning(self) -> "Evidence":
        """A correction's evidence, for an owner that it sets."""
        return replace(self, role="owner", slot=EVERY_SLOT)

    @property
    def doubt(self) -> str | None:
        """On DERIVES and USED_BY: why the input only possibly bears on the output."""
        return self.details.get("unseen") or self.details.get("doubt")  # Linking keeps "unseen".

    @property
    def reveals(self) -> str:
        """On DERIVES and USED_BY: `value`, `test`, `hash` or `nothing`."""
        return str(self.details.get("reveals", "value"))

    @property
    def rows_only(self) -> bool:
        """On DERIVES from a whole table: only which rows it has matters, as to a count."""
        return "rows" in self.details

    @property
    def cast(self) -> str | None:
        """On DERIVES: the input filters rows only if it may not convert to this type."""
        return self.details.get("cast")


class NodeClaim(Struct, frozen=True, omit_defaults=True, gc=False):
    """That a node exists, and what this source knows of it.

    `aliases` are other ids by which references may find the node. If a node of a more
    authoritative source answers to one of the ids in `same_as`, then this claim, and all that
    its unit says of the node and its columns, is about that node. Claims whose `addresses` match
    are about one node too, which has the id of the most authoritative of them.
    """

    id: str
    name: str | None = None
    props: Props = field(default_factory=Props)
    aliases: tuple[str, ...] = ()
    same_as: tuple[str, ...] = ()
    placeholder: bool = False
    addresses: tuple[Address, ...] = ()
    layout: "tuple[str | Star, ...]" = ()  # its columns in order, where a `*` gives some of them

    @classmethod
    def at(cls, address: Address, props: Props | None = None) -> "NodeClaim":
        """Declares the table at an address. Its columns and edges use this claim's `id`."""
        return cls(address.id, address.name, props or {}, addresses=(address,))


class Ref(Struct, frozen=True, omit_defaults=True, tag="table", gc=False):
    """A reference to a Dataset that any source may declare, now or later.

    The first id in `tries` to which any Dataset answers decides. With no answer, or several,
    `otherwise` stands in: a placeholder comes with a finding, and any other node is a proper
    reading of the reference (a consumer of type `table` that has no contract). A placeholder's id
    should be one of `tries`, so that it still finds the table after the reference resolves.
    """

    text: str
    tries: tuple[str, ...]
    otherwise: NodeClaim
    guesses: tuple[str, ...] = ()  # the `tries` that ignore part of the text: inferred matches
    addresses: tuple[Address, ...] = ()  # to look up if none of the `tries` is answered
    search_path: tuple[Address, ...] = ()  # before all else, the first of these that is declared

    @classmethod
    def to(cls, address: Address) -> "Ref":
        """Refers to the table at an address, which is a placeholder if no source declares it."""
        otherwise = NodeClaim(address.id, address.name, placeholder=True, addresses=(address,))
        return cls(".".join(address.names) or str(address), (address.id,), otherwise)


class ColumnRef(Struct, frozen=True, omit_defaults=True, tag="column", gc=False):
    """A reference to a column of a table whose columns another unit may declare.

    A column that the table does not declare becomes a placeholder, with a finding if the table
    declares others. An `optional` reference is a candidate (same-name pass-through, an
    unqualified name in a join): its edge is left out if the table declares only other columns,
    and marked as inferred if it declares none.
    """

    table: str | Ref
    column: str
    optional: bool = False
    position: int | None = None  # of an edge's end: it is the column there, whatever its name


class Star(Struct, frozen=True, omit_defaults=True):
    """The columns of a table, as any source may declare them."""

    address: Address
    without: tuple[str, ...] = ()
    search_path: tuple[Address, ...] = ()

    @property
    def table(self) -> Ref:
        return replace(Ref.to(self.address), search_path=self.search_path)


class Copy(Struct, frozen=True, omit_defaults=True):
    """On a FEEDS edge: a `*` copies each of the start's columns to the end's of the same name.

    With `position`, they go in order from there, among `listed` or else all the end's columns.
    """

    without: tuple[str, ...] = ()
    position: int | None = None
    listed: tuple[str, ...] = ()


class EdgeClaim(Struct, frozen=True, omit_defaults=True, gc=False):
    """An edge. An end given as a plain id is a placeholder until some unit claims that node.

    With `stand_in_only`, the edge describes a reference's `otherwise` node, and lapses when the
    reference resolves. A SERVES edge that resolves to end at a Dataset becomes FEEDS.

    An edge lapses too if its table declares the column in `unless`. A table's declared columns
    settle the evidence's doubt, where that is about `unless` or about an optional start.

    If its evidence `denies`, the edge is taken out of the graph, whoever else claims it. All its
    evidence is then on a DENIED edge between the same nodes. Only a correction may deny.
    """

    start: str | Ref | ColumnRef
    kind: EdgeKind
    end: str | Ref | ColumnRef
    evidence: Evidence
    stand_in_only: bool = False
    unless: ColumnRef | None = None
    star: Copy | None = None


class Override(Struct, frozen=True, omit_defaults=True):
    """A correction's values for a node's properties, in the place of the merged ones.

    It does not declare the node. `tags=[]` leaves no tag, and `pii=False` lifts the flag.
    """

    node: str | Ref | ColumnRef
    props: Props
    evidence: Evidence
    tags: dict[str, bool] = {}  # each is added or taken off, and the sources' others stay


class Rule(Struct, frozen=True, omit_defaults=True):
    """An override, with owners, of each declared node whose id a pattern matches."""

    pattern: str
    evidence: Evidence
    props: Props = {}
    tags: dict[str, bool] = {}
    owners: tuple[str, ...] = ()  # the ids of nodes that its unit claims


class Remark(Struct, frozen=True):
    """Properties of whichever node a reference finds. They rank last, and do not declare it."""

    node: Ref | ColumnRef
    props: Props
    evidence: Evidence


class Rename(Struct, frozen=True, omit_defaults=True):
    """That the table or column with the id `old` now has the id `new`.

    Its marks and runs move. For as long as this is claimed, its history follows, and the old id
    and the old `aliases` find the new node. What less authoritative sources say of the old table
    is about the new one; if an equal or higher one declares it, the old name is in use again.

    One whose evidence has a time, as an event's does, also takes in what its equals still say of
    the old name. It lapses when that name is used anew: see `catalog.sync.reuse`.
    """

    old: str
    new: str
    evidence: Evidence
    aliases: tuple[str, ...] = ()


class Correction(Struct, frozen=True, omit_defaults=True):
    """A steward's word, which counts above every source's."""

    id: Annotated[str, "Names it to `undo`."]
    action: Annotated[str, "Its kind, such as `edit` or `link`."]
    summary: Annotated[str, "What it does, in words."]
    by: Annotated[str, "Who made it."]
    reason: Annotated[str, "Why."]
    at: Annotated[str | None, "When, in ISO 8601 and UTC. A file need not say."] = None
    what: Annotated[dict[str, Any], "What it does, as a file of corrections has it."] = {}
    file: Annotated[str | None, "The file that has it; null if it was made by hand."] = None
    line: Annotated[int | None, "The line of that file."] = None
    source: Annotated[str | None, "The name of the source, which the sync fills in."] = None

    @property
    def evidence(self) -> Evidence:
        place = (self.file, self.line, self.id)
        return Evidence("correction", *place, note=self.reason, by=self.by, at=self.at)


class Unit(Struct, omit_defaults=True):
    """Claims that change together. Their order must depend on the input alone."""

    nodes: list[NodeClaim] = []
    edges: list[EdgeClaim] = []
    findings: list[Finding] = []
    overrides: list[Override] = []
    renames: list[Rename] = []
    remarks: list[Remark] = []
    rule: Rule | None = None
    correction: Correction | None = None  # that these claims follow from

    def tables(self) -> list[str | Ref]:
        """What its claims refer to, with each column's table in its place, and few repeats."""
        named = [end for edge in self.edges for end in (edge.start, edge.end)]
        named += (e.table for claim in self.nodes for e in claim.layout if isinstance(e, Star))
        named += (each.node for claims in (self.overrides, self.remarks) for each in claims)
        ends = [end.table if isinstance(end, ColumnRef) else end for end in named]
        return list({end if type(end) is str else id(end): end for end in ends}.values())


class DeferredUnit(Struct, frozen=True):
    """A unit that is slow to build. It is built only if `fingerprint` is new to the store."""

    fingerprint: str
    build: Callable[[], Unit]


@dataclass(frozen=True)
class Claims:
    """All that one source says now. It replaces all that the source said before.

    Args:
        kind: What the source reads: a `SourceKind`, or any name of your own.
        units: The claims, in groups that change together, each under a stable name.
        state: JSON values, stored with the claims and given to the reader at its next sync.
        precedence: Whose word counts where sources disagree. By default, that of the kind.
        usage: The statements that the source has seen run, counted.
    """

    kind: str
    units: Mapping[str, Unit | DeferredUnit]
    location: str | None = None  # where it was read from, without credentials
    environment: str | None = None
    git_commit: str | None = None
    runs: Sequence[Run] = ()  # added to each table's run history, which a sync never shortens
    state: Any = None
    precedence: Precedence = cast(Precedence, None)  # noqa: RUF009
    host: str | None = None  # of the addresses that name none
    usage: Usage | None = None
    notes: Sequence[str] = ()  # what an increment left out, for the sync's report
    # Of a job, which gives only its changed units: the names of those that they displace.
    replaces: Collection[str] | None = None

    def __post_init__(self) -> None:
        precedence = Precedence(self.precedence or Precedence.of_kind(self.kind))
        object.__setattr__(self, "kind", str(self.kind))
        object.__setattr__(self, "precedence", precedence)
