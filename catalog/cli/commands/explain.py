"""`explain`."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from catalog.cli.app import ASK
from catalog.cli.console import counted, say, text
from catalog.cli.derived import Flag, command
from catalog.cli.display import label, print_gaps, print_notices, whom_to_ask
from catalog.model.graph import Node
from catalog.model.runs import Run
from catalog.operations.explain import explain
from catalog.questions.explain.explanation import Explanation
from catalog.questions.explain.formulas import Formula
from catalog.questions.explain.stages import AppliedRule, Stage
from catalog.questions.history.moments import readable
from catalog.questions.pii.report import qualified

if TYPE_CHECKING:
    from rich.text import Text

_HEADLINES = {
    "mark": "Marked stale",
    "altered_file": "Altered file",
    "failed_run": "Failed run",
    "outdated_input": "Out of date",
    "late_run": "Late",
    "failed_test": "Failed test",
    "failed_rule": "Failed rule",
    "slo_breach": "Missed service level",
    "contract_change": "Recent change",
}
_DEEPEST_INDENT = 20
# Nearly every column has one of each, so they are only counted while they remove nothing.
_ROUTINE_CHECKS = ("_type", "_required")


@command(explain, ASK, since=Flag(metavar="WHEN"))
def _print(answer: Explanation) -> None:
    say(label(answer.start))
    print_notices(answer.start, answer.deprecations)
    _print_suspects(answer)
    if answer.formulas:
        say("\n", ("How it is made", "bold"))
        say(text("\n").join(_formula_lines(answer)))
    if answer.stages:
        say("\n", ("Rows on the way", "bold"), (", in each table's last good run", "dim"))
    for stage in reversed(answer.stages):
        say(text("\n").join(_stage_lines(stage)))
    print_gaps(answer.gaps)


def _print_suspects(answer: Explanation) -> None:
    if not answer.suspects:
        say("\n", ("No suspect is on record", "bold green"))
        say(
            "  No mark, altered file, failed run, outdated input or missed service level, and no "
            f"change of logic since {readable(answer.since)}."
        )
        return
    say("\n", (counted(len(answer.suspects), "suspect"), "bold"), (", the likeliest first", "dim"))
    for number, each in enumerate(answer.suspects, 1):
        where = f"  {counted(each.depth, 'step')} upstream" if each.depth else ""
        where += ", only scheduled before it" if each.ordering_only else ""
        headline = (f"{_HEADLINES[each.cause]}: ", "bold red")
        say(f"{number:3}. ", headline, _name(each.node), (where, "dim"))
        say("     ", each.message.replace("\n", "\n     "))
        say(("     Ask: ", "dim"), whom_to_ask(each.owners))


def _formula_lines(answer: Explanation) -> Iterator["Text"]:
    """A line for each calculation, under the one that uses it. A chain of copies is one line."""
    formulas = {each.column.id: each for each in answer.formulas}
    pending = [(each, 1) for each in reversed(answer.formulas) if each.depth == 0]
    shown: set[str] = set()
    while pending:
        formula, indent = pending.pop()
        line = text("  " * min(indent, _DEEPEST_INDENT), _name(formula.column))
        while formula.column.id not in shown and (source := _copied_from(formula, formulas)):
            shown.add(formula.column.id)
            line.append_text(text((" ← ", "dim"), _name(source.column)))
            formula = source
        if formula.column.id in shown:
            yield text(line, ("  (as above)" if formula.inputs else "", "dim"))
            continue
        shown.add(formula.column.id)
        yield text(line, *_making(formula, answer))
        for part in formula.definitions:
            yield text("  " * min(indent + 1, _DEEPEST_INDENT), ("where ", "dim"), (part, "bold"))
        pending += ((formulas[n], indent + 1) for n in reversed(formula.inputs) if n in formulas)


def _copied_from(formula: Formula, formulas: dict[str, Formula]) -> "Formula | None":
    is_copy = (
        not (formula.expression or formula.doubt or formula.shortened) and len(formula.inputs) == 1
    )
    return formulas.get(formula.inputs[0]) if is_copy else None


def _making(formula: Formula, answer: Explanation) -> Iterator[tuple[str, str]]:
    if formula.expression:
        yield f" = {formula.expression}", "bold"
        yield _place(formula.file, formula.line), "dim"
    wholes = [answer.nodes[each].name for each in formula.inputs if not each.startswith("column:")]
    if wholes:
        yield f" from {', '.join(wholes)}", "green"
    if formula.doubt:
        yield f"  [not certain: {formula.doubt}]", "yellow"


def _stage_lines(stage: Stage) -> Iterator["Text"]:
    run = stage.run
    counts = [(_row_counts(run), ""), (f"  {readable(run.finished_at)}", "dim")] if run else []
    changed = ("  [its rules have changed since]" if stage.changed_since_run else "", "yellow")
    yield text("  ", _name(stage.table), "  ", *counts or [("no good run", "yellow")], changed)
    routine = [each for each in stage.rules if _is_routine(each, stage)]
    for rule in (each for each in stage.rules if not _is_routine(each, stage)):
        name = rule.kind if rule.kind and rule.name.startswith("transformations[") else rule.name
        described = (
            f"{name}: {rule.expression}" if rule.expression else f"{name}, as the run applied it"
        )
        yield text(_removed(rule), described, (_place(rule.file, rule.line), "dim"))
    if routine:
        checks = counted(len(routine), "check")
        yield text(_removed(routine[0]), (f"{checks} of types and required fields", "dim"))


def _row_counts(run: Run) -> str:
    counts = {
        "read": run.rows_read,
        "deduplicated": run.rows_deduplicated or None,
        "filtered": run.rows_filtered or None,
        "quarantined": run.rows_quarantined or None,
        "written": run.rows_written,
    }
    described = (f"{rows:,} {how}" for how, rows in counts.items() if rows is not None)
    return ", ".join(described) or "rows not counted"


def _is_routine(rule: AppliedRule, stage: Stage) -> bool:
    is_new = stage.changed_since_run and rule.rows_removed is None
    return rule.name.endswith(_ROUTINE_CHECKS) and not rule.rows_removed and not is_new


def _removed(rule: AppliedRule) -> tuple[str, str]:
    rows = rule.rows_removed
    shown = "?" if rows is None else f"-{rows:,}" if rows else "0"
    return f"{shown:>10}  ", "bold yellow" if rows else "dim"


def _name(node: Node) -> "Text":
    return text((qualified(node), "cyan"))


def _place(file: str | None, line: int | None) -> str:
    return "  " + ":".join(str(part) for part in (file, line) if part) if file else ""
