"""`sources`, `forget` and `findings`."""

from collections import Counter
from typing import TYPE_CHECKING, Annotated

import typer

from catalog.cli import display
from catalog.cli.app import KEEP, app
from catalog.cli.console import (
    Home,
    Json,
    counted,
    open_catalog,
    print_json,
    print_table,
    say,
    text,
)
from catalog.cli.derived import command
from catalog.model import ids
from catalog.model.findings import Finding, Severity
from catalog.model.records import Counts, Health, SourceState
from catalog.model.wording import first_few
from catalog.operations.browse import findings, sources
from catalog.operations.shapes import fields

if TYPE_CHECKING:
    from catalog.sync.plan import SyncReport

_NAMED = 5

DryRun = Annotated[bool, typer.Option("--dry-run", help="Say what would change; write nothing.")]


@app.command(rich_help_panel=KEEP)
def forget(
    name: Annotated[str, typer.Argument(help="A name that `lineage sources` lists.")],
    dry_run: DryRun = False,
    as_json: Json = False,
    home: Home = None,
) -> None:
    """Retire a source. What only it declared leaves the graph; marks and history stay."""
    with open_catalog(home) as catalog:
        report = catalog.forget(name, dry_run=dry_run)
    print_reports([report], report.revision, dry_run, as_json)


@command(sources, KEEP)
def _print_sources(known: list[SourceState]) -> None:
    if not known:
        say("No source has been synced yet. Try `lineage sync FOLDER` or `lineage demo`.")
        return
    rows = (
        (
            each.name,
            each.kind,
            text((each.health, "green" if each.health is Health.OK else "red")),
            f"{each.node_count:,}",
            each.last_success or "never",
            (each.git_commit or "")[:10],
            each.location,
        )
        for each in known
    )
    print_table(["Name", "Kind", "Health", "Nodes", "Last success", "Commit", "Read from"], rows)
    for each in known:
        if each.error:
            say("\n", (f"{each.name} failed at {each.last_attempt}: ", "red"), each.error)


@command(findings, KEEP)
def _print_findings(found: list[Finding]) -> None:
    display.print_findings(found)
    say((counted(len(found), "finding"), "bold"))


def print_reports(reports: "list[SyncReport]", revision: int, dry_run: bool, as_json: bool) -> None:
    if as_json:
        print_json({"dryRun": dry_run, "revision": revision, "sources": [*map(fields, reports)]})
        return
    if not reports:
        say("Every OpenLineage job already follows the namespaces of lineage.yaml.")
    for report in reports:
        if not report.changed:
            say((report.source, "bold"), ": unchanged")
            continue
        outcome = "would change" if dry_run else f"revision {report.revision}"
        summary = f"nodes {_signed(report.nodes)}, edges {_signed(report.edges)}"
        say((report.source, "bold"), f": {outcome}: {summary}")
        if changed := [ids.default_name(each) for each in report.logic_changed]:
            say(f"  The logic of {first_few(changed, _NAMED)} changed. See `lineage log`.")
        for note in report.notes:
            say("  ", (note, "yellow"))
        display.print_findings(f for f in report.new_findings if f.severity is Severity.ERROR)
        if codes := Counter(finding.code for finding in report.new_findings):
            listed = ", ".join(f"{count} {code}" for code, count in codes.most_common())
            say(f"  {counted(codes.total(), 'new finding')}: {listed}. See `lineage findings`.")


def _signed(counts: Counts) -> str:
    return f"+{counts.added:,} ~{counts.changed:,} -{counts.removed:,}"
