"""Each table on the way: its last run, and the rules by which that run lost rows."""

from collections.abc import Iterable
from typing import Annotated

from msgspec import Struct

from catalog.model.graph import Node
from catalog.model.runs import Run
from catalog.questions.history.entries import Entry
from catalog.questions.runs import last_success


class AppliedRule(Struct, frozen=True):
    """A filter, a deduplication or a row rule. `rows_removed` is None where nobody counted."""

    name: Annotated[str, "As a run counts it."]
    kind: Annotated[str | None, "Such as `filter` or `rule`; null if only the run names it."]
    expression: Annotated[str | None, "What a row must satisfy to stay."]
    rows_removed: Annotated[int | None, "In the last good run; null if unknown."]
    file: Annotated[str | None, "The file that declares it."] = None
    line: Annotated[int | None, "The line of that file."] = None


class Stage(Struct, frozen=True):
    table: Annotated[Node, "The table."]
    depth: Annotated[int, "How many steps upstream it is."]
    run: Annotated[Run | None, "Its last good run."]
    rules: Annotated[
        list[AppliedRule], "All that can remove rows, in the order in which it applies."
    ]
    changed_since_run: Annotated[bool, "Its rules changed after that run."]


def stage_of(table: Node, depth: int, runs: list[Run], changes: Iterable[Entry]) -> Stage:
    """One table's stage. A rule that has changed since the run gets no row count."""
    run = last_success(runs)
    changed = {
        each.rule
        for entry in changes
        for each in entry.fields
        if each.rule and run and entry.at > run.finished_at
    }
    counts = dict(run.rows_removed_by) if run else {}
    # A contract's run names only the rules that removed rows; other engines count none.
    unnamed = 0 if run and run.details.get("kind") == "contract" else None
    rules = [
        AppliedRule(
            each["name"],
            each["kind"],
            each["expression"],
            None if each["name"] in changed else counts.pop(each["name"], unnamed),
            each.get("file"),
            each.get("line"),
        )
        for each in table.props.get("logic", {}).get("filters", ())
    ]
    rules += (AppliedRule(name, None, None, rows) for name, rows in counts.items())
    return Stage(table, depth, run, rules, bool(changed))
