"""Saying that a table or a column has a new name."""

from msgspec.structs import replace

from catalog.model import claims, ids
from catalog.model.address import Address
from catalog.model.claims import ColumnRef, Evidence, NodeClaim, Unit
from catalog.model.errors import BadInput
from catalog.model.matching import is_physical
from catalog.sources.corrections.action import Action, reference
from catalog.sources.corrections.ties import Tie


class Rename(Action, frozen=True):
    rename: str
    to: str
    name: str | None = None  # the new one, as it is spelt
    aliases: tuple[str, ...] = ()  # the table's other old ids
    owners: tuple[Tie, ...] = ()  # that it had
    columns: tuple[tuple[str, str], ...] = ()  # old and new, of those that were renamed before
    reused: bool = False  # the old name has been given to something else since

    def summary(self) -> str:
        return f"renamed {self.rename} to {self.to}"

    def claims(self, evidence: Evidence) -> Unit:
        old, new = _id(self.rename), _id(self.to)
        claim = NodeClaim(new, self.name, placeholder=True)
        if (table := ids.dataset_of(new)) != new:
            claim = replace(claim, props={"dataset": table})
        elif address := Address.from_id(new):
            claim = replace(claim, addresses=(address,))
        # Other sources declare it under their own addresses, and each of those is renamed.
        places = [each for each in self.aliases if is_physical(each)]
        names = tuple(each for each in self.aliases if each not in places)
        if self.name and table == new:  # so that readers find it before a source declares it
            names += (ids.dataset(None, self.name),)
        renames = [claims.Rename(old, new, evidence, names)]
        renames += (claims.Rename(each, new, evidence) for each in places)
        owning = [each.claim(each.principal or "", evidence) for each in self.owners]
        unit = Unit([claim], owning, renames=[] if self.reused else renames)
        for was, name in self.columns:
            column = ids.column(new, name)
            unit.nodes.append(NodeClaim(column, name, {"dataset": new}, placeholder=True))
            unit.renames.append(claims.Rename(ids.column(new, was), column, evidence))
        return unit


def _id(text: str) -> str:
    node = reference(text)
    table = node.table if isinstance(node, ColumnRef) else node
    if not isinstance(table, str):
        raise BadInput(f"a rename takes ids, as `lineage show` prints them, not {text[:200]!r}")
    return ids.column(table, node.column) if isinstance(node, ColumnRef) else table


ACTION = Rename
