"""`search`, `show` and `neighborhood`."""

from typing import TYPE_CHECKING, Annotated

import typer
from msgspec import json

from catalog.cli.app import ASK, app
from catalog.cli.commands.lineage import Kinds
from catalog.cli.console import (
    Column,
    Home,
    Json,
    RefArgument,
    counted,
    open_catalog,
    print_json,
    print_table,
    say,
    text,
)
from catalog.model.kinds import EdgeKind

if TYPE_CHECKING:
    from catalog.questions.answers import Profile


@app.command(rich_help_panel=ASK)
def search(
    words: Annotated[list[str], typer.Argument(metavar="TEXT", help="Words that must all occur.")],
    kind: Kinds = None,
    limit: Annotated[int, typer.Option(min=1, help="How many matches to show.")] = 50,
    after: Annotated[str | None, typer.Option(help="The cursor that the last page gave.")] = None,
    as_json: Json = False,
    home: Home = None,
) -> None:
    """Find nodes by name, description, tag, classification, compliance or retention."""
    from catalog.cli import display, shapes

    with open_catalog(home) as catalog:
        page = catalog.search(" ".join(words), kinds=kind or (), first=limit, after=after)
    if as_json:
        hits = [shapes.node(node) for node in page.items]
        paging = {"hasNextPage": page.has_next, "endCursor": page.end_cursor}
        print_json({"total": page.total, "hits": hits, **paging})
        return
    if page.items:
        print_table(["Name", "Id"], ((display.label(node), node.id) for node in page.items))
    say((f"{len(page.items):,} of {counted(page.total, 'match', 'matches')}", "bold"))
    if page.has_next:
        say(f"For the next page, add --after {page.end_cursor}")


@app.command(rich_help_panel=ASK)
def show(ref: RefArgument, column: Column = None, as_json: Json = False, home: Home = None) -> None:
    """One node in full."""
    from catalog.cli import shapes

    with open_catalog(home) as catalog:
        it = catalog.show(ref, column=column)
    if not as_json:
        _print_profile(it)
        return
    related = {
        "columns": [shapes.full_node(each) for each in it.columns],
        "edges": [shapes.edge(each) for each in it.edges],
        "owners": [shapes.ownership(each) for each in it.ownership],
        "marks": [shapes.camel(each) for each in it.marks],
        "flaggedBy": [shapes.camel(each) for each in it.flagged_by],
        "outdatedBy": [shapes.camel(each) for each in it.outdated_by],
        "findings": [shapes.finding(each) for each in it.findings],
        "recentRuns": [shapes.camel(each) for each in it.recent_runs],
        "hasOlderRuns": it.has_older_runs,
    }
    print_json(shapes.full_node(it.node) | related)


@app.command(rich_help_panel=ASK)
def neighborhood(
    ref: RefArgument,
    column: Column = None,
    upstream: Annotated[int, typer.Option(min=0, help="How many steps upstream.")] = 1,
    downstream: Annotated[int, typer.Option(min=0, help="How many steps downstream.")] = 1,
    fan_out: Annotated[int, typer.Option(min=1, help="Neighbours to show of each node.")] = 25,
    as_json: Json = False,
    home: Home = None,
) -> None:
    """The nodes around one node, with a count of the neighbours that are not shown."""
    from catalog.cli import display, shapes

    with open_catalog(home) as catalog:
        around = catalog.neighborhood(
            ref, column=column, upstream=upstream, downstream=downstream, fan_out=fan_out
        )
    if as_json:
        nodes = [shapes.camel(each) | {"node": shapes.node(each.node)} for each in around.nodes]
        print_json({"nodes": nodes, "edges": [shapes.edge(each) for each in around.edges]})
        return
    rows = (
        (
            f"{n.depth:+}",
            text(display.label(n.node), (f"  [possibly: {n.doubt}]" if n.doubt else "", "yellow")),
            n.hidden_upstream or "",
            n.hidden_downstream or "",
        )
        for n in around.nodes
    )
    print_table(["Depth", "Node", "More upstream", "More downstream"], rows)


def _print_profile(it: "Profile") -> None:
    from catalog.cli import display

    say(display.label(it.node), "\n", (it.node.id, "dim"))
    for mark in it.marks:
        say(("stale", "bold red"), f" since {mark.at}, by {mark.by}: {mark.reason}")
    for mark in it.flagged_by:
        say(("flagged", "bold yellow"), f" by {mark.node} ({mark.by}, {mark.at}): {mark.reason}")
    for cause in it.outdated_by:
        run = f" in {cause.run}" if cause.run else ""
        say(("outdated", "bold yellow"), f": {cause.table} changed at {cause.changed_at}{run}")

    facts = {**it.node.props, "sources": ", ".join(it.node.sources)}
    say()
    print_table(
        ["Property", "Value"],
        ((k, v if isinstance(v, str) else json.encode(v).decode()) for k, v in facts.items()),
    )
    columns = [
        (c.name, c.props.get("type"), "PII" * c.props.get("pii", False), c.props.get("masking"))
        for c in it.columns
    ]
    people = [(tie.principal.name, tie.role, display.why(tie)) for tie in it.ownership]
    edges = [
        (f"← {e.kind}", e.start, display.citations(e))
        if e.end == it.node.id
        else (f"→ {e.kind}", e.end, display.citations(e))
        for e in it.edges
        if e.kind is not EdgeKind.HAS_COLUMN or e.end == it.node.id
    ]
    runs = [(run.finished_at, run.outcome, run.rows_written, run.id) for run in it.recent_runs]
    for title, header, rows in (
        ("Columns", ["Name", "Type", "PII", "Masking"], columns),
        ("Who answers for it", ["Who", "Role", "Why"], people or [("no owner", "", "")]),
        ("Edges", ["Edge", "Node", "Evidence"], edges),
        (
            "Latest runs" if it.has_older_runs else "Runs",
            ["Finished", "Outcome", "Rows", "Run"],
            runs,
        ),
    ):
        if rows:
            print_table(header, rows, title)
    if it.findings:
        say("\n", ("Findings", "bold"))
        display.print_findings(it.findings)
