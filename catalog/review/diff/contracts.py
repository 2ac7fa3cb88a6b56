"""Pairs the contracts of two versions of a mesh, and compares each pair."""

from collections.abc import Iterator, Sequence
from typing import Any

from catalog.model import ids
from catalog.olc.layout import Layout
from catalog.olc.loaded import ContractFile, LoadedContract
from catalog.olc.registry import Domain, System, SystemSettings
from catalog.olc.yaml_file import Document
from catalog.review.diff.changes import Change, ChangeCode
from catalog.review.diff.columns import column_changes
from catalog.review.diff.logic import Logic
from catalog.review.diff.objectives import slo_changes
from catalog.review.diff.pair import Pair, Setting, differences
from catalog.review.diff.settings import setting_changes

_NOT_HANDED_DOWN = (
    "version",
    "cost",
    "notifications",
    "notifications_enabled",
    "products",
    "active_gates",
    "quality_coverage",
)


Contracts = dict[str, LoadedContract]
"""By the id of the table."""


def differing(files: Sequence[ContractFile], others: Sequence[ContractFile]) -> Contracts:
    """Only those are parsed whose text, or something that they inherit, differs."""
    same = {(each.file.name, each.fingerprint) for each in others}
    loaded = (each.load() for each in files if (each.file.name, each.fingerprint) not in same)
    # Of two contracts for one table, the one that runs counts.
    return {each.dataset_id: each for each in sorted(loaded, key=lambda each: each.enabled)}


def contract_changes(before: Contracts, after: Contracts) -> Iterator[Change]:
    added = {table: loaded for table, loaded in after.items() if table not in before}
    for table, loaded in before.items():
        if table in after:
            yield from _compared(Pair(loaded, after[table]))
        elif successor := _successor(loaded, added):
            pair = Pair(loaded, added.pop(successor))
            what = f"{ids.key_of(table)} is gone, and seems to be {ids.key_of(successor)} now"
            yield _of(pair.new, ChangeCode.DATASET_RENAMED, what, table)
            yield from _compared(pair)
        else:
            yield _of(loaded, ChangeCode.DATASET_REMOVED, f"{loaded.table}: removed", table)
    for table, loaded in added.items():
        yield _of(loaded, ChangeCode.DATASET_ADDED, f"{loaded.table}: added", table)


def registry_changes(old: Layout, new: Layout, environment: str) -> Iterator[Change]:
    """The keys of `_domain.yaml` and `_system.yaml` that show neither in a table nor the graph."""
    before = {each.document.file.name: each.document for each in _registries(old)}
    for registry in _registries(new):
        document = registry.document
        was = before.get(document.file.name, document)
        for key in {**was.data, **document.data}:
            unseen = key in _NOT_HANDED_DOWN or key not in SystemSettings.model_fields
            if unseen and not key.startswith("x-") and was.data.get(key) != document.data.get(key):
                place = document.file.name, document.line_of((key,))
                message = f"{registry.name}: {key} changed"
                yield Change(ChangeCode.DESCRIPTION_CHANGED, registry.id, message, *place)
        for other in _other_environments(was, document, environment):
            place = document.file.name, document.line_of(("environments", other))
            message = (
                f"{registry.name}: the environment '{other}' changed, but only '{environment}' "
                f"was compared; pass --env {other} --no-catalog to see what that breaks"
            )
            yield Change(ChangeCode.SETTING_CHANGED, registry.id, message, *place)


def _other_environments(old: Document, new: Document, chosen: str) -> list[str]:
    """Those whose variables differ, where the chosen environment does not show it."""

    def variables(document: Document, name: str) -> dict[str, Any]:
        blocks = document.value_at(("storage",)), document.value_at(("environments", name))
        return {k: v for block in blocks if isinstance(block, dict) for k, v in block.items()}

    def changed(name: str) -> list[tuple[Setting, Any, Any]]:
        return list(differences(variables(old, name), variables(new, name)))

    written = (each.value_at(("environments",)) for each in (old, new))
    names = dict.fromkeys(name for each in written if isinstance(each, dict) for name in each)
    shown = changed(chosen)
    return [name for name in names if any(each not in shown for each in changed(name))]


def _registries(layout: Layout) -> list[Domain | System]:
    return [*layout.domains, *layout.systems]


def _successor(gone: LoadedContract, added: dict[str, LoadedContract]) -> str | None:
    """A new table in the same file, or else the only one that has the same columns."""
    fields = gone.contract.model.fields
    in_its_file = [table for table, each in added.items() if each.file == gone.file]
    alike = [
        table for table, each in added.items() if fields and each.contract.model.fields == fields
    ]
    return next((found[0] for found in (in_its_file, alike) if len(found) == 1), None)


def _compared(pair: Pair) -> Iterator[Change]:
    logic = Logic(pair)
    yield from _switched(pair)
    yield from column_changes(pair, logic)
    yield from logic.undeclared_changes()
    yield from logic.row_changes()
    yield from slo_changes(pair)
    yield from setting_changes(pair)
    if pair.old.file != pair.new.file:
        yield pair.of_table(
            ChangeCode.DESCRIPTION_CHANGED, f"moved from {pair.old.file}", ("info",)
        )


def _switched(pair: Pair) -> Iterator[Change]:
    if pair.old.enabled == pair.new.enabled:
        return
    new, system = pair.new, pair.new.home.system
    if new.enabled:
        code, what = ChangeCode.DATASET_ENABLED, "now runs"
    else:
        how = "disabled" if new.registered else "no longer listed by its system"
        code, what = ChangeCode.DATASET_DISABLED, f"{how}, so it stops being refreshed"
    if system and new.registration:
        entry = ("contracts", system.settings.contracts.index(new.registration), "enabled")
        yield pair.written_in(system.document, code, what, entry)
    else:
        yield pair.of_table(code, what, ("info",))


def _of(loaded: LoadedContract, code: ChangeCode, message: str, table: str) -> Change:
    return Change(code, table, message, loaded.file, loaded.line_of("info"))
