"""`path`."""

from itertools import groupby

from catalog.cli import display
from catalog.cli.app import ASK
from catalog.cli.console import counted, say
from catalog.cli.derived import Flag, command
from catalog.operations.paths import paths
from catalog.questions.paths import Paths


@command(paths, ASK, start=Flag("A"), end=Flag("B"), limit=Flag(default=5, min=1))
def _print_paths(found: Paths) -> None:
    if found.reversed:
        nodes = found.paths[0].nodes
        say(f"Data flows the other way, from {nodes[0].name} to {nodes[-1].name}.\n")
    for number, route in enumerate(found.paths, 1):
        possibly = ("  [possibly]" if route.doubt else "", "yellow")
        say((f"Path {number}: {counted(route.length, 'step')}", "bold"), possibly)
        say(display.label(route.nodes[0]))
        steps = groupby(route.edges, key=lambda edge: edge.end)
        for node, (_, edges) in zip(route.nodes[1:], steps, strict=True):
            for edge in edges:
                say((f"  ↓ {edge.kind}: {display.citations(edge)}", "dim"))
            say(display.label(node))
        say()
    if not found.paths:
        say("No path is declared, in either direction.")
    elif found.has_more:
        say(("There are more paths; raise --limit to see them.", "yellow"))
    display.print_gaps(found.gaps)
