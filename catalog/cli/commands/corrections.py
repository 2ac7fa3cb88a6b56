"""`corrections`."""

from catalog.cli.app import KEEP
from catalog.cli.console import counted, say
from catalog.cli.corrected import print_corrections
from catalog.cli.derived import command
from catalog.model.claims import Correction
from catalog.operations.corrections import corrections


@command(corrections, KEEP)
def _print(found: list[Correction]) -> None:
    if found:
        print_corrections(found)
    say((counted(len(found), "correction"), "bold"))
