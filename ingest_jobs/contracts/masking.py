"""Which columns to mask. A mask follows the value: into copies of it, and on from upstream."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

from catalog.model.masks import strength
from catalog.olc.contract import FieldDefinition
from catalog.sql.relation import Input, Reveals
from ingest_jobs.contracts import casts
from ingest_jobs.contracts.frames import Frame
from ingest_jobs.contracts.strategies import Masker

Origin = tuple[str, str]  # an input, and a column of it in lower case


@dataclass(frozen=True)
class Masking:
    fields: Mapping[str, FieldDefinition]  # by lower-cased name
    upstream: Mapping[Origin, str]  # the strategy by which an input's column is masked already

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
                        found[origin] = _strongest([mask, found.get(origin, mask)])
        return found

    def wanted(self, rows: Frame, name: str, secrets: Mapping[Origin, Masker]) -> Masker | None:
        """A column's own mask, or that of a masked field whose value could be read from it."""
        field = self.fields.get(name.lower())
        if field and (field.masking or ("pii" in field.model_fields_set and not field.protected)):
            return Masker.of(field)
        type_ = rows.type_of(name)
        if not (casts.is_text(type_) or casts.is_nested(type_) or rows.is_copy(name)):
            return None
        # A field that is declared plain stays so, even if a masked one is made from it.
        origins = [each for each in _origins(rows, name) if not field or each[1] != name.lower()]
        masks = [secrets[origin] for origin in origins if origin in secrets]
        return _strongest(masks) if masks else None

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
        return with_masks(rows, due), masked


def with_masks(rows: Frame, masks: Mapping[str, Masker]) -> Frame:
    if not masks:
        return rows
    values = {
        name: casts.null(rows.type_of(name))
        if mask.strategy == "nullify"
        else mask.expression(rows.text(name))
        for name, mask in masks.items()
    }
    rows = rows.then(rows.select(rows.replacing(values)))
    if functions := {name: each for name, mask in masks.items() if (each := mask.function())}:
        return replace(rows, name=rows.engine.apply(rows.name, functions))
    return rows


def origin_of(each: Input) -> Origin:
    return each.table, each.column.lower()


def _origins(rows: Frame, name: str) -> list[Origin]:
    return [origin_of(each) for each in rows.inputs_of(name) if each.reveals is Reveals.VALUE]


def _strongest(masks: Iterable[Masker]) -> Masker:
    return max(masks, key=lambda mask: strength(mask.strategy))
