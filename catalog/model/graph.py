"""Nodes and edges, each with the claims that it is made from."""

from collections.abc import Sequence
from typing import NamedTuple

from msgspec import Struct

from catalog.model import ids
from catalog.model.claims import Evidence
from catalog.model.kinds import FLOW, Direction, EdgeKind, NodeKind, Precedence
from catalog.model.logic import combined_logic
from catalog.model.props import Logic, Props, merged_props

_PLACEHOLDER = Precedence.PLACEHOLDER  # Looking up an enum's member is slow.


class Claimed(Struct, frozen=True, omit_defaults=True, gc=False):
    """What one source says of a node. `count` of that source's units say exactly this.

    An override or a rename does not declare its node, so has the precedence of a placeholder.
    """

    source: str
    precedence: Precedence
    name: str | None = None
    props: Props = {}
    aliases: tuple[str, ...] = ()
    count: int = 1
    overrides: Props = {}
    renamed_from: str | None = None
    evidence: Evidence | None = None  # of an override, a rename or another correction
    tags: dict[str, bool] = {}  # that an override adds or takes off

    @property
    def placeholder(self) -> bool:
        return self.precedence is _PLACEHOLDER


class Node(Struct, frozen=True, gc=False):
    """A node, with the claims that it was merged from, the most authoritative first."""

    id: str
    name: str
    props: Props
    claims: tuple[Claimed, ...]

    @classmethod
    def merged(cls, node_id: str, claims: Sequence[Claimed]) -> "Node":
        first = claims[0]
        name = first.name or next((claim.name for claim in claims if claim.name), None)
        props = first.props
        # Most others only refer to it. An equal's silence counts: it leaves a column unmasked.
        if len(claims) > 1 and any(e.props or e.precedence is first.precedence for e in claims[1:]):
            props = merged_props(claims)
        if claims[-1].precedence is _PLACEHOLDER and any(map(_overrides, claims)):
            props = _overridden(props, claims)
        return cls(node_id, name or ids.default_name(node_id), props, tuple(claims))

    @property
    def kind(self) -> NodeKind:
        return ids.kind_of(self.id)

    @property
    def placeholder(self) -> bool:
        """Something refers to this node, but no source declares it."""
        return self.claims[0].precedence is _PLACEHOLDER

    @property
    def qualified_name(self) -> str:
        """A column's name after its table's, or a field's after its model's."""
        if (table := self.props.get("dataset")) is None:
            return self.name
        if not table.startswith(NodeKind.CONSUMER.prefix):
            return f"{ids.default_name(table)}.{self.name}"
        details = self.props.get("details", {})  # It has a `key` if its name is not unique.
        return f"{details.get('model', ids.default_name(table))}.{details.get('key', self.name)}"

    def logic_by(self, source: str) -> Logic:
        """What one source says of how it is made."""
        own = (claim.props for claim in self.claims if claim.source == source)
        first, *others = [props["logic"] for props in own if "logic" in props] or [Logic()]
        if not others or not all("fingerprints" in each for each in (first, *others)):
            return first
        return first | combined_logic([first, *others])

    @property
    def corrected(self) -> list[Evidence]:
        """The evidence of each correction of the node, or of one of its edges."""
        return [*{(e.source, e.row): e for c in self.claims if (e := c.evidence) and e.by}.values()]

    @property
    def formerly(self) -> list[str]:
        """The ids that it had before it was renamed, and that still find it."""
        return sorted({claim.renamed_from for claim in self.claims if claim.renamed_from})

    @property
    def aliases(self) -> list[str]:
        return sorted({alias for claim in self.claims for alias in claim.aliases})

    @property
    def sources(self) -> list[str]:
        """The sources that declare it or, for a placeholder, refer to it."""
        return sorted({c.source for c in self.claims if c.placeholder == self.placeholder})


def _overrides(claim: Claimed) -> bool:
    return bool(claim.overrides or claim.tags)


def overriding_claims(claims: Sequence[Claimed]) -> list[Claimed]:
    """In the order in which they apply, so that the last counts."""
    found = [each for each in reversed(claims) if _overrides(each)]
    return sorted(found, key=lambda each: each.evidence.recency if each.evidence else ())


def _overridden(props: Props, claims: Sequence[Claimed]) -> Props:
    for claim in overriding_claims(claims):
        props = props | claim.overrides
        if claim.tags:
            tags = dict.fromkeys(props.get("tags", ()), True) | dict(sorted(claim.tags.items()))
            props["tags"] = [each for each in tags if tags[each]]
    return props


class Link(NamedTuple):
    """What identifies an edge."""

    start: str
    kind: EdgeKind
    end: str

    def near(self, direction: Direction) -> str:
        """The end from which a walk in this direction enters the edge."""
        return self.start if direction is Direction.DOWNSTREAM else self.end

    def far(self, direction: Direction) -> str:
        return self.end if direction is Direction.DOWNSTREAM else self.start


class Edge(Struct, frozen=True, gc=False):
    """An edge, with every declaration of it."""

    start: str
    kind: EdgeKind
    end: str
    evidence: tuple[Evidence, ...]

    @property
    def link(self) -> Link:
        return Link(self.start, self.kind, self.end)

    @property
    def inferred(self) -> bool:
        """We deduced this edge; no source declares it."""
        return bool(self.evidence) and all(each.inferred for each in self.evidence)

    @property
    def doubt(self) -> str | None:
        """Why it is only possible, if no source is sure of it."""
        sure = not self.evidence or not all(each.doubt for each in self.evidence)
        return None if sure else self.evidence[0].doubt

    @property
    def hidden(self) -> list[Evidence]:
        """On a DENIED edge, what the sources say and the correction denies."""
        return [each for each in self.evidence if each.kind and not each.denies]

    @property
    def hidden_flows(self) -> "list[Edge]":
        """On a DENIED edge, the flow edges as the sources would have them."""
        hidden = self.hidden
        return [
            Edge(self.start, kind, self.end, tuple(each for each in hidden if each.kind is kind))
            for kind in FLOW & {each.kind for each in hidden}
        ]
