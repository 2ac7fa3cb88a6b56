"""Declares each table once, from what all the scripts say of it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace

from catalog.model import ids
from catalog.model.claims import EdgeClaim, Evidence, NodeClaim, Star, Unit
from catalog.model.kinds import EdgeKind
from catalog.model.logic import combined_logic
from catalog.model.props import Props
from catalog.sources.scripts.summary import Definition, Written

# As Flyway and schemachange name them. They run once each, in the order of their versions.
_MIGRATION = re.compile(r"(?:.*/)?V(\d+(?:[._]\d+)*)__[^/]*")
_REPEATABLE = re.compile(r"(?:.*/)?R__[^/]*")


def running_order(file: str) -> tuple[int, list[int], str]:
    if version := _MIGRATION.fullmatch(file):
        return 1, list(map(int, re.findall(r"\d+", version[1]))), file
    return (2 if _REPEATABLE.fullmatch(file) else 0), [], file


def is_migration(file: str) -> bool:
    return running_order(file)[0] > 0


@dataclass
class ScriptTable:
    """One table. `said` is what each file says of it, in running order."""

    said: Sequence[tuple[str, Written]]
    superseded: list[str] = field(default_factory=list)  # the files whose CREATE no longer counts
    _columns: list[str | Star] = field(default_factory=list)
    _types: dict[str, str] = field(default_factory=dict)
    _created: tuple[str, Definition] | None = None
    _complete: bool = False

    def __post_init__(self) -> None:
        steps = [(file, each) for file, table in self.said for each in table.definitions]
        # Other scripts run in no known order, but no table is altered before it is made.
        makers = {file for file, each in steps if each.action == "create"}
        steps.sort(key=lambda step: is_migration(step[0]) or step[0] not in makers)
        for file, definition in steps:
            if definition.action == "alter":
                self._alter(definition)
            elif is_migration(file) or definition.action == "create":
                self._define(file, definition)

    def unit(self) -> Unit | None:
        writers = [
            (file, table)
            for file, table in self.said
            if table.logic and (table.is_filled or file not in self.superseded)
        ]
        if not writers:
            return None
        file, first = writers[0]
        file, created = self._created or (file, Definition("create", first.line))
        logic = combined_logic([table.logic for _, table in writers if table.logic])
        is_starred = any(isinstance(each, Star) for each in self._columns)
        has_stars = is_starred and self._complete
        if is_starred or not self._complete:
            logic["keeps_undeclared"] = True
        form = "file" if first.address.path else created.form or "table"
        props: Props = {"type": form, "file": file, "line": created.line, "logic": logic}
        claim = NodeClaim.at(first.address, props)
        unit = Unit([replace(claim, layout=tuple(self._columns)) if has_stars else claim])
        evidence = Evidence("sql", file, created.line)
        names = {ids.part(each): each for each in self._columns if isinstance(each, str)}
        for position, name in enumerate(names.values()):
            known: Props = {"dataset": claim.id}
            if type_ := self._types.get(ids.fold(name)):
                known["type"] = type_
            if not has_stars:
                known["position"] = position
            # Some of a table's columns must not be taken for all of them.
            column = NodeClaim(
                ids.column(claim.id, name), name, known, placeholder=not self._complete
            )
            unit.nodes.append(column)
            unit.edges.append(EdgeClaim(claim.id, EdgeKind.HAS_COLUMN, column.id, evidence))
        return unit

    def _define(self, file: str, definition: Definition) -> None:
        earlier = self._created[0] if self._created else file
        replaces = earlier == file or (is_migration(file) and is_migration(earlier))
        if replaces and earlier != file:
            self.superseded.append(earlier)
        if replaces and (definition.columns or earlier != file or not self._created):
            self._columns, self._complete = list(definition.columns), definition.complete
        else:  # Either definition may be the one in force.
            self._columns += [each for each in definition.columns if each not in self._columns]
        self._types |= {ids.fold(name): type_ for name, type_ in definition.types.items()}
        if definition.action == "drop":
            self.superseded += [file] if self._created and earlier == file else []
            self._created = None
        elif replaces:
            self._created = file, definition
            self.superseded = [each for each in self.superseded if each != file]

    def _alter(self, change: Definition) -> None:
        old, new = map(str, change.columns)
        gone = ids.fold(old)
        renamed = (
            replace(each, without=(*each.without, gone) if old else each.without)
            if isinstance(each, Star)
            else (new if ids.fold(each) == gone else each)
            for each in self._columns
        )
        self._columns = [each for each in renamed if each]
        if new and new not in self._columns:
            self._columns.append(new)
        self._types[ids.fold(new)] = change.types.get(new) or self._types.get(gone, "")
