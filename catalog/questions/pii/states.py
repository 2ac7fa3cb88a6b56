"""Whether each column of some tables holds PII: the worst of its sightings, in one word."""

from collections.abc import Collection
from enum import StrEnum

from catalog.graph.column_flow import ColumnFlow
from catalog.graph.view import View
from catalog.questions.pii.relatives import sources_of_pii
from catalog.questions.pii.routes import PiiRoutes
from catalog.questions.pii.trails import Trail


class PiiState(StrEnum):
    """Whether a column holds PII, its own or inherited."""

    UNMASKED = "unmasked"
    POSSIBLE = "possible"
    MASKED = "masked"
    POSSIBLY_MASKED = "possibly_masked"  # it may hold none, and what it holds is masked


_WORST_FIRST = list(PiiState)


def pii_states(view: View, tables: Collection[str]) -> dict[str, PiiState]:
    """Leaves out the columns that hold none."""
    if (subgraph := sources_of_pii(view, set(tables))) is None:
        return {}
    worst: dict[str, PiiState] = {}
    for arrivals in PiiRoutes(ColumnFlow(subgraph)).arrivals.values():
        for _, trail in arrivals:
            state = _state(trail)
            worst[trail.node] = min(state, worst.get(trail.node, state), key=_WORST_FIRST.index)
    return worst


def _state(trail: Trail) -> PiiState:
    if trail.mask:
        return PiiState.POSSIBLY_MASKED if trail.doubt else PiiState.MASKED
    return PiiState.POSSIBLE if trail.doubt else PiiState.UNMASKED
