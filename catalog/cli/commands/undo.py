"""`undo`."""

from catalog.cli.app import KEEP
from catalog.cli.console import say
from catalog.cli.corrected import print_effects
from catalog.cli.derived import command
from catalog.operations.correcting import Corrected
from catalog.operations.undo import undo


@command(undo, KEEP)
def _print(done: Corrected) -> None:
    print_effects(done)
    if not done.dry_run:
        say(f"Undid the correction {done.correction.id}.")
