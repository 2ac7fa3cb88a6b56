"""Links a unit in which only a run has given way to the next, without looking up any name.

It declares and names what it did before, so its table is still the node that has its claim.
"""

from collections.abc import Mapping

from msgspec.structs import replace

from catalog.model.claims import EdgeClaim, NodeClaim, Unit
from catalog.model.graph import Claimed, Link
from catalog.model.kinds import EdgeKind, NodeKind
from catalog.store.collections import UNMERGED, StoredUnit
from catalog.store.protocol import Reader
from catalog.sync.link import Linked

_RUN = NodeKind.RUN.prefix


def link_next_runs(
    reader: Reader, old: Mapping[str, StoredUnit], new: Mapping[str, StoredUnit]
) -> dict[str, tuple[Linked, Linked]]:
    """What differs in each unit once it is linked. Empty unless all of them are of this kind."""
    pairs = {}
    for key in new if old.keys() == new.keys() else ():
        if not (pair := _pair(reader, old[key], new[key])):
            return {}
        pairs[key] = pair
    return pairs


def _pair(reader: Reader, old: StoredUnit, new: StoredUnit) -> tuple[Linked, Linked] | None:
    rest = _without_run(old.unit)
    if not rest or (rest, old.precedence) != (_without_run(new.unit), new.precedence):
        return None
    # Runs are filed under the id that their table has in the graph.
    table = str(UNMERGED.one(reader, rest.id) or rest.id)
    node = reader.nodes([table]).get(table)
    aliases = rest.aliases if table == rest.id else (*rest.aliases, rest.id)
    claims = (each for each in (node.claims if node else ()) if each.source == old.source)
    own = [each for each in claims if each.aliases == aliases and "version" in each.props]
    if len(own) != 1 or own[0].count != 1 or own[0].props | old.unit.nodes[1].props != own[0].props:
        return None

    def linked(stored: StoredUnit) -> Linked:
        (run, said), (wrote,) = stored.unit.nodes, stored.unit.edges
        of_run = Claimed(stored.source, stored.precedence, run.name, run.props)
        of_table = replace(own[0], props=own[0].props | said.props)
        evidence = replace(wrote.evidence, source=stored.source, count=1)
        return Linked(
            {run.id: [of_run], table: [of_table]},
            {Link(run.id, EdgeKind.WROTE, table): [evidence]},
        )

    return linked(old), linked(new)


def _without_run(unit: Unit) -> NodeClaim | None:
    """Its table, if it says no more than that a run wrote a version of that."""
    if len(unit.nodes) != 2 or len(unit.edges) != 1 or unit != Unit(unit.nodes, unit.edges):
        return None
    (run, table), (wrote,) = unit.nodes, unit.edges
    is_run = run.id.startswith(_RUN) and run == NodeClaim(run.id, run.name, run.props)
    is_written = wrote == EdgeClaim(run.id, EdgeKind.WROTE, table.id, wrote.evidence)
    is_version = table.props.keys() == {"version", "input_versions"}
    return replace(table, props={}) if is_run and is_written and is_version else None
