"""`rename`."""

from msgspec.structs import replace

from catalog.cli import display
from catalog.cli.app import KEEP
from catalog.cli.console import say
from catalog.cli.corrected import print_corrected
from catalog.cli.derived import command
from catalog.operations.rename import Renamed, rename


@command(rename, KEEP)
def _print(done: Renamed) -> None:
    others = [each for each in done.new_findings if each not in done.broken]
    print_corrected(replace(done, new_findings=others))
    if done.broken:
        say("\n", ("Readers that still use the old name", "bold red"))
        display.print_findings(done.broken)
