"""Which columns to mask. A mask follows the value: into copies of it, and on from upstream."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Self

from sqlglot import exp

from catalog.model.kinds import NodeKind
from catalog.model.masks import Mask, strength
from catalog.olc.contract import FieldDefinition
from catalog.sql.relation import Derivation, Input, Reveals
from ingest_jobs.contracts import casts
from ingest_jobs.contracts.expressions import column, select
from ingest_jobs.contracts.frames import Frame
from ingest_jobs.contracts.strategies import Masker

Origin = tuple[str, str]  # an input, and a column of it in lower case

_CAST = re.compile(
    r"(?i)(?:TRY_)?(?:CAST|DATE|TO_DATE|TO_TIMESTAMP|TO_NUMBER)"
    r"\((?:\w+\.)?`?([\w ]+?)`?(?: AS \w+(?:\([\d, ]+\))?|, '[^']*')?\)"
)


@dataclass(frozen=True)
class Masking:
    fields: Mapping[str, FieldDefinition]  # by lower-cased name
    upstream: Mapping[Origin, str]  # the strategy by which an input's column is masked already
    salt_of: Callable[[str], str]  # given a column

    def arrived(self, rows: Frame, name: str) -> str | None:
        """The strategy that had masked all of a column's values before this run read them."""
        found = [self.upstream.get(origin) for origin in _origins(rows, name)]
        if not found or not (casts.is_text(rows.type_of(name)) or rows.is_copy(name)):
            return None
        return min(found, key=strength)

    def secrets(self, *frames: Frame) -> dict[Origin, Masker]:
        """The inputs from which the contract's masked fields are made."""
        found: dict[Origin, Masker] = {}
        for rows in frames:
            for name, field in self.fields.items():
                if (mask := Masker.of(field)) and rows.find(name):
                    for origin in _origins(rows, name):
                        found[origin] = strongest([mask, found.get(origin, mask)])
        return found

    def wanted(self, rows: Frame, name: str, secrets: Mapping[Origin, Masker]) -> Masker | None:
        """A column's own mask, or that of a masked field whose value could be read from it."""
        field = self.fields.get(name.lower())
        if field and (field.masking or self.is_exempt(name)):
            return Masker.of(field)
        # A field that is declared plain stays so, even if a masked one is made from it.
        origins = [
            each for each in origins_held(rows, name) if not field or each[1] != name.lower()
        ]
        masks = [secrets[origin] for origin in origins if origin in secrets]
        return strongest(masks) if masks else None

    def conceals(self, rows: Frame, name: str, secrets: Mapping[Origin, Masker]) -> bool:
        """Whether a message must not quote a column's values."""
        field = self.fields.get(name.lower())
        flagged = field is not None and (field.protected or bool(Masker.of(field)))
        return flagged or any(origin in secrets for origin in _origins(rows, name))

    def apply(self, rows: Frame, secrets: Mapping[Origin, Masker]) -> tuple[Frame, dict[str, str]]:
        """The rows, masked, and the strategy of each column that is masked now or came so."""
        due, masked = {}, {}
        for name in rows.visible:
            before, mask = self.arrived(rows, name), self.wanted(rows, name, secrets)
            if mask and strength(mask.strategy) > strength(before):
                in_part = any(self.upstream.get(o) == mask.strategy for o in _origins(rows, name))
                due[name] = replace(mask, spares_masked=in_part)
                masked[name] = mask.strategy
            elif before:
                masked[name] = before
        return self.with_masks(rows, due), masked

    def is_exempt(self, name: str) -> bool:
        """Whether a field is declared `pii: false`."""
        field = self.fields.get(name.lower())
        return field is not None and "pii" in field.model_fields_set and not field.protected

    def masker(self, name: str, strategy: str, spares_masked: bool) -> Masker:
        field = self.fields.get(name.lower())
        own = field and Masker.of(field)
        return Masker(strategy, own.format if own else None, spares_masked)

    def for_rejected(self, final: Frame) -> Self:
        """A field that is declared plain stays so only if the table, too, has it as it came."""
        fields = {
            name: field
            for name, field in self.fields.items()
            if field.masking
            or self.is_exempt(name)
            or any(own == name for _, own in origins_held(final, name))
        }
        return replace(self, fields=fields)

    def with_masks(self, rows: Frame, masks: Mapping[str, Masker]) -> Frame:
        if not masks:
            return rows
        salts = {n: self.salt_of(n) for n, mask in masks.items() if mask.strategy == Mask.HASH}
        held = {salt: _held(rows, salt) for salt in set(salts.values())}
        values = {
            name: casts.null(rows.type_of(name))
            if mask.strategy == Mask.NULLIFY
            else mask.expression(rows.text(name), held[salts[name]] if name in salts else None)
            for name, mask in masks.items()
        }
        rows = rows.then(rows.select(rows.replacing(values)))
        if functions := {name: each for name, mask in masks.items() if (each := mask.function())}:
            return replace(rows, name=rows.engine.apply(rows.name, functions))
        return rows


def origin_of(each: Input) -> Origin:
    return each.table, each.column.lower()


def origins_held(rows: Frame, name: str) -> list[Origin]:
    """The inputs whose values could be read from a column."""
    return _origins(rows, name) if rows.find(name) and _can_hold_values(rows, name) else []


def key_of(origin: Origin) -> str:
    """An origin as the ledger records it. A file's name is left out, since it varies."""
    table, name = origin
    prefix = NodeKind.DATASET.prefix
    return f"{table.removeprefix(prefix)}.{name}" if table.startswith(prefix) else name


def made_from(rows: Frame, name: str) -> set[str]:
    return set(map(key_of, origins_held(rows, name)))


def strongest(masks: Iterable[Masker]) -> Masker:
    return max(masks, key=lambda mask: strength(mask.strategy))


def _held(rows: Frame, salt: str) -> exp.Expr:
    """The salt, from a relation of its own: a contract's SQL can ask for the text of a query."""
    value = exp.Literal.string(salt).as_("salt")
    name, _ = rows.engine.define(exp.select(value), keep=True)
    return select({"salt": column("salt")}, name).subquery()


def _can_hold_values(rows: Frame, name: str) -> bool:
    type_ = rows.type_of(name)
    is_cast = any(_is_cast(rows, each) for each in rows.inputs_of(name))
    return casts.is_text(type_) or casts.is_nested(type_) or rows.is_copy(name) or is_cast


def _is_cast(rows: Frame, used: Input) -> bool:
    """Whether an input, or a copy of it, is only converted to another type."""
    if used.derivation is not Derivation.COMPUTED or not (
        it := _CAST.fullmatch(used.expression or "")
    ):
        return False
    return it[1].lower() == used.column.lower() or rows.is_copy(it[1])


def _origins(rows: Frame, name: str) -> list[Origin]:
    return [origin_of(each) for each in rows.inputs_of(name) if each.reveals is Reveals.VALUE]
