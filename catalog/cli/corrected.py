"""How corrections, and their previews, look in a terminal."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from catalog.cli import display
from catalog.cli.console import print_table, say
from catalog.model.claims import Correction

if TYPE_CHECKING:
    from catalog.operations.correcting import Corrected

_SHOWN = 50


def print_corrected(done: "Corrected") -> None:
    print_effects(done)
    if not done.dry_run:
        made = done.correction.id
        say(f"Saved as the correction {made}. `lineage undo {made}` takes it back.")


def print_effects(done: "Corrected") -> None:
    say(("Preview" if done.dry_run else f"Revision {done.revision}", "bold"))
    for change in done.changes[:_SHOWN] or ["No answer changes now."]:
        say("  ", change)
    if (more := len(done.changes) - _SHOWN) > 0:
        say("  ", (f"and {more:,} more, which --json lists", "yellow"))
    for note in done.notes:
        say("  ", (note, "yellow"))
    display.print_findings(done.new_findings)


def print_corrections(found: Sequence[Correction], title: str | None = None) -> None:
    rows = (
        (e.id, e.by, e.at and e.at[:10], e.summary, e.reason, e.file and f"{e.file}:{e.line}")
        for e in found
    )
    print_table(["Id", "Who", "When", "What", "Why", "File"], rows, title)
