"""`unused`."""

from collections import Counter

from catalog.cli.app import GOVERN
from catalog.cli.console import counted, print_table, say
from catalog.cli.derived import command
from catalog.cli.display import label, print_gaps
from catalog.model.wording import first_few
from catalog.operations.unused import unused
from catalog.questions.unused import Unused

_NAMED = 5


@command(unused, GOVERN)
def _print(answer: Unused) -> None:
    summary = []
    for noun, found in (("table", answer.tables), ("column", answer.columns)):
        proved = [each for each in found if not each.reason]
        if proved:
            rows = ((label(each.node), (each.last_used or "never")[:10]) for each in proved)
            print_table([f"Unused {noun}", "Last seen read"], rows)
            say()
        for reason, count in Counter(each.reason for each in found if each.reason).items():
            named = first_few([each.node.name for each in found if each.reason == reason], _NAMED)
            say(("unknown: ", "yellow"), f"{counted(count, noun)} ({named}): {reason}")
        unknown = len(found) - len(proved)
        summary.append(f"{counted(len(proved), noun)} unused, {unknown:,} unknown")
    say((f"In the last {counted(answer.days, 'day')}: {'; '.join(summary)}", "bold"))
    print_gaps(answer.gaps)
