"""`deprecate`."""

from msgspec.structs import replace

from catalog.cli.app import KEEP
from catalog.cli.commands.deprecations import print_migration
from catalog.cli.console import say
from catalog.cli.corrected import print_corrected
from catalog.cli.derived import Flag, command
from catalog.model.findings import FindingCode
from catalog.operations.deprecate import Deprecated, deprecate


@command(deprecate, KEEP, on=Flag(metavar="DATE"), use=Flag(metavar="NEW"))
def _print(done: Deprecated) -> None:
    others = [each for each in done.new_findings if each.code != FindingCode.DEPRECATED]
    print_corrected(replace(done, new_findings=others))
    say()
    print_migration(done.migration)
