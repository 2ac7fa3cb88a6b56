"""`mine`."""

from catalog.cli import display
from catalog.cli.app import ASK
from catalog.cli.console import counted, print_table, say
from catalog.cli.derived import command
from catalog.operations.mine import mine
from catalog.questions.mine import Mine


@command(mine, ASK)
def _print(it: Mine) -> None:
    if it.attention:
        rows = ((each.trouble, display.label(each.node), each.message) for each in it.attention)
        print_table(["State", "Node", "Why"], rows, "Needs attention")
    if it.watches:
        print_table(
            ["Node", "Since"], ((each.node, each.at[:10]) for each in it.watches), "Watched"
        )
    held, troubled = counted(len(it.holdings), "node"), len({e.node.id for e in it.attention})
    say((f"{it.who} answers for {held} and watches {len(it.watches):,}.", "bold"))
    say(f"In need of attention: {troubled:,}. `lineage owned` lists all that they answer for.")
    display.print_gaps(it.gaps)
