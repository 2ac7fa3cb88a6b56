"""What the login may not see is kept as it last was, and reported as a gap."""

from collections.abc import Callable, Iterable, Iterator
from itertools import groupby

from msgspec.structs import replace

from catalog.model.address import Address
from catalog.model.claims import Unit
from catalog.model.findings import Finding, FindingCode, Severity
from catalog.sources.database.connection import Server
from catalog.sources.database.description import Description, Kind, Name, Table
from catalog.sources.database.state import State, Traced


class Visibility:
    """What the login sees. `tables` also has those that it saw before, and may still exist."""

    def __init__(self, found: Description, last: State) -> None:
        self._found, self._last = found, last
        self._kept: dict[tuple[Kind, Name], None] = {}
        self._hidden = {(each.kind, each.name) for each in found.code if each.sql is None}
        self.tables = dict(found.tables)
        for old in last.tables:
            if table := found.tables.get(old.name):
                if not table.foreign_keys and found.may_hide(Kind.KEY, old.name):
                    table.foreign_keys = old.foreign_keys
                # A server lists no columns for a view that it cannot run.
                is_broken = table.type == "view" and not table.columns
                if is_broken or found.may_hide(Kind.COLUMN, old.name):
                    self.tables[old.name] = self._with_columns_of(old, table)
            elif found.may_hide(Kind.TABLE, old.name):
                self.tables[old.name] = old
                self._kept[Kind.TABLE, old.name] = None

    def with_kept(self, traced: Iterable[Traced]) -> list[Traced]:
        now = {(each.kind, each.name): each for each in traced}
        for old in self._last.traced:
            key = old.kind, old.name
            if key in self._hidden or (key not in now and self._found.may_hide(*key)):
                now[key], self._kept[key] = old, None
        return sorted(now.values(), key=lambda each: each.key)

    def unit(self, server: Server, address: Address, is_wanted: Callable[[str], bool]) -> Unit:
        unit = Unit()

        def report(message: str, node: str | None = None) -> None:
            unit.findings.append(Finding(FindingCode.NOT_VISIBLE, Severity.WARNING, message, node))

        for kind, name in sorted({*self._kept, *self._hidden}):
            if is_wanted(name.schema):
                what = {Kind.TABLE: "the table", Kind.COLUMN: "all the columns of"}
                message = (
                    f"the login does not see {what.get(kind, f'the SQL of the {kind}')} {name}"
                )
                if (kind, name) in self._kept:
                    message += ". It is kept as it last was; if it is gone, sync with --drop-unseen"
                is_table = kind in (Kind.TABLE, Kind.COLUMN, Kind.VIEW)
                report(message, name.on(address).id if is_table else None)
        if spots := "; ".join(self._blind_spots(server.database or "", is_wanted)):
            report(f"the login to {server.location} may not see all {spots}")
        return unit

    def _with_columns_of(self, old: Table, table: Table) -> Table:
        seen = {each.name: each for each in table.columns}
        if all(each.name in seen for each in old.columns):
            return table
        self._kept[Kind.COLUMN, old.name] = None
        columns = {each.name: each for each in old.columns} | seen
        return replace(table, columns=list(columns.values()))

    def _blind_spots(self, database: str, is_wanted: Callable[[str], bool]) -> Iterator[str]:
        found = self._found
        unseen = {name.schema for name in (found.existing or set()) - found.tables.keys()}

        def schemas(kind: Kind) -> list[str]:
            known = kind is Kind.TABLE and found.existing is not None
            doubtful = (e for e in found.schemas if not found.sees(kind, Name(database, e, "")))
            return sorted(filter(is_wanted, unseen if known else doubtful))

        listed = (Kind.TABLE, Kind.KEY, Kind.ROUTINE, Kind.TRIGGER, Kind.TASK)
        for where, kinds in groupby(listed, schemas):
            if where:
                yield f"{', '.join(f'{kind}s' for kind in kinds)} in {', '.join(where)}"
