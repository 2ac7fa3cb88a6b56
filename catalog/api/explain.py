"""Why a number may be wrong."""

from catalog.api import browse  # noqa: F401  (names the type of a run)
from catalog.api.fields import Connection
from catalog.api.graph import Node, Principal
from catalog.api.records import Record, at
from catalog.questions.explain import explanation, formulas, stages


class Suspect(Record):
    """Something that may have made the number wrong."""

    record: explanation.Suspect
    owners: list[Principal] = at(lambda it: [owner.principal for owner in it.owners])


class Formula(Record):
    record: formulas.Formula
    inputs: list[Node]


class Rule(Record):
    record: stages.AppliedRule
    rows_removed: float | None


class Stage(Record):
    """One table on the way, and how it loses rows."""

    record: stages.Stage


class Explanation(Record, omit=["nodes"]):
    """The answer to `explain`."""

    record: explanation.Explanation
    suspects: Connection[Suspect]
    formulas: Connection[Formula]
    stages: Connection[Stage]
