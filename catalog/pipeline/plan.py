"""A plan: the contracts to run, what each waits for, and why."""

from enum import StrEnum

from msgspec import Struct

from catalog.model.claims import Evidence

_READING_FIELDS = ("source", "links")
_ORDERING_FIELD = ".depends_on"


class Step(Struct, frozen=True):
    """One enabled contract, known by the id of the table that it writes."""

    id: str
    name: str
    domain: str | None = None
    system: str | None = None
    layer: str | None = None
    description: str | None = None
    owners: tuple[str, ...] = ()  # email addresses, and the names of groups


class Absence(StrEnum):
    """Why the plan does not build something that it needs."""

    EXTERNAL = "external"  # a system, a landing folder or a file
    UNSELECTED = "unselected"
    DISABLED = "disabled"
    UNREGISTERED = "unregistered"
    NO_CONTRACT = "no-contract"


class Input(Struct, frozen=True):
    """What a step reads or names, and the plan takes as it finds it."""

    id: str
    name: str
    absence: Absence


class Dependency(Struct, frozen=True):
    """`child` comes after `parent`: by declaration, or `through` nodes that are not steps."""

    parent: str
    child: str
    evidence: tuple[Evidence, ...] = ()
    through: tuple[str, ...] = ()

    @property
    def reads(self) -> bool:
        """Whether the child's source or one of its links is the parent."""
        return any(each.field.startswith(_READING_FIELDS) for each in self.evidence)

    @property
    def in_depends_on(self) -> bool:
        return any(_ORDERING_FIELD in each.field for each in self.evidence)

    @property
    def ordering_only(self) -> bool:
        """Whether nothing says that data flows from the parent straight to the child."""
        return all(_ORDERING_FIELD in each.field for each in self.evidence)

    @property
    def reason(self) -> str:
        if self.through:
            return f"through {', '.join(self.through)}"
        return "; ".join(f"{each.field} ({each.file}:{each.line})" for each in self.evidence)


class Gap(Struct, frozen=True):
    """A table that a step needs, and that no choice of selectors would build."""

    code: str  # PARENT_DISABLED, PARENT_UNREGISTERED or PARENT_NO_CONTRACT
    message: str
    nodes: tuple[str, str]  # the table, and the step


class Plan(Struct, frozen=True):
    """A wave holds the steps whose parents are all in earlier waves. Every order is by id."""

    steps: dict[str, Step]  # wave by wave
    waves: list[list[str]]
    edges: list[Dependency]  # between steps
    critical_path: list[str]  # a longest chain of steps
    inputs: dict[str, Input]
    input_edges: list[Dependency]  # from an input to a step, or to another input
    gaps: list[Gap]

    def parents(self) -> dict[str, list[str]]:
        """The steps for which each step waits."""
        parents: dict[str, list[str]] = {step: [] for step in self.steps}
        for edge in self.edges:
            parents[edge.child].append(edge.parent)
        return parents
