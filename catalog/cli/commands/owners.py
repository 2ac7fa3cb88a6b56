"""`owners`, `owned` and `unowned`."""

from typing import Annotated

import typer

from catalog.cli import display
from catalog.cli.app import ASK
from catalog.cli.console import counted, open_catalog, print_json, print_table, say
from catalog.cli.derived import Call, command
from catalog.model.graph import Node
from catalog.operations.arguments import WHEN
from catalog.operations.ownership import owners, responsibilities, unowned
from catalog.questions.answers import Answerable
from catalog.questions.history.moments import readable
from catalog.questions.owners import Ownership, email_of


@command(owners, ASK)
def _owners(
    call: Call[list[Answerable]],
    at: Annotated[str | None, typer.Option(metavar="WHEN", help=f"As it was then: {WHEN}")] = None,
) -> None:
    if at is None:
        point, chain = None, call.answer()
    else:
        with open_catalog(call.home) as catalog:
            point, chain = catalog.history.owners(at=at, **call.arguments)
    if call.as_json:
        found = call.operation.json(chain)
        if not call.arguments["upstream"]:
            del found["upstream"]  # An empty list would say that nothing is upstream.
        print_json(found | ({"at": point.moment, "revision": point.revision} if point else {}))
        return
    if point:
        say((f"As of {readable(point.moment)} (revision {point.revision})", "bold"))
    for each in chain:
        say("\n" if each.depth else "", display.label(each.node))
        for tie in each.ties:
            email = email_of(tie.principal)
            contact = f" <{email}>" if email not in (None, tie.principal.name) else ""
            where = (f"  {display.citations(tie.path[-1])}", "dim")
            say(
                "  ",
                (tie.principal.name, "bold"),
                f"{contact}: {tie.role}, {display.why(tie)}",
                where,
            )
        if not each.ties:
            say(("  no owner", "yellow"))


@command(responsibilities, ASK)
def _print_owned(ties: list[Ownership]) -> None:
    if ties:
        print_table(["Node", "Role", "Why"], ((t.node, t.role, display.why(t)) for t in ties))
    say((counted(len({tie.node for tie in ties}), "node"), "bold"))


@command(unowned, ASK)
def _print_unowned(nodes: list[Node]) -> None:
    if nodes:
        print_table(["Name", "Id"], ((display.label(node), node.id) for node in nodes))
    say((f"{counted(len(nodes), 'node')} with no owner", "bold"))
