"""A plan, as text and as JSON."""

import re
from collections import defaultdict

from catalog.cli.console import counted, say
from catalog.operations.shapes import Shape, as_json
from catalog.pipeline.names import shown
from catalog.pipeline.plan import Absence, Dependency, Plan

_FIELD_NOISE = re.compile(r"^contracts\[\d+\]\.|\[\d+\]|\.(?:path|table|contract)$")


def plan_shape(plan: Plan) -> Shape:
    return {
        "waves": plan.waves,
        "total": len(plan.steps),
        "criticalPath": plan.critical_path,
        "steps": as_json([*plan.steps.values()]),
        "edges": [_edge_shape(edge) for edge in plan.edges],
        "inputs": as_json([*plan.inputs.values()]),
        "inputEdges": [_edge_shape(edge) for edge in plan.input_edges],
        "gaps": as_json(plan.gaps),
    }


def print_plan(plan: Plan) -> None:
    if not plan.steps:
        say("No selected contract is out of date.")
        for gap in plan.gaps:
            say(("warning: ", "yellow"), gap.message)
        return
    arriving = defaultdict(list)
    for edge in (*plan.edges, *plan.input_edges):
        arriving[edge.child].append(edge)
    for number, wave in enumerate(plan.waves, 1):
        say((f"Wave {number}", "bold"), f": {counted(len(wave), 'contract')}")
        for step in wave:
            say("  ", (shown(step), "cyan"))
            for edge in arriving[step]:
                say("    ", _relation(plan, edge), (f"  {_briefly(edge)}", "dim"))
        say()
    say((f"{counted(len(plan.steps), 'contract')} in {counted(len(plan.waves), 'wave')}.", "bold"))
    say("Critical path: ", " → ".join(map(shown, plan.critical_path)))
    if unlisted := sum(edge.reads and not edge.in_depends_on for edge in plan.edges):
        say(f"Read, but missing from depends_on: {counted(unlisted, 'edge')}, kept in the order.")
    for gap in plan.gaps:
        say(("warning: ", "yellow"), gap.message)


def _relation(plan: Plan, edge: Dependency) -> str:
    outside = plan.inputs.get(edge.parent)
    if outside is None:
        return f"{'reads' if edge.reads else 'after'} {shown(edge.parent)}"
    name = outside.name if outside.absence is Absence.EXTERNAL else shown(outside.id)
    return f"{'reads' if edge.reads else 'needs'} {name} ({outside.absence})"


def _briefly(edge: Dependency) -> str:
    """The fields alone, since they are in the child's own contract or registry."""
    if edge.through:
        return edge.reason
    return ", ".join(dict.fromkeys(_FIELD_NOISE.sub("", each.field) for each in edge.evidence))


def _edge_shape(edge: Dependency) -> Shape:
    return {
        "from": edge.parent,
        "to": edge.child,
        "reads": edge.reads,
        "inDependsOn": edge.in_depends_on,
        "reason": edge.reason,
        "evidence": edge.evidence,
        "through": edge.through,
    }
