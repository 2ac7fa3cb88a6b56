"""`edit`."""

from catalog.cli.app import KEEP
from catalog.cli.corrected import print_corrected
from catalog.cli.derived import command
from catalog.operations.edit import edit

command(edit, KEEP)(print_corrected)
