"""Changes to how a table's columns are made, and to which rows it has."""

from collections.abc import Iterator
from functools import cached_property
from itertools import zip_longest

from msgspec.structs import replace

from catalog.model.ids import fold
from catalog.model.secrets import redact
from catalog.olc.columns.derivation import ContractLineage, Output, contract_lineage
from catalog.olc.columns.rules import checks
from catalog.olc.loaded import LoadedContract
from catalog.olc.yaml_file import FieldPath
from catalog.review.diff.changes import Change, ChangeCode
from catalog.review.diff.pair import Pair
from catalog.review.diff.steps import Placed, StepEffect, mentions, placed, steps_of
from catalog.sql.relation import Input, Rest


class Logic:
    def __init__(self, pair: Pair) -> None:
        self._pair = pair
        self.old, self.new = contract_lineage(pair.old), contract_lineage(pair.new)
        self._old_outputs, self._new_outputs = _by_name(self.old), _by_name(self.new)
        self._old_steps, self._new_steps = steps_of(pair.old.contract), steps_of(pair.new.contract)
        self._altered: dict[str, FieldPath] = {}  # each column, with the step that alters it
        self._rows_altered_at: StepEffect | None = None
        self._follow_alterations()

    def made_alike(self, old_name: str, new_name: str) -> bool:
        old, new = self._old_outputs.get(old_name), self._new_outputs.get(new_name)
        return bool(old and new and old.column.formula == new.column.formula)

    def column_change(self, name: str) -> Change | None:
        old, new = self._old_outputs.get(fold(name)), self._new_outputs.get(fold(name))
        before, after = (redact(each.column.formula) if each else "not made" for each in (old, new))
        if fold(before) != fold(after):
            what = f"was {before}, is {after}"
        elif fold(name) in self._altered or self._reads_other_columns(old, new):
            what = "a step that makes it changed"
        else:
            return None
        path = self._altered.get(fold(name)) or (new.field if new else ("transformations",))
        change = self._pair.of_column(ChangeCode.LOGIC_CHANGED, name, what, path)
        return replace(change, rejects_rows=fold(name) in self._deciding)

    def undeclared_changes(self) -> Iterator[Change]:
        """Columns that the table kept without naming them. Others may read them all the same."""
        if not self.old.keeps_undeclared:
            return
        pair, code, steps = self._pair, ChangeCode.LOGIC_CHANGED, ("transformations",)
        for name, (column, path, _) in self._new_outputs.items():
            is_new = name not in self._old_outputs and _passes(self.old.passed, name)
            if is_new and (fold(column.formula) != name or name in self._altered):
                what = f"was passed through undeclared, is {redact(column.formula)}"
                yield replace(pair.of_column(code, column.name, what, path), if_named=True)
        if not self.new.keeps_undeclared:
            what = "no longer keeps the columns that it does not declare"
            policies = [(*at, "schema_policy", "unknown_fields") for at in ((), ("server",))]
            change = pair.of_setting(code, what, *policies)
            if not self.new.passed:
                change = pair.of_table(code, what, steps)
            yield replace(change, doubt="it may read a column that the table does not declare")
            return
        made = {name for step in self._new_steps for name in step.columns}
        left_out = {name for rest in self.new.passed for name in rest.without}
        for name in sorted(left_out - self._old_outputs.keys() - self._new_outputs.keys()):
            if _passes(self.old.passed, name) and not _passes(self.new.passed, name):
                what = "was passed through undeclared, and is now left out"
                yield replace(pair.of_column(code, name, what, steps), if_named=name in made)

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

    @cached_property
    def _deciding(self) -> set[str]:
        """The columns by whose values a rule rejects rows, or a key merges them."""
        contract = self._pair.new.contract
        names = [name for check in checks(contract) if not check.cast for name in check.columns]
        if contract.materialization.strategy in ("merge", "scd2"):
            names += [*contract.primary_key, *contract.natural_key]
        return set(map(fold, names))

    def _reads_other_columns(self, old: Output | None, new: Output | None) -> bool:
        """Candidates only excuse: one more joined table makes more of them for every column."""
        before, after = _inputs(self._pair.old, old), _inputs(self._pair.new, new)
        return any(
            certain and used not in other
            for one, other in ((before, after), (after, before))
            for used, certain in one.items()
        )

    def _first_step_with_other_rows(self) -> StepEffect | None:
        old, new = (
            [each for each in steps if each.rows] for steps in (self._old_steps, self._new_steps)
        )
        for before, after in zip_longest(old, new):
            if not (before and after and before.rows == after.rows):
                return after or before
        return None

    def _follow_alterations(self) -> None:
        """A column is altered if its step is, or if it is made from one that is."""
        old, new = _parts(self._old_steps), _parts(self._new_steps)
        for index, step in enumerate(self._new_steps):
            earlier = set(self._altered)
            if step.rows:
                moved = (None, placed(self._new_steps, index, step.rows)) not in old
                if moved or mentions(step.rows, earlier):
                    self._rows_altered_at = self._rows_altered_at or step
            for name, how in step.columns.items():
                is_new = (name, placed(self._new_steps, index, how)) not in old
                if (is_new and fold(how) != name) or mentions(how, earlier):
                    self._altered.setdefault(name, step.path)
        for column, part in old - new:
            if column is not None and fold(part.text) != column:
                self._altered.setdefault(column, ("transformations",))


def _parts(steps: list[StepEffect]) -> set[tuple[str | None, Placed]]:
    """By the column that each makes, or None for what a step does to rows."""
    return {
        (name, placed(steps, index, text))
        for index, step in enumerate(steps)
        for name, text in (*step.columns.items(), (None, step.rows))
        if text
    }


def _passes(rests: list[Rest], name: str) -> bool:
    return any(name not in rest.without for rest in rests)


def _by_name(lineage: ContractLineage) -> dict[str, Output]:
    return {fold(each.column.name): each for each in lineage.outputs}


def _inputs(loaded: LoadedContract, output: Output | None) -> dict[tuple[str, str], bool]:
    """Each with whether it is certainly an input."""
    links = {f"links[{index}]": link.name for index, link in enumerate(loaded.contract.links)}
    used: tuple[Input, ...] = output.column.inputs if output else ()
    return {(links.get(i.table, i.table), fold(i.column)): not i.candidate for i in used}


def _conditions(lineage: ContractLineage) -> dict[str, None]:
    """What the steps filter, join and group by, in words."""
    return dict.fromkeys(
        f"{used.derivation} on {used.expression or used.column}"
        for used, path, cast in lineage.conditions
        if path[0] == "transformations" and not cast
    )
