"""JSON records as tables: an object's members become columns, and a list becomes a child table.

Every record is surveyed before any is flattened, so a name or a type never depends on the page
on which a value first came.
"""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from itertools import count
from typing import Any

from catalog.model.errors import LimitExceeded
from ingest_jobs import exact_json
from ingest_jobs.names import distinct, snake_case
from ingest_jobs.web.envelope import Path, show_path

ROW_ID, PARENT_ID, LIST_INDEX = "_row_id", "_parent_row_id", "_list_index"
MAX_PATHS = 2000
MAX_DEPTH = 32

Row = dict[str, Any]


@dataclass(eq=False)
class _Shape:
    """Everything that has been seen at one path."""

    path: Path
    is_json: bool = False
    is_list: bool = False  # in any record; a lone value there is then a list of one
    kinds: set[str] = field(default_factory=set)
    members: dict[str, "_Shape"] = field(default_factory=dict)

    @property
    def type(self) -> str:
        if self.is_json:
            return "JSON"
        if self.kinds == {"boolean"}:
            return "BOOLEAN"
        if self.kinds and self.kinds <= {"integer", "long"}:
            return "BIGINT"
        return "DOUBLE" if self.kinds and self.kinds <= {"integer", "float"} else "VARCHAR"


@dataclass(eq=False)
class FlatTable:
    name: str
    columns: dict[str, str] = field(default_factory=dict)  # name → DuckDB type


class Survey:
    """Learns the shape of the records. What is at the paths in `keep_json` is left whole."""

    def __init__(self, keep_json: Collection[Path] = ()) -> None:
        self.root = _Shape(())
        self._keep_json = keep_json
        self._paths = 0

    def add(self, record: Any) -> None:
        self._see(self.root, record)

    def _see(self, shape: _Shape, value: Any) -> None:
        if value is None or shape.is_json:
            return
        if not isinstance(value, dict):
            shape.kinds.add(_kind(value))
            return
        for key, member in value.items():
            inner = shape.members.get(key) or self._new_member(shape, key)
            if isinstance(member, list) and not inner.is_json:
                inner.is_list = True
                for item in member:
                    self._see(inner, item)
            else:
                self._see(inner, member)

    def _new_member(self, shape: _Shape, key: str) -> _Shape:
        path = (*shape.path, key)
        self._paths += 1
        if self._paths > MAX_PATHS or len(path) > MAX_DEPTH:
            raise LimitExceeded(
                f"The records have more than {MAX_PATHS:,} fields or {MAX_DEPTH} levels, at "
                f"{'.'.join(path)}. Keep that part in one column with --keep-json."
            )
        shape.members[key] = _Shape(path, is_json=path in self._keep_json)
        return shape.members[key]


class Flattening:
    """The tables for surveyed records. `renamed` gives a path another name, or with "" none."""

    def __init__(
        self, survey: Survey, table: str, records_path: str, renamed: Mapping[Path, str]
    ) -> None:
        self.log: list[dict[str, str]] = []
        self._root = survey.root
        self._renamed = renamed
        self._ids = count(1)
        self._columns: dict[_Shape, tuple[str, str]] = {}
        lists = [shape for shape in _descendants(self._root) if shape.is_list]
        names = self._names(lists, depth=0)
        self._tables = {self._root: FlatTable(table)}
        self._tables |= {shape: FlatTable(f"{table}__{names[shape]}") for shape in lists}
        self._lay_out(self._root, records_path)

    @property
    def tables(self) -> list[FlatTable]:
        return list(self._tables.values())

    def rows(self, record: Any) -> Iterator[tuple[FlatTable, Row]]:
        return self._rows(self._root, record, {})

    def _rows(self, shape: _Shape, value: Any, row: Row) -> Iterator[tuple[FlatTable, Row]]:
        table = self._tables[shape]
        if ROW_ID in table.columns:
            row[ROW_ID] = next(self._ids)
        lists: list[tuple[_Shape, list[Any]]] = []
        self._fill(row, shape, value, lists)
        yield table, row
        for inner, items in lists:
            for index, item in enumerate(items):
                yield from self._rows(inner, item, {PARENT_ID: row[ROW_ID], LIST_INDEX: index})

    def _fill(
        self, row: Row, shape: _Shape, value: Any, lists: list[tuple[_Shape, list[Any]]]
    ) -> None:
        if isinstance(value, dict) and not shape.is_json:
            for key, member in value.items():
                inner = shape.members[key]
                if not inner.is_list:
                    self._fill(row, inner, member, lists)
                elif member is not None:
                    lists.append((inner, member if isinstance(member, list) else [member]))
        elif value is not None:
            column, type_ = self._columns[shape]
            as_text = type_ == "JSON" or (type_ == "VARCHAR" and not isinstance(value, str))
            row[column] = exact_json.dumps(value) if as_text else value

    def _lay_out(self, owner: _Shape, json_path: str) -> None:
        table, depth = self._tables[owner], len(owner.path)
        reached = [owner, *_descendants(owner, into_lists=False)]
        lists = [shape for shape in reached[1:] if shape.is_list]
        leaves = [
            shape for shape in reached if shape not in lists and (shape.kinds or not shape.members)
        ]
        names = self._names(leaves, depth)
        for shape in leaves:
            self._columns[shape] = names[shape], shape.type
            table.columns[names[shape]] = shape.type
            path = json_path + show_path(shape.path[depth:])[1:]
            self.log.append(
                {"path": path, "table": table.name, "column": names[shape], "type": shape.type}
            )
        links = [ROW_ID] * bool(lists) + [PARENT_ID, LIST_INDEX] * (owner is not self._root)
        table.columns |= dict.fromkeys(links, "BIGINT")
        for shape in lists:
            self._lay_out(shape, f"{json_path}{show_path(shape.path[depth:])[1:]}[*]")

    def _names(self, shapes: list[_Shape], depth: int) -> dict[_Shape, str]:
        """When names collide, the shortest path wins, and then the one already so spelled."""
        wanted = {shape: self._name(shape.path, depth) for shape in shapes}
        return distinct(wanted, lambda s: (len(s.path), s.path[-1:] != (wanted[s],), s.path))

    def _name(self, path: Path, depth: int) -> str:
        steps = (path[: end + 1] for end in range(depth, len(path)))
        words = (self._renamed.get(step, snake_case(step[-1])) for step in steps)
        return "__".join(filter(None, words)) or "value"


def _descendants(shape: _Shape, *, into_lists: bool = True) -> Iterator[_Shape]:
    for member in shape.members.values():
        yield member
        if into_lists or not member.is_list:
            yield from _descendants(member, into_lists=into_lists)


def _kind(value: bool | int | float | Decimal | str | list[Any]) -> str:
    if isinstance(value, bool):
        return "boolean"
    if isinstance(value, int):  # a double holds only the first kind exactly
        return "integer" if abs(value) <= 2**53 else "long" if abs(value) < 2**63 else "text"
    return "float" if isinstance(value, float) else "text"
