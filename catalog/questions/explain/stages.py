"""Each table on the way: its last run, and the rules by which that run lost rows."""

from collections.abc import Iterable

from msgspec import Struct

from catalog.model.graph import Node
from catalog.model.runs import Run
from catalog.questions.history.entries import Entry
from catalog.questions.runs import last_success


class Rule(Struct, frozen=True):
    """A filter, a deduplication or a row rule. `rows_removed` is None where nobody counted."""

    name: str
    kind: str | None
    expression: str | None  # None for a cause that the run names and the contract does not
    rows_removed: int | None
    file: str | None = None
    line: int | None = None


class Stage(Struct, frozen=True):
    table: Node
    depth: int
    run: Run | None  # the last that succeeded, whose rows are in the table
    rules: list[Rule]
    changed_since_run: bool  # its rules are not those that the run applied


def stage_of(table: Node, depth: int, runs: list[Run], changes: Iterable[Entry]) -> Stage:
    """A rule that has changed since the run is not given the count of the rule that it was."""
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
        Rule(
            each["name"],
            each["kind"],
            each["expression"],
            None if each["name"] in changed else counts.pop(each["name"], unnamed),
            each.get("file"),
            each.get("line"),
        )
        for each in table.props.get("logic", {}).get("filters", ())
    ]
    rules += (Rule(name, None, None, rows) for name, rows in counts.items())
    return Stage(table, depth, run, rules, bool(changed))
