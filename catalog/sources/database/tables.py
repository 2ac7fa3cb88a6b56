"""The claims of a table itself: its columns, owner, keys and earlier names."""

from collections.abc import Iterator
from typing import Any, cast

from msgspec.structs import replace

from catalog.model import ids
from catalog.model.address import Address
from catalog.model.claims import EdgeClaim, Evidence, NodeClaim, Ref, Rename, Unit
from catalog.model.coverage import ByName
from catalog.model.kinds import EdgeKind
from catalog.model.logic import combined_logic
from catalog.model.props import Logic, Props
from catalog.sources.database.description import Column, Table
from catalog.sources.principals import principal_claim

_COLUMNS = Evidence("columns")


def table_unit(table: Table, server: Address, writes: list[Logic]) -> Unit:
    """`writes` is the logic of each routine that fills it."""
    address = table.name.on(server)
    node = address.id
    props = _given(type=table.type, description=table.comment, addresses=[".".join(address.names)])
    if writes and not table.type.endswith(("view", "dynamic table")):
        props["logic"] = combined_logic(writes)
    addresses = (address, *(each.on(server) for each in table.partitions))
    unit = Unit([replace(NodeClaim.at(address, props), addresses=addresses)])
    for position, column in enumerate(table.columns):
        claim = column_claim(node, column, position)
        unit.nodes.append(claim)
        unit.edges.append(EdgeClaim(node, EdgeKind.HAS_COLUMN, claim.id, _COLUMNS))
    if owner := principal_claim(table.owner or ""):
        # A slot of its own, so that it hides no owner that a contract inherits.
        evidence = Evidence("owner", role="owner", slot="database")
        unit.nodes.append(owner)
        unit.edges.append(EdgeClaim(node, EdgeKind.OWNED_BY, owner.id, evidence))
    for key in table.foreign_keys:
        pairs = ", ".join(map("{} → {}".format, key.columns, key.referenced))
        other, evidence = Ref.to(key.table.on(server)), Evidence(f"foreign key ({pairs})")
        unit.edges.append(EdgeClaim(node, EdgeKind.REFERENCES, other, evidence))
    for parent in table.inherits:
        evidence = Evidence("inherits", coverage=ByName())
        unit.edges.append(EdgeClaim(node, EdgeKind.FEEDS, Ref.to(parent.on(server)), evidence))
    unit.renames += _renames(table, node, server)
    return unit


def column_claim(table: str, column: Column, position: int) -> NodeClaim:
    props = _given(
        type=column.type,
        description=column.comment,
        required=column.required,
        primary_key=column.primary_key,
    )
    props |= {"dataset": table, "position": position}
    return NodeClaim(ids.column(table, column.name), column.name, props)


def _renames(table: Table, node: str, server: Address) -> Iterator[Rename]:
    evidence = Evidence("object id")
    for old in table.formerly:
        aliases = (ids.dataset(None, old.name), ids.dataset(*old[1:]), ids.dataset(*old))
        yield Rename(old.on(server).id, node, evidence, aliases)
    for column in table.columns:
        for name in column.formerly:
            yield Rename(ids.column(node, name), ids.column(node, column.name), evidence)


def _given(**values: Any) -> Props:
    return cast(Props, {key: value for key, value in values.items() if value})
