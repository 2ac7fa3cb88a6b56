"""`link`."""

from catalog.cli.app import KEEP
from catalog.cli.corrected import print_corrected
from catalog.cli.derived import command
from catalog.operations.link import link

command(link, KEEP)(print_corrected)
