"""`owners`, `owned` and `unowned`."""

from typing import Annotated

import typer

from catalog.cli.app import ASK, app
from catalog.cli.commands.lineage import Kinds
from catalog.cli.commands.log import WHEN
from catalog.cli.console import (
    Home,
    Json,
    RefArgument,
    counted,
    open_catalog,
    print_json,
    print_table,
    say,
)


@app.command(rich_help_panel=ASK)
def owners(
    ref: RefArgument,
    upstream: Annotated[
        bool, typer.Option("--upstream", help="Also for everything that it comes from.")
    ] = False,
    at: Annotated[str | None, typer.Option(metavar="WHEN", help=f"As it was then: {WHEN}")] = None,
    as_json: Json = False,
    home: Home = None,
) -> None:
    """Who answers for a node, and why."""
    from catalog.cli import display, shapes
    from catalog.questions.history.moments import readable
    from catalog.questions.owners import email_of

    with open_catalog(home) as catalog:
        if at is None:
            point, chain = None, catalog.owners(ref, upstream=upstream)
        else:
            point, chain = catalog.history.owners(ref, at, upstream=upstream)
    if as_json:
        own, *above = (
            {
                "node": shapes.node(each.node),
                "depth": each.depth,
                "owners": [shapes.ownership(tie) for tie in each.ties],
            }
            for each in chain
        )
        then = {"at": point.moment, "revision": point.revision} if point else {}
        print_json(own | then | ({"upstream": above} if upstream else {}))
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


@app.command(rich_help_panel=ASK)
def owned(
    principal: Annotated[str, typer.Argument(help="A person's email or name, or a group's name.")],
    as_json: Json = False,
    home: Home = None,
) -> None:
    """All that a person or group owns, created or verified."""
    from catalog.cli import display, shapes
    from catalog.model import ids

    with open_catalog(home) as catalog:
        ties = catalog.responsibilities(principal)
    total = len({tie.node for tie in ties})
    if as_json:
        held = [{"node": t.node, "kind": ids.kind_of(t.node)} | shapes.ownership(t) for t in ties]
        print_json({"total": total, "owned": held})
        return
    if ties:
        print_table(["Node", "Role", "Why"], ((t.node, t.role, display.why(t)) for t in ties))
    say((counted(total, "node"), "bold"))


@app.command(rich_help_panel=ASK)
def unowned(kind: Kinds = None, as_json: Json = False, home: Home = None) -> None:
    """What nobody answers for."""
    from catalog.cli import display, shapes
    from catalog.questions.responsibility import OWNABLE

    with open_catalog(home) as catalog:
        nodes = catalog.unowned(kind or OWNABLE)
    if as_json:
        print_json({"total": len(nodes), "nodes": [shapes.node(node) for node in nodes]})
        return
    if nodes:
        print_table(["Name", "Id"], ((display.label(node), node.id) for node in nodes))
    say((f"{counted(len(nodes), 'node')} with no owner", "bold"))
