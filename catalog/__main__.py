"""`python -m catalog` is the `lineage` command."""

from catalog.cli import main

main()
