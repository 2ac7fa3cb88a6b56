"""`search`, `show` and `neighborhood`."""

from typing import Annotated

import typer
from msgspec import json

from catalog.cli import display
from catalog.cli.app import ASK
from catalog.cli.console import counted, print_table, say, text
from catalog.cli.corrected import print_corrections
from catalog.cli.derived import Call, Flag, command
from catalog.model.kinds import EdgeKind
from catalog.operations.browse import search, show
from catalog.operations.neighborhood import neighborhood
from catalog.questions.neighborhood import Neighborhood
from catalog.questions.profile import Profile
from catalog.questions.search import Hits


@command(search, ASK, first=Flag("--limit", min=1))
def _search(
    call: Call[Hits],
    text: Annotated[list[str], typer.Argument(metavar="TEXT", help="Words that must all occur.")],
) -> None:
    call.arguments["text"] = " ".join(text)
    call.show(_print_matches)


def _print_matches(page: Hits) -> None:
    if page.corrected:
        say(("Nothing has that. These are the matches for: ", "yellow"), page.corrected)
    if page.items:
        print_table(["Name", "Id"], ((display.label(node), node.id) for node in page.items))
    say((f"{len(page.items):,} of {counted(page.total, 'match', 'matches')}", "bold"))
    if page.has_next:
        say(f"For the next page, add --after {page.end_cursor}")


@command(neighborhood, ASK, fan_out=Flag(min=1), max_nodes=Flag(min=1))
def _print_neighborhood(around: Neighborhood) -> None:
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


@command(show, ASK)
def _print_profile(it: Profile) -> None:
    say(display.label(it.node), "\n", (it.node.id, "dim"))
    display.print_notices(it.node, it.deprecations)
    for mark in it.marks:
        say(("stale", "bold red"), f" since {mark.at}, by {mark.by}: {mark.reason}")
    for mark in it.flagged_by:
        say(("flagged", "bold yellow"), f" by {mark.node} ({mark.by}, {mark.at}): {mark.reason}")
    for cause in it.outdated_by:
        run = f" in {cause.run}" if cause.run else ""
        say(("outdated", "bold yellow"), f": {cause.table} changed at {cause.changed_at}{run}")

    facts = {**it.node.props, "sources": ", ".join(it.node.sources)}
    sql = facts.pop("sql", None)
    facts.pop("tests", None)
    facts.pop("logic", None)
    if logic := {k: v for k, v in it.node.props.get("logic", {}).items() if k != "fingerprints"}:
        facts["logic"] = logic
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
    tests = [
        (test["name"], test.get("column"), test.get("status", "not run"), test.get("since"))
        for test in it.node.props.get("tests", ())
    ]
    runs = [(run.finished_at, run.outcome, run.rows_written, run.id) for run in it.recent_runs]
    for title, header, rows in (
        ("Columns", ["Name", "Type", "PII", "Masking"], columns),
        ("Tests", ["Name", "Column", "Result", "Since"], tests),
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
    if (pruned := it.runs_pruned_before) and it.recent_runs[-1].finished_at < pruned:
        say((f"Runs before {pruned} have been pruned, but for those still needed.", "yellow"))
    if it.corrections:
        print_corrections(it.corrections, "Corrections")
    if sql:
        say("\n", ("SQL", "bold"))
        for line in str(sql).expandtabs(4).splitlines():
            say(line)
    if it.findings:
        say("\n", ("Findings", "bold"))
        display.print_findings(it.findings)
