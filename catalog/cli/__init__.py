"""The `lineage` command."""

import sys
from collections.abc import Sequence


def main(arguments: Sequence[str] | None = None) -> None:
    from catalog.cli.app import run

    sys.exit(run(sys.argv[1:] if arguments is None else arguments))
