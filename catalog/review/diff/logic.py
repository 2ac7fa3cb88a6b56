"""Changes to how a table's columns are made, and to which rows it has."""

from collections.abc import Iterator
from functools import cached_property
from itertools import zip_longest

from msgspec.structs import replace

from catalog.model.ids import fold
from catalog.model.secrets import redact
from catalog.olc.columns.derivation import ContractLineage, Output, RowStep, contract_lineage
from catalog.olc.columns.fingerprints import fingerprint_settings
from catalog.olc.columns.rules import checks
from catalog.olc.loaded import LoadedContract
from catalog.review.diff.changes import Change, ChangeCode
from catalog.review.diff.pair import Pair
from catalog.sql.relation import Column, Input, Rest


class Logic:
    def __init__(self, pair: Pair) -> None:
        self._pair = pair
        self.old, self.new = contract_lineage(pair.old), contract_lineage(pair.new)
        self._old_outputs, self._new_outputs = _by_name(self.old), _by_name(self.new)
        # Then a fingerprint changes only with an input's settings, which are changes of their own.
        self._same_steps = pair.old.contract.transformations == pair.new.contract.transformations

    def made_alike(self, old_name: str, new_name: str) -> bool:
        old, new = self._old_outputs.get(old_name), self._new_outputs.get(new_name)
        return bool(old and new and old.column.formula == new.column.formula)

    def column_change(self, name: str) -> Change | None:
        old, new = self._old_outputs.get(fold(name)), self._new_outputs.get(fold(name))
        before, after = (_whole(each.column) if each else "not made" for each in (old, new))
        is_alike = _logic(old) == _logic(new) or (self._same_steps and before == after)
        if is_alike and not self._reads_other_columns(old, new):
            return None
        what = "a step that makes it changed" if before == after else f"was {before}, is {after}"
        earlier = {logic for _, logic in self.old.column_steps.get(fold(name), ())}
        steps = (
            at for at, logic in self.new.column_steps.get(fold(name), ()) if logic not in earlier
        )
        path = next(steps, new.field if new else ("transformations",))
        change = self._pair.of_column(ChangeCode.LOGIC_CHANGED, name, what, path)
        return replace(change, rejects_rows=fold(name) in self._deciding)

    def undeclared_changes(self) -> Iterator[Change]:
        """Columns that the table kept without naming them. Others may read them all the same."""
        if not self.old.keeps_undeclared:
            return
        pair, code, steps = self._pair, ChangeCode.LOGIC_CHANGED, ("transformations",)
        for name, (column, path, _) in self._new_outputs.items():
            is_new = name not in self._old_outputs and _passes(self.old.passed, name)
            if is_new and column.logic != name:
                what = f"was passed through undeclared, is {_whole(column)}"
                yield replace(pair.of_column(code, column.name, what, path), if_named=True)
        if not self.new.keeps_undeclared:
            what = "no longer keeps the columns that it does not declare"
            policies = [(*at, "schema_policy", "unknown_fields") for at in ((), ("server",))]
            change = pair.of_setting(code, what, *policies)
            if not self.new.passed:
                change = pair.of_table(code, what, steps)
            yield replace(change, doubt="it may read a column that the table does not declare")
            return
        made = self.new.column_steps
        left_out = {name for rest in self.new.passed for name in rest.without}
        for name in sorted(left_out - self._old_outputs.keys() - self._new_outputs.keys()):
            if _passes(self.old.passed, name) and not _passes(self.new.passed, name):
                what = "was passed through undeclared, and is now left out"
                yield replace(pair.of_column(code, name, what, steps), if_named=name in made)

    def row_changes(self) -> Iterator[Change]:
        old, new = _conditions(self.old), _conditions(self.new)
        step = self._first_step_with_other_rows()
        if step is None and set(map(fold, old)) == set(map(fold, new)):
            return
        path = step.field if step else ("transformations",)
        if old != new or step is None:
            parts = [f"no longer {text}" for text in old if text not in new]
            parts += [f"now {text}" for text in new if text not in old]
            what = f"its rows change: {redact('; '.join(parts))}"
            yield self._pair.of_table(ChangeCode.FILTER_CHANGED, what, path)
        elif self._is_as_it_was(step):
            what = f"its {step.kind} step picks rows by logic that changed before it"
            yield self._pair.of_table(ChangeCode.FILTER_CHANGED, what, path)
        else:
            doubt = f"the effect of the change to the {step.kind} step is not known"
            what = f"its {step.kind} step changed in a way that may bear on every row"
            yield self._pair.of_table(ChangeCode.FILTER_CHANGED, what, path, doubt)

    def _is_as_it_was(self, step: RowStep) -> bool:
        old, new = (
            fingerprint_settings({step.kind: each.document.value_at(step.field)})
            for each in (self._pair.old, self._pair.new)
        )
        return old == new

    @cached_property
    def _deciding(self) -> set[str]:
        """The columns by whose values a rule rejects rows, or a key merges them."""
        contract = self._pair.new.contract
        names = [name for check in checks(contract) if not check.cast for name in check.columns]
        if contract.materialization.strategy in ("merge", "scd2"):
            names += [*contract.primary_key, *contract.natural_key]
        return set(map(fold, names))

    def _reads_other_columns(self, old: Output | None, new: Output | None) -> bool:
        """Whether a certain input came or went. Candidates vary with every joined table."""
        before, after = _inputs(self._pair.old, old), _inputs(self._pair.new, new)
        return any(
            certain and used not in other
            for one, other in ((before, after), (after, before))
            for used, certain in one.items()
        )

    def _first_step_with_other_rows(self) -> RowStep | None:
        if self._same_steps:
            return None
        for before, after in zip_longest(self.old.row_steps, self.new.row_steps):
            if not (before and after and before.logic == after.logic):
                return after or before
        return None


def _logic(output: Output | None) -> str | None:
    return output.column.logic if output else None


def _whole(column: Column) -> str:
    where = f" (where {'; '.join(column.definitions)})" if column.definitions else ""
    return redact(column.formula + where)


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
