"""Changes to how a table's columns are made, and to which rows it has."""

from collections.abc import Iterator
from itertools import zip_longest

from catalog.lineage.diff.changes import Change, ChangeCode
from catalog.lineage.diff.pair import Pair
from catalog.lineage.diff.steps import Step, mentions, steps_of
from catalog.model.ids import fold
from catalog.model.secrets import redact
from catalog.olc.columns.derivation import ContractLineage, Output, contract_lineage
from catalog.olc.columns.relation import Input
from catalog.olc.loaded import LoadedContract
from catalog.olc.yaml_file import FieldPath


class Logic:
    def __init__(self, pair: Pair) -> None:
        self._pair = pair
        self.old, self.new = contract_lineage(pair.old), contract_lineage(pair.new)
        self._old_outputs, self._new_outputs = _by_name(self.old), _by_name(self.new)
        self._old_steps, self._new_steps = steps_of(pair.old.contract), steps_of(pair.new.contract)
        self._altered: dict[str, FieldPath] = {}  # each column, with the step that alters it
        self._rows_altered_at: Step | None = None
        self._follow_alterations()

    def made_alike(self, old_name: str, new_name: str) -> bool:
        old, new = self._old_outputs.get(old_name), self._new_outputs.get(new_name)
        return bool(old and new and old.column.formula == new.column.formula)

    def column_change(self, name: str) -> Change | None:
        old, new = self._old_outputs.get(fold(name)), self._new_outputs.get(fold(name))
        before, after = (redact(each.column.formula) if each else "not made" for each in (old, new))
        if fold(before) != fold(after):
            what = f"was {before}, is {after}"
        elif fold(name) in self._altered or _inputs(self._pair.old, old) != _inputs(
            self._pair.new, new
        ):
            what = "a step that makes it changed"
        else:
            return None
        path = self._altered.get(fold(name)) or (new.field if new else ("transformations",))
        return self._pair.of_column(ChangeCode.LOGIC_CHANGED, name, what, path)

    def row_changes(self) -> Iterator[Change]:
        old, new = _conditions(self.old), _conditions(self.new)
        step = self._first_step_with_other_rows()
        if old != new:
            told = [f"no longer {text}" for text in old if text not in new]
            told += [f"now {text}" for text in new if text not in old]
            path = step.path if step else ("transformations",)
            what = f"its rows change: {redact('; '.join(told))}"
            yield self._pair.of_table(ChangeCode.FILTER_CHANGED, what, path)
        elif step:
            doubt = f"the effect of the change to the {step.kind} step is not known"
            what = f"its {step.kind} step changed in a way that may bear on every row"
            yield self._pair.of_table(ChangeCode.FILTER_CHANGED, what, step.path, doubt)
        elif step := self._rows_altered_at:
            what = f"its {step.kind} step picks rows by a column whose logic changed"
            yield self._pair.of_table(ChangeCode.FILTER_CHANGED, what, step.path)

    def _first_step_with_other_rows(self) -> Step | None:
        old, new = (
            [each for each in steps if each.rows] for steps in (self._old_steps, self._new_steps)
        )
        for before, after in zip_longest(old, new):
            if not (before and after and before.rows == after.rows):
                return after or before
        return None

    def _follow_alterations(self) -> None:
        """A column is altered if its step is, or if it is made from one that is."""
        old, new = (
            {part for step in steps for part in step.columns.items()}
            for steps in (self._old_steps, self._new_steps)
        )
        for step in self._new_steps:
            earlier = set(self._altered)
            if step.rows and mentions(step.rows, earlier):
                self._rows_altered_at = self._rows_altered_at or step
            for name, how in step.columns.items():
                is_new = (name, how) not in old and fold(how) != name
                if is_new or mentions(how, earlier):
                    self._altered.setdefault(name, step.path)
        for name, how in old - new:
            if fold(how) != name:
                self._altered.setdefault(name, ("transformations",))


def _by_name(lineage: ContractLineage) -> dict[str, Output]:
    return {fold(each.column.name): each for each in lineage.outputs}


def _inputs(loaded: LoadedContract, output: Output | None) -> set[tuple[str, str]]:
    """Candidates are left out: one more joined table makes more of them for every column."""
    links = {f"links[{index}]": link.name for index, link in enumerate(loaded.contract.links)}
    used: tuple[Input, ...] = output.column.inputs if output else ()
    return {(links.get(i.table, i.table), fold(i.column)) for i in used if not i.candidate}


def _conditions(lineage: ContractLineage) -> dict[str, None]:
    """What the steps filter, join and group by, in words."""
    return dict.fromkeys(
        f"{used.derivation} on {used.expression or used.column}"
        for used, path, cast in lineage.conditions
        if path[0] == "transformations" and not cast
    )
