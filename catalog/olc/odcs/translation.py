"""One object of an ODCS `schema`, in the terms of an OLC contract."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import reduce
from operator import getitem
from typing import Any

from open_data_contract_standard import model as odcs
from pydantic import BaseModel

from catalog.model import ids
from catalog.model.findings import Finding, FindingCode
from catalog.olc.validation import finding_at
from catalog.olc.yaml_file import Document, FieldPath, field_name, steps_of

_Path = tuple[str | int, ...]

_PERSONAL = re.compile(r"(?<![a-z])(?:pii|phi|personal|sensitive)(?![a-z])")
_NEGATED = re.compile(
    r"(?<![a-z])(?:non?|not)[\W_]*(?:pii|phi|personal|sensitive)|[:=] ?(?:false|no)$"
)
_TRANSLATED = {
    *("name", "physicalName", "description", "tags", "required", "primaryKey", "classification"),
    *("physicalType", "logicalType"),
}
_DESCRIPTIVE = {
    *("id", "businessName", "authoritativeDefinitions", "examples", "synonyms", "context"),
    *("transformDescription", "description", "name", "apiVersion", "contractCreatedTs", "support"),
}
_OBJECTIVES = {
    **dict.fromkeys(("latency", "ly", "freshness"), "freshness"),
    **dict.fromkeys(("availability", "av"), "availability"),
    **dict.fromkeys(("retention", "re"), "retention"),
}
_DAYS_IN = {**dict.fromkeys(("y", "yr", "year", "years"), 365), "month": 30, "months": 30}


@dataclass(frozen=True)
class Translated(Document):
    """OLC's keys, whose lines and names are those of the ODCS keys that they came from."""

    original: Document
    origins: dict[_Path, _Path]

    def name_of(self, field: FieldPath) -> str:
        return field_name(self._origin(field))

    def line_of(self, field: str | FieldPath) -> int:
        return self.original.line_of(self._origin(field))

    def has(self, field: str | FieldPath) -> bool:
        return self.value_at(field) is not None

    def value_at(self, field: str | FieldPath) -> Any:
        with suppress(LookupError, TypeError):
            return reduce(getitem, steps_of(field), self.data)  # type: ignore[arg-type]

    def _origin(self, field: str | FieldPath) -> _Path:
        path = tuple(steps_of(field))
        prefixes = (path[:end] for end in range(len(path), -1, -1))
        return next(self.origins[each] for each in prefixes if each in self.origins)


def physical_name(element: odcs.SchemaObject | odcs.SchemaProperty) -> str:
    return (element.physicalName or element.name or "").strip()


def is_personal(column: odcs.SchemaProperty) -> bool:
    """By its classification, a tag or a custom property, or those of a field nested in it."""
    custom = (f"{each.property}:{each.value}" for each in column.customProperties or ())
    words = (each for each in custom if " " not in each)  # not prose
    labels = (column.classification or "", *(column.tags or ()), *words)
    nested = [*(column.properties or ()), column.items]
    if column.map:
        nested += (column.map.key, column.map.value)
    return any(
        _PERSONAL.search(label) and not _NEGATED.search(label) for label in map(str.lower, labels)
    ) or any(map(is_personal, filter(None, nested)))


