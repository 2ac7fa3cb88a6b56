"""`handover`."""

from msgspec.structs import replace

from catalog.cli.app import KEEP
from catalog.cli.console import counted, print_table, say
from catalog.cli.corrected import print_corrected
from catalog.cli.derived import Flag, command
from catalog.model.findings import FindingCode
from catalog.operations.handover import HandedOver, handover


@command(handover, KEEP, old=Flag("FROM"), new=Flag("TO"), within=Flag(metavar="REF"))
def _print(done: HandedOver) -> None:
    others = [each for each in done.new_findings if each.code != FindingCode.DENIED_EDGE]
    print_corrected(replace(done, new_findings=others))
    kept = f", and still answers for {len(done.kept):,}" if done.kept else ""
    say("\n", f"The old owner gives up {counted(len(done.moved), 'node')}{kept}.")
    rows = [
        (e.source, ":".join(map(str, filter(None, (e.file, e.line)))) or e.row, e.field)
        for e in done.still_written
    ]
    if rows:
        print_table(["Source", "Place", "Field"], rows, "Where the old owner is still written")
