"""`corrections`."""

from typing import Annotated

import typer

from catalog.cli.app import KEEP
from catalog.cli.console import counted, open_session, say
from catalog.cli.corrected import print_corrections
from catalog.cli.derived import Call, command
from catalog.model.claims import Correction
from catalog.model.errors import BadInput
from catalog.operations.corrections import corrections, export_corrections


@command(corrections, KEEP)
def _corrections(
    call: Call[list[Correction]],
    yaml: Annotated[
        bool, typer.Option("--yaml", help="Print them all as `sync --corrections` reads them.")
    ] = False,
) -> None:
    if not yaml:
        call.show(_print)
        return
    if call.as_json or call.arguments["ref"]:
        raise BadInput("--yaml prints every correction, and takes neither REF nor --json")
    with open_session(call.home) as session:
        print(session.perform(export_corrections, {}), end="")


def _print(found: list[Correction]) -> None:
    if found:
        print_corrections(found)
    say((counted(len(found), "correction"), "bold"))
