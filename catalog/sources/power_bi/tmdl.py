"""Reads TMDL, the text form of a semantic model, into what model.bim would hold."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from textwrap import dedent
from typing import Any

from msgspec import ValidationError, convert

from catalog.model.errors import BadInput
from catalog.sources.power_bi.tabular import Model, Table

_NAME = r"'(?:[^']|'')*+'|[^'=\s](?:[^=]*[^=\s])?"
_PROPERTY = re.compile(r"(\w+)\s*:\s*(.*)")
_DECLARATION = re.compile(rf"(\w+)(?:\s++({_NAME}))?\s*+(?:=\s*(.*))?")
_QUALIFIED = re.compile(r"('(?:[^']|'')*+'|[^.']*+)\.(.+)")
_FENCE = "```"
_LEVEL = 4  # the width of a tab
_MAX_DEPTH = 20

# Keywords may be in any letter case. What is not listed here has no bearing on lineage.
_LISTS = {
    "hierarchy": "hierarchies",
    **{
        each.lower(): each + "s"
        for each in (
            *("table", "column", "measure", "level", "partition", "variation", "relationship"),
            *("expression", "function", "role", "tablePermission", "calculationItem", "dataSource"),
        )
    },
}
_REFERENCES = ("column", "dataSource", "expressionSource", "relationship", "sortByColumn")
_PARTS = (
    *("calculationGroup", "detailRowsDefinition", "formatStringDefinition", "kpi"),
    *("refreshPolicy", "relatedColumnDetails", "source", "connectionDetails", "address"),
)
_VALUES = (
    *("dataType", "sourceColumn", "isHidden", "isActive", "crossFilteringBehavior", "expression"),
    *("query", "entityName", "schemaName", "sourceExpression", "connectionString", "provider"),
    *("protocol", "server", "database", "path", "url"),
    *("targetExpression", "statusExpression", "trendExpression"),
)
_KEYS = {each.lower(): each for each in (*_REFERENCES, *_PARTS, *_VALUES)}


@dataclass
class _Entry:
    """An object or a property, with what is indented under it."""

    keyword: str
    name: str | None = None
    value: str | None = None
    description: str = ""
    line: int = 0
    is_reference: bool = False
    children: list["_Entry"] = field(default_factory=list)


def read_tmdl(files: Mapping[str, str]) -> Model:
    """The model that these files declare together, given their texts by their names."""
    whole = Model()
    listed: list[tuple[str, _Entry]] = []
    for file, text in files.items():
        entries = _entries(text, file)
        if not entries and "/tables/" in f"/{file.lower()}":
            raise BadInput("it declares no table; it may be cut short", file=file)
        try:
            said = convert(
                _as_json(_Entry("", children=[*_members(entries)]), file), Model, strict=False
            )
        except ValidationError as error:
            raise BadInput(f"this is not a valid model: {error}", file=file) from None
        for name in (
            "tables",
            "relationships",
            "expressions",
            "functions",
            "roles",
            "data_sources",
        ):
            getattr(whole, name).extend(getattr(said, name))
        for each in entries:
            if each.keyword == "model":
                whole.description, whole.file = each.description, file
            listed += ((file, e) for e in (each, *each.children) if e.keyword == "table")
    tables: dict[str, Table] = {}
    for part in whole.tables:  # A table may be declared in several files.
        if (first := tables.setdefault(part.name.casefold(), part)) is not part:
            for name in ("columns", "measures", "hierarchies", "partitions"):
                getattr(first, name).extend(getattr(part, name))
            first.calculation_group = first.calculation_group or part.calculation_group
            first.refresh_policy = first.refresh_policy or part.refresh_policy
    for file, entry in listed:
        if (entry.name or "").casefold() not in tables:
            cause = f"no file declares the table '{entry.name}': restore it, or delete this line"
            raise BadInput(cause, file=file, line=entry.line)
    whole.tables = list(tables.values())
    return whole


def _members(entries: list[_Entry]) -> Iterator[_Entry]:
    for each in entries:
        if each.keyword in ("database", "model"):
            yield from _members(each.children)
        elif each.children or not each.is_reference:
            yield each


def _entries(text: str, file: str) -> list[_Entry]:
    lines = re.split(r"\r\n?|\n", text)
    root = _Entry("")
    parents, description, at = [(-1, root)], [], 0
    while at < len(lines):
        line, indent = lines[at].strip(), _indent(lines[at])
        at += 1
        if line.startswith("///"):
            description.append(line[3:].strip())
        if not line or line.startswith("//"):
            continue
        if found := _PROPERTY.fullmatch(line):
            entry = _Entry(found[1].lower(), None, _unquoted(found[2], '"'), line=at)
        elif found := _DECLARATION.fullmatch(line.removeprefix("ref ")):
            name = found[2] and _unquoted(found[2])
            entry = _Entry(found[1].lower(), name, found[3], "\n".join(description).strip(), at)
            entry.is_reference = line.startswith("ref ")
            if entry.value in ("", _FENCE):
                entry.value, at = _block(lines, at, entry, file)
        else:
            raise BadInput("this line is not TMDL", file=file, line=at)
        while parents[-1][0] >= indent:
            parents.pop()
        if len(parents) > _MAX_DEPTH:
            raise BadInput("this line is indented too deeply", file=file, line=at)
        if parents[-1][1] is root and entry.keyword in ("column", "measure", "partition"):
            raise BadInput(
                f"a {entry.keyword} must be indented under its table", file=file, line=entry.line
            )
        parents[-1][1].children.append(entry)
        parents.append((indent, entry))
        description = []
    return root.children


def _block(lines: list[str], start: int, entry: _Entry, file: str) -> tuple[str, int]:
    """An expression of several lines, and where it ends."""
    rest = range(start, len(lines))
    if entry.value == _FENCE:
        end = next((at for at in rest if lines[at].strip() == _FENCE), None)
        if end is None:
            raise BadInput(f"this {_FENCE} is never closed", file=file, line=start)
        return dedent("\n".join(lines[start:end])), end + 1
    first = next((lines[at] for at in rest if lines[at].strip()), "")
    outer = _indent(lines[start - 1])
    if _indent(first) <= outer or _PROPERTY.fullmatch(first.strip()):
        return "", start
    least = min(_indent(first), outer + 2 * _LEVEL)  # Properties are one level in.
    end = next((at for at in rest if lines[at].strip() and _indent(lines[at]) < least), len(lines))
    return dedent("\n".join(lines[start:end])), end


def _indent(line: str) -> int:
    return len(line[: len(line) - len(line.lstrip())].expandtabs(_LEVEL))


def _unquoted(name: str, quote: str = "'") -> str:
    is_quoted = len(name) > 1 and name[0] == name[-1] == quote
    return name[1:-1].replace(quote * 2, quote) if is_quoted else name


def _as_json(entry: _Entry, file: str) -> dict[str, Any]:
    found: dict[str, Any] = {"file": file, "line": entry.line, "description": entry.description}
    found["name"] = entry.name or ""
    found["filterExpression" if entry.keyword == "tablepermission" else "expression"] = (
        entry.value or ""
    )
    for each in entry.children:
        key, value = _KEYS.get(each.keyword), each.value
        if each.name is not None:
            if each.keyword in _LISTS:
                found.setdefault(_LISTS[each.keyword], []).append(_as_json(each, file))
        elif each.keyword in ("fromcolumn", "tocolumn"):
            if not (names := _QUALIFIED.fullmatch(value or "")):
                raise BadInput("expected Table.Column", file=file, line=each.line)
            end = each.keyword.removesuffix("column")
            found |= {f"{end}Table": _unquoted(names[1]), f"{end}Column": _unquoted(names[2])}
        elif each.keyword == "groupbycolumn":
            found.setdefault("groupByColumns", []).append(
                {"groupingColumn": _unquoted(value or "")}
            )
        elif key in _PARTS:
            found[key] = _as_json(each, file)
        elif key:
            found[key] = (
                "true" if value is None else _unquoted(value) if key in _REFERENCES else value
            )
    if entry.keyword == "partition":
        found.setdefault("source", {})["type"] = entry.value or ""
    return found
