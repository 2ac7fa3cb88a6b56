"""The order in which contracts run, from the graph alone: the server never reads a path."""

from collections.abc import Sequence
from typing import Annotated

from catalog.graph.view import View
from catalog.operations.registry import question
from catalog.pipeline.plan import Plan

_SELECTORS = "As in dbt: `name`, `+name`, `name+`, `domain:D`, `system:S`, `layer:L` or `tag:T`."


@question(command=None)
def synced_plan(
    view: View,
    *,
    select: Annotated[Sequence[str], _SELECTORS] = (),
    exclude: Annotated[Sequence[str], "Selectors to leave out."] = (),
    outdated: Annotated[bool, "Only what is outdated or never built, and what follows."] = False,
    source: Annotated[str | None, "Only the mesh synced under this name."] = None,
) -> Plan:
    """The order in which the synced contracts run. A cycle fails with CYCLE."""
    # The planner brings networkx, which no other question should wait for.
    from catalog.pipeline.planner import plan_of_catalog
    from catalog.pipeline.selection import Selection

    selection = Selection(select, exclude)
    key = ("pipeline", selection, outdated, source)
    return view.per_commit(key, lambda: plan_of_catalog(view, selection, outdated, source))
