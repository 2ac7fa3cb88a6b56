"""Changes to a table's columns: which there are, and what each declares."""

from collections.abc import Iterator
from typing import NamedTuple

from msgspec.structs import replace

from catalog.model.ids import fold
from catalog.model.masks import Mask, strength
from catalog.olc.columns.derivation import ContractLineage
from catalog.olc.columns.types import is_parsed
from catalog.olc.contract import FieldDefinition
from catalog.olc.loaded import LoadedContract
from catalog.olc.yaml_file import FieldPath
from catalog.review.diff.changes import Change, ChangeCode
from catalog.review.diff.logic import Logic
from catalog.review.diff.pair import Pair, differences
from catalog.review.diff.types import type_change

_CHECKS = (ChangeCode.NULLABILITY_TIGHTENED, ChangeCode.RULE_CHANGED)
_JUDGED_APART = {"name", "type", "required", "nullable", "pii", "phi", "sensitive"}
_CODE_OF_KEY = {
    **dict.fromkeys(("description", "tags"), ChangeCode.DESCRIPTION_CHANGED),
    **dict.fromkeys(("classification", "pii_vault"), ChangeCode.COMPLIANCE_CHANGED),
    **dict.fromkeys(
        ("masking", "masking_format", "security_groups"), ChangeCode.COMPLIANCE_CHANGED
    ),
    **dict.fromkeys(("extraction_task", "extraction_examples"), ChangeCode.LOGIC_CHANGED),
    **dict.fromkeys(("transformLogic", "transformSourceObjects"), ChangeCode.LOGIC_CHANGED),
    **dict.fromkeys(
        ("businessName", "examples", "transformDescription", "type_is_physical"),
        ChangeCode.DESCRIPTION_CHANGED,
    ),
    **dict.fromkeys(
        ("accepted_values", "min", "max", "max_length", "foreign_key", "rules", "quality"),
        ChangeCode.RULE_CHANGED,
    ),
}

_Difference = tuple[ChangeCode, str, str]  # with the key, and what happened


class _Column(NamedTuple):
    field: FieldDefinition
    path: FieldPath


def column_changes(pair: Pair, logic: Logic) -> Iterator[Change]:
    old, new = _columns(pair.old, logic.old), _columns(pair.new, logic.new)
    added = {name: column for name, column in new.items() if name not in old}
    for name, column in old.items():
        shown = column.field.name
        if name in new:
            field, path = new[name]
            for code, key, what in _field_changes(column.field, field):
                rejects = code in _CHECKS or (
                    code is ChangeCode.TYPE_CHANGED and is_parsed(field.type)
                )
                yield replace(pair.of_column(code, shown, what, (*path, key)), rejects_rows=rejects)
            if change := logic.column_change(shown):
                yield change
        elif successor := _successor(name, column, added, logic):
            renamed = added.pop(successor)
            what = f"removed, and seems to be {renamed.field.name} now"
            yield pair.of_column(ChangeCode.COLUMN_RENAMED, shown, what, renamed.path)
        else:
            yield pair.of_column(ChangeCode.COLUMN_REMOVED, shown, "removed", column.path)
    for field, path in added.values():
        yield pair.of_column(ChangeCode.COLUMN_ADDED, field.name, "added", path)
        if _never_null(field):
            what = "is required, so rows without it are rejected"
            change = pair.of_column(ChangeCode.NULLABILITY_TIGHTENED, field.name, what, path)
            yield replace(change, rejects_rows=True)
    if [name for name in old if name in new] != [name for name in new if name in old]:
        what = "its columns are in another order"
        yield pair.of_table(ChangeCode.SETTING_CHANGED, what, ("model", "fields"))


def _columns(loaded: LoadedContract, lineage: ContractLineage) -> dict[str, _Column]:
    """The declared columns, and those that a step makes and the table keeps all the same."""
    declared = {
        fold(field.name): _Column(field, ("model", "fields", index))
        for index, field in enumerate(loaded.contract.model.fields)
    }
    return declared | {
        fold(column.name): _Column(FieldDefinition(name=column.name), path)
        for column, path, _ in lineage.outputs
        if fold(column.name) not in declared
    }


def _successor(name: str, gone: _Column, added: dict[str, _Column], logic: Logic) -> str | None:
    """A new column that is made in the same way, or else has the same type and place."""
    made_alike = (each for each in added if logic.made_alike(name, each))
    placed_alike = (
        each
        for each, column in added.items()
        if (column.path, column.field.type) == (gone.path, gone.field.type)
    )
    return next(made_alike, None) or next(placed_alike, None)


def _field_changes(old: FieldDefinition, new: FieldDefinition) -> Iterator[_Difference]:
    if old.name != new.name:
        yield ChangeCode.SETTING_CHANGED, "name", f"is now spelt {new.name}"
    if old.type != new.type:
        code = type_change(old.type, new.type) if old.type else ChangeCode.SETTING_CHANGED
        yield code, "type", f"type was {old.type or 'not given'}, is {new.type or 'not given'}"
    if _never_null(old) and not _never_null(new):
        yield ChangeCode.NULLABILITY_LOOSENED, "required", "was required, and may now be null"
    elif _never_null(new) and not _never_null(old):
        what = "is now required, so rows without it are rejected"
        yield ChangeCode.NULLABILITY_TIGHTENED, "required", what
    yield from _flag_changes(old, new)
    masking = list(_masking_changes(old, new))
    yield from masking
    judged = _JUDGED_APART | {key for _, key, _ in masking}
    before, after = (each.model_dump(exclude=judged) for each in (old, new))
    for key in dict.fromkeys(path[0] for path, _, _ in differences(before, after)):
        yield _CODE_OF_KEY.get(key, ChangeCode.SETTING_CHANGED), key, f"{key} changed"


def _never_null(field: FieldDefinition) -> bool:
    return field.required or field.nullable is False


def _flag_changes(old: FieldDefinition, new: FieldDefinition) -> Iterator[_Difference]:
    for flag in ("pii", "phi", "sensitive"):
        if getattr(old, flag) and not getattr(new, flag):
            code = ChangeCode.COMPLIANCE_CHANGED if new.protected else ChangeCode.PII_FLAG_REMOVED
            yield code, flag, f"is no longer flagged {flag}"
        elif getattr(new, flag) and not getattr(old, flag):
            yield ChangeCode.PII_FLAG_ADDED, flag, f"is now flagged {flag}"
    if old.is_pii and not old.protected and not new.is_pii:
        key = "tags" if old.classification == new.classification else "classification"
        yield ChangeCode.PII_FLAG_REMOVED, key, "is no longer tagged or classified as PII"


def _masking_changes(old: FieldDefinition, new: FieldDefinition) -> Iterator[_Difference]:
    before, after = old.mask, new.mask
    if before != after:
        looser = strength(after) < strength(before)
        code = ChangeCode.MASKING_LOOSENED if looser else ChangeCode.MASKING_TIGHTENED
        yield code, "masking", f"masking was {before or 'none'}, is {after or 'none'}"
    elif before is Mask.PARTIAL and old.masking_format != new.masking_format:
        what = "masking_format changed, and may show more of the value"
        yield ChangeCode.MASKING_LOOSENED, "masking_format", what
    if before and (admitted := sorted(set(new.security_groups) - set(old.security_groups))):
        what = f"can now be seen unmasked by {', '.join(admitted)}"
        yield ChangeCode.MASKING_LOOSENED, "security_groups", what
