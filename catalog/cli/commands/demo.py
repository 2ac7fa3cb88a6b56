"""`demo`."""

import shlex
import sys
from pathlib import Path
from shutil import which
from typing import Annotated

import typer

from catalog.cli.app import OPERATE, app
from catalog.cli.commands.serve import Host, Port
from catalog.cli.console import Home, counted, open_catalog, say
from catalog.model.kinds import NodeKind

_THINGS_TO_TRY = {
    "What depends on the roasters' log?": "impact bronze_batches",
    "Which files is this chart made from?": "origins 'Takings by Week'",
    "Which charts use this column?": "impact silver_orders --column amount",
    "Who answers for each step on the way?": "owners gold_batch_complaints --upstream",
    "Which file did this row come from?": "trace gold_order_trace --where \"order_id = 'O5200'\"",
    "Doubt a table, and flag the decisions on it": "stale silver_batches --reason 'Faulty probe'",
}


@app.command(rich_help_panel=OPERATE)
def demo(
    serve: Annotated[bool, typer.Option(help="Serve the map once the example is built.")] = True,
    host: Host = "127.0.0.1",
    port: Port = 8000,
    home: Home = None,
) -> None:
    """Build an example catalog, for a fictional coffee roaster, and serve it."""
    from catalog.service.demo import build_demo

    with open_catalog(home) as catalog:
        build_demo(catalog, lambda step: say((f"{step}…", "dim"), stderr=True))
        kinds = (NodeKind.CONTRACT, NodeKind.CONSUMER, NodeKind.INSIGHT)
        counts = catalog.read(lambda view: {kind: view.reader.count(kind) for kind in kinds})
        contents = ", ".join(counted(counts[kind], kind.value.lower()) for kind in kinds)
        say("\n", ("Larkspur Coffee", "bold"), f", a fictional roaster, is ready: {contents}.")
        say("Cancellations jumped in March. The catalog holds the trail that explains why.\n")
        _suggest(home)
        if serve:
            from catalog.api import serve as server

            server.serve(catalog, host, port)


def _suggest(home: Path | None) -> None:
    # After `make demo` the command is in a virtual environment that nobody has activated.
    unlisted = Path(sys.argv[0]).name == "lineage" and not which("lineage")
    program = shlex.quote(sys.argv[0]) if unlisted else "lineage"
    where = f" --home {shlex.quote(str(home))}" if home else ""
    for question, arguments in _THINGS_TO_TRY.items():
        say((f"  # {question}", "dim"))
        say((f"  {program} {arguments}{where}", "cyan"))
    say()
