"""`dismiss`."""

from catalog.cli.app import KEEP
from catalog.cli.corrected import print_corrected
from catalog.cli.derived import command
from catalog.operations.dismiss import dismiss

command(dismiss, KEEP)(print_corrected)
