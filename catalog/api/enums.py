"""The names and descriptions of enums, where they differ from those that would be derived."""

from enum import StrEnum

import strawberry

from catalog.model.findings import Severity
from catalog.model.kinds import Direction, EdgeKind, NodeKind
from catalog.model.records import Health, MarkAction
from catalog.model.runs import Outcome
from catalog.pipeline.plan import Absence
from catalog.questions.explain.suspects import Cause
from catalog.questions.freshness.slo_checks import SloState
from catalog.questions.gaps import GapCode
from catalog.questions.history.entries import Action
from catalog.questions.loads import Timing
from catalog.questions.owners import Reason
from catalog.questions.pii.states import PiiState


@strawberry.enum(description="What a source of claims reads. `kindName` tells the OTHER apart.")
class SourceKind(StrEnum):
    MESH = "mesh"
    DBT = "dbt"
    OPENLINEAGE = "openlineage"
    APP = "app"
    LEDGER = "ledger"
    OTHER = "other"

    @classmethod
    def _missing_(cls, value: object) -> "SourceKind":
        return cls.OTHER


strawberry.enum(NodeKind, description="What a node is.")
strawberry.enum(EdgeKind, description="What an edge says. Flow edges point the way data flows.")
strawberry.enum(Direction, description="Along the flow of data, or against it.")
strawberry.enum(Severity, description="How much a finding matters.")
strawberry.enum(Health, description="How a source's syncs have gone.")
strawberry.enum(MarkAction, description="What someone did about staleness.")
strawberry.enum(GapCode, description="Why an answer may be incomplete.")
strawberry.enum(Reason, name="OwnershipReason", description="Why someone answers for a node.")
strawberry.enum(Outcome, name="RunOutcome", description="How a run ended.")
strawberry.enum(Timing, name="LoadTiming", description="When data came in, against an analysis.")
strawberry.enum(Cause, name="SuspectCause", description="The likeliest first.")
strawberry.enum(Action, name="LogAction", description="What happened.")
strawberry.enum(SloState, description="How a service level stands. WARNING is a `warn_only` miss.")
strawberry.enum(PiiState, description="Whether a column holds PII, its own or inherited.")
strawberry.enum(Absence, description="Why a plan does not build something that it needs.")
