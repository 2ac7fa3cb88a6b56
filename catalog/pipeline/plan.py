"""A plan: the contracts to run, what each waits for, and why."""

from enum import StrEnum
from typing import Annotated

from msgspec import Struct

from catalog.model.claims import Evidence

_READING_FIELDS = ("source", "links")
_ORDERING_FIELD = ".depends_on"


class PlanStep(Struct, frozen=True):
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
    ODCS = "odcs"  # its contract describes it, and does not say how to build it


class Input(Struct, frozen=True):
    """What a step reads or names, and the plan takes as it finds it."""

    id: str
    name: str
    absence: Absence


class Dependency(Struct, frozen=True):
    """`child` comes after `parent`: by declaration, or `through` nodes that are not steps."""

    parent: Annotated[str, "What comes first."]
    child: Annotated[str, "What waits for it."]
    evidence: Annotated[tuple[Evidence, ...], "Each place that declares it."] = ()
    through: Annotated[tuple[str, ...], "What lies between, outside the plan."] = ()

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
    """A table that a contract needs, and that the plan does not build."""

    code: Annotated[
        str,
        "PARENT_DISABLED, PARENT_UNREGISTERED, PARENT_NO_CONTRACT, PARENT_OUTDATED, PARENT_ODCS, "
        "or ODCS for the contracts that never run.",
    ]
    message: Annotated[str, "The gap in words."]
    nodes: Annotated[tuple[str, ...], "The table, and the contract that needs it."]


class Plan(Struct, frozen=True):
    """Contracts in waves, each step's parents being in earlier waves. Every order is by id."""

    steps: Annotated[dict[str, PlanStep], "The contracts, wave by wave."]
    waves: Annotated[list[list[str]], "Tables' ids. Each has its parents in earlier waves."]
    edges: Annotated[list[Dependency], "What each step waits for."]
    critical_path: Annotated[list[str], "A longest chain of steps."]
    inputs: Annotated[dict[str, Input], "The sources, and tables outside the plan, that it needs."]
    input_edges: Annotated[list[Dependency], "What each of those inputs leads to."]
    gaps: Annotated[list[Gap], "The parents that are disabled, unregistered or without a contract."]

    def parents(self) -> dict[str, list[str]]:
        """The steps for which each step waits."""
        parents: dict[str, list[str]] = {step: [] for step in self.steps}
        for edge in self.edges:
            parents[edge.child].append(edge.parent)
        return parents