class Translation:
    def __init__(
        self, contract: odcs.OpenDataContractStandard, index: int, document: Document
    ) -> None:
        self._contract = contract
        self._tables = contract.schema_ or []
        self._table = self._tables[index]
        self._at: _Path = ("schema", index)
        self._document = document
        self._data: dict[str, Any] = {}
        self._origins: dict[_Path, _Path] = {(): self._at}
        self.findings: list[Finding] = []

    def translated(self) -> Translated:
        self._describe()
        self._add_columns()
        self._add_team()
        self._add_service_levels()
        return Translated(self._document.file, self._data, self._document, self._origins)

    def _put(self, path: _Path, value: Any, origin: _Path) -> None:
        self._origins[path] = origin
        if value is not None:
            block = self._data
            for key in path[:-1]:
                block = block.setdefault(str(key), {})
            block[str(path[-1])] = value

    def _append(self, path: _Path, value: Any, origin: _Path) -> None:
        items = self._data.setdefault(str(path[0]), {}).setdefault(path[1], [])
        self._origins[(*path, len(items))] = origin
        items.append(value)

    def _describe(self) -> None:
        contract, table, at = self._contract, self._table, self._at
        purpose = contract.description and contract.description.purpose
        self._put(("version",), contract.version, ("version",))
        self._put(("info", "title"), table.businessName or table.name, at)
        self._put(("info", "description"), table.description or purpose, (*at, "description"))
        self._put(("info", "status"), contract.status, ("status",))
        self._put(("info", "domain"), contract.domain, ("domain",))
        self._put(("info", "system"), contract.dataProduct, ("dataProduct",))
        self._put(("tags",), [*(contract.tags or ()), *(table.tags or ())], (*at, "tags"))
        self._put(("model", "grain"), table.dataGranularityDescription, at)
        self._put(("quality", "checks"), _plain(table.quality), (*at, "quality"))
        self._origins["materialization",] = self._origins["server",] = ("servers",)
        # Whatever has no counterpart is kept, so that `diff` reports a change to it.
        placed = {"schema", "team", "slaProperties", "version", "status", "tags", "properties"}
        placed |= {"quality", "domain", "dataProduct", "dataGranularityDescription", "physicalName"}
        for block, model, origin in (("contract", contract, ()), ("schema", table, at)):
            for key, value in _plain(model).items():
                if key not in placed:
                    home = ("metadata", block) if key in _DESCRIPTIVE else (block,)
                    self._put((*home, key), value, (*origin, key))

    def _add_columns(self) -> None:
        columns = self._table.properties or []
        for position, column in enumerate(columns):
            origin = (*self._at, "properties", position)
            if not physical_name(column):
                raise self._document.error(origin, f"{field_name(origin)} needs 'name'")
            field = {key: value for key, value in _plain(column).items() if key not in _TRANSLATED}
            field |= {
                "name": physical_name(column),
                "type": column.physicalType or column.logicalType,
                "type_is_physical": column.physicalType is not None,
                "description": column.description,
                "tags": column.tags,
                "required": column.required,
                "classification": column.classification,
                "pii": is_personal(column),
            }
            self._append(("model", "fields"), field, origin)
        key = sorted(
            filter(lambda c: c.primaryKey, columns), key=lambda c: c.primaryKeyPosition or 0
        )
        self._put(("primary_key",), list(map(physical_name, key)), (*self._at, "properties"))

    def _add_team(self) -> None:
        team, support = self._contract.team, self._contract.support or []
        if isinstance(team, odcs.Team) and team.name:
            slack = (each.channel for each in support if ids.fold(each.tool or "") == "slack")
            group = {"name": team.name, "slack": next(slack, None)}
            self._append(("ownership", "team"), group, ("team", "name"))
        members = team.members if isinstance(team, odcs.Team) else team
        listed_at = ("team", "members") if isinstance(team, odcs.Team) else ("team",)
        for index, member in enumerate(members or ()):
            if not member.dateOut:
                is_email = "@" in (member.username or "")[1:]
                contact = {
                    "name": member.name if is_email else member.username or member.name,
                    "email": member.username if is_email else None,
                    "role": member.role and member.role.lower(),
                }
                owns = "owner" in (contact["role"] or "")
                self._append(("info", "owner" if owns else "contact"), contact, (*listed_at, index))
        for index, channel in enumerate(support):
            if address := re.match(r"mailto:([^?]+)", channel.url or ""):
                self._append(("ownership", "support"), address[1], ("support", index))

    def _add_service_levels(self) -> None:
        for index, sla in enumerate(self._contract.slaProperties or ()):
            origin = ("slaProperties", index)
            for column in self._columns_meant(
                sla.element or self._contract.slaDefaultElement, origin
            ):
                objective = _OBJECTIVES.get(ids.fold(sla.property or ""))
                if objective == "retention":
                    self._put(("compliance", "retention"), _amount(sla), origin)
                elif objective and objective not in self._data.get("service_levels", {}):
                    promise = {"threshold": _amount(sla, in_days=True), "field": column}
                    self._put(("service_levels", objective), promise, origin)
                else:
                    self._append(("compliance", "sla"), _plain(sla), origin)
                break

    def _columns_meant(self, elements: str | None, origin: _Path) -> Iterator[str | None]:
        """Those of this table among `table.column, …`; None stands for the table as a whole."""
        for element in (elements or "").split(","):
            *qualifiers, last = ids.split_name(element.strip()) or [""]
            named = [each for each in self._tables if is_named(each, (qualifiers or [last])[-1])]
            having = [each for each in self._tables if column_of(each, last)]
            if last and not (named or having) and self._table is self._tables[0]:
                message = f"{field_name(origin)} is for '{element.strip()}', which is not in schema"
                code = FindingCode.UNREADABLE_SLO
                self.findings.append(finding_at(self._document, origin, code, message, None))
            if not last or any(each is self._table for each in named or having):
                yield column_of(self._table, last) or (last if qualifiers else None)


def is_named(element: odcs.SchemaObject | odcs.SchemaProperty, name: str) -> bool:
    return ids.fold(name) in {ids.fold(element.name or ""), ids.fold(physical_name(element))}


def column_of(table: odcs.SchemaObject, name: str) -> str | None:
    return next((physical_name(c) for c in table.properties or () if is_named(c, name)), None)


def _amount(sla: odcs.ServiceLevelAgreementProperty, *, in_days: bool = False) -> str:
    unit = ids.fold(sla.unit or "").replace("percent", "%")
    if in_days and unit in _DAYS_IN and isinstance(sla.value, int | float):
        return f"{sla.value * _DAYS_IN[unit]}d"
    return f"{sla.value}{unit}"


def _plain(value: Any) -> Any:
    if isinstance(value, BaseModel):
        return value.model_dump(by_alias=True, exclude_none=True)
    return list(map(_plain, value)) if isinstance(value, list) else value
