"""`unlink`."""

from catalog.cli.app import KEEP
from catalog.cli.corrected import print_corrected
from catalog.cli.derived import command
from catalog.operations.unlink import unlink

command(unlink, KEEP)(print_corrected)
