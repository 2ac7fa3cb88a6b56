"""`deprecations`."""

from catalog.cli import display
from catalog.cli.app import ASK
from catalog.cli.console import counted, print_table, say, text
from catalog.cli.derived import command
from catalog.operations.deprecations import deprecations
from catalog.questions.deprecations import Migration


@command(deprecations, ASK)
def _print(found: list[Migration]) -> None:
    if not found:
        say("No deprecation.")
    for each in found:
        print_migration(each)
        say()


def print_migration(it: Migration) -> None:
    display.print_deprecations([it.deprecation])
    say(f"{counted(len(it.readers), 'direct reader')}, {it.downstream:,} downstream in all.")
    rows = [
        (
            text(
                display.label(each.node),
                (f"  [possibly: {each.doubt}]" * bool(each.doubt), "yellow"),
            ),
            display.whom_to_ask(each.owners),
            display.citations(each.via),
        )
        for each in it.readers
    ]
    if rows:
        print_table(["Reader", "Owners", "Evidence"], rows, "Who must move")
    if it.clients:
        seen = ((e.login, e.application, e.queries, e.last_used) for e in it.clients)
        print_table(["Login", "Application", "Queries", "Last"], seen, "Seen in query history")
    elif it.clients is None:
        say(("No query history covers it, so it may have other readers.", "yellow"))
    else:
        say("Query history shows no reader.")
    display.print_gaps(it.gaps)
