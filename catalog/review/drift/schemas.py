"""A contract's table and columns, against the database's."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from catalog.model import ids
from catalog.model.address import Address
from catalog.model.findings import Finding, FindingCode, Severity
from catalog.model.graph import Node
from catalog.model.kinds import Direction, EdgeKind, NodeKind, Precedence
from catalog.review.drift.evidence import DriftCode, Sides, claimed, finding, is_any_view
from catalog.review.drift.types import fits
from catalog.store.collections import FINDINGS

_NOT_LIVE = ("proposed", "draft", "development", "retired")
_STAMPS = ("_lakelogic_", "_upstream_")


class Schemas:
    """Compares schemas. After `findings`, `compared` counts the contracts that had a database."""

    def __init__(self, sides: Sides) -> None:
        self._sides, view = sides, sides.view
        tables = view.nodes(view.reader.ids(NodeKind.DATASET)).values()
        stored = [each for each in tables if claimed(each, Precedence.DATABASE) is not None]
        self._stored = sides.addresses(stored, Precedence.DATABASE)
        self._promised = sides.addresses(sides.governed.values(), Precedence.CONTRACT)
        self._by_name: defaultdict[str, list[Address]] = defaultdict(list)
        # A source that lists only a schema's views does not show a table to be absent.
        self._listed: dict[Address, str] = {}
        for table in stored:
            source = next(e.source for e in table.claims if e.precedence is Precedence.DATABASE)
            for address in self._stored[table.id]:
                self._by_name[ids.fold(address.table)].append(address)
                if not is_any_view(table):
                    self._listed[replace(address, table="")] = source
        self._hidden = list(FINDINGS.scan(view.reader, FindingCode.NOT_VISIBLE).values())
        self.compared = 0

    def findings(self) -> Iterator[Finding]:
        view, governed = self._sides.view, self._sides.governed
        links = sorted(view.reader.links(governed, [EdgeKind.HAS_COLUMN], Direction.DOWNSTREAM))
        nodes, columns = view.nodes(link.end for link in links), defaultdict(list)
        for link in links:
            columns[link.start].append(nodes[link.end])
        for table in governed.values():
            if table.id not in self._stored:
                yield from self._absent(table)
            elif any(each.node == table.id for each in self._hidden):
                self._unknown("Tables of which the login does not see everything", table)
            else:
                self.compared += 1
                yield from self._columns(table, columns[table.id])

    def _absent(self, table: Node) -> Iterator[Finding]:
        promised = [each for each in self._promised[table.id] if each.schema]
        places = [
            (at, schema) for at in promised for schema in self._listed if at.agrees_with(schema)
        ]
        namesakes = self._by_name[ids.fold(table.name)]
        if fitting := [e for e in namesakes if any(map(e.agrees_with, self._promised[table.id]))]:
            why = "several tables fit, or it has none of the contract's columns"
            message = f"{table.name} was not found to be {' or '.join(map(str, fitting))}: {why}"
            yield finding(DriftCode.TABLE_MISSING, _severity(table), message, table)
        elif not places:
            self._unknown("Contracts whose table is in no schema that a database has listed", table)
        elif any(self._may_be_hidden(schema) for _, schema in places):
            self._unknown("Contracts whose table the login may not see", table)
        else:
            self.compared += 1
            address, schema = places[0]
            message = f"the contract's table {table.name} is not in {schema}"
            # With no platform, the contract may mean a schema of that name somewhere else.
            severity = _severity(table) if address.platform else Severity.WARNING
            yield finding(DriftCode.TABLE_MISSING, severity, message, table)

    def _may_be_hidden(self, schema: Address) -> bool:
        spots = (e.message for e in self._hidden if e.source == self._listed[schema] and not e.node)
        return any("all tables" in each and schema.schema in each for each in spots)

    def _columns(self, table: Node, columns: Sequence[Node]) -> Iterator[Finding]:
        sides = [
            (c, claimed(c, Precedence.CONTRACT), claimed(c, Precedence.DATABASE)) for c in columns
        ]
        if not (any(each[1] for each in sides) and any(each[2] for each in sides)):
            self._unknown("Tables of which the contract or the database lists no column", table)
            return
        logic = (claimed(table, Precedence.CONTRACT) or {}).get("logic", {})
        platform = next((each.platform for each in self._stored[table.id]), "")
        for column, promised, actual in sides:
            name = f"{table.name}.{column.name}"
            if promised and not actual:
                message = f"{name} is in the contract, but not in the database"
                yield finding(DriftCode.COLUMN_MISSING, _severity(table), message, column)
            elif actual and not promised and not column.name.lower().startswith(_STAMPS):
                message = f"{name} is in the database, but not in the contract"
                severity = Severity.INFO if logic.get("keeps_undeclared") else Severity.WARNING
                at = finding(DriftCode.COLUMN_UNDECLARED, severity, message, table)
                yield replace(at, node=column.id)
            elif promised and actual and "type" in promised:
                wanted, found = promised["type"], actual.get("type", "")
                physical = promised.get("details", {}).get("type_is_physical", False)
                wanted = "string" if logic.get("all_text") else wanted
                if (is_right := fits(wanted, found, platform, physical=physical)) is None:
                    self._unknown("Columns whose types cannot be compared", column)
                elif not is_right:
                    message = f"{name} is {wanted} in the contract, but {found} in the database"
                    yield finding(DriftCode.TYPE_DIFFERS, _severity(table), message, column)

    def _unknown(self, why: str, node: Node) -> None:
        self._sides.unknown[why].add(node.id)


def _severity(table: Node) -> Severity:
    """A contract that is not yet, or no longer, in force guarantees nothing."""
    props = claimed(table, Precedence.CONTRACT) or {}
    is_live = props.get("enabled", True) and ids.fold(props.get("status", "")) not in _NOT_LIVE
    return Severity.ERROR if is_live else Severity.INFO
