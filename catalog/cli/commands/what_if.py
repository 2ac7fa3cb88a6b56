"""`what-if`."""

from catalog.cli.app import ASK
from catalog.cli.derived import command
from catalog.cli.verdicts import print_diff
from catalog.operations.what_if import what_if

command(what_if, ASK)(print_diff)
