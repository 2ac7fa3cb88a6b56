"""Seeded catalogs of any size, made of domains of about 1,250 nodes each.

A domain has 100 entry tables, any of which affects about 1,000 nodes: layers of tables with two
or three parents each (so diamonds abound), a hub with 200 children, a chain 60 deep, dashboards,
and analyses with insights. Ten calendar tables feed the first 100 domains, and so affect about
100,000 nodes. A domain is the same whatever the size of the catalog around it.
"""

from collections.abc import Iterator
from random import Random

from catalog import Catalog
from catalog.model import ids
from catalog.model.claims import Claims, EdgeClaim, Evidence, NodeClaim, Unit
from catalog.model.kinds import EdgeKind, SourceKind
from catalog.model.props import Props

NODES_PER_DOMAIN = 1_250
ENTRIES = 100
CALENDARS = [ids.dataset("reference", f"calendar_{number}") for number in range(10)]

_DOMAINS_ON_THE_CALENDAR = 100
_DOMAINS_PER_SYNC = 8
_LAYER_WIDTHS = (5, 20, 60, 120, 160, 160, 120)
_SYSTEMS = 5


def entry(domain: int, number: int) -> str:
    return ids.dataset(f"d{domain}", f"entry_{number}")


def fill(catalog: Catalog, nodes: int) -> None:
    domains = range(nodes // NODES_PER_DOMAIN)
    calendars = {each: Unit([NodeClaim(each)]) for each in CALENDARS}
    catalog.sync_claims(Claims(SourceKind.MESH, calendars), "reference")
    done = {source.name for source in catalog.sources()}  # by a run that kept its catalog
    for first in domains[::_DOMAINS_PER_SYNC]:
        if f"team-{first}" in done:
            continue
        batch = domains[first : first + _DOMAINS_PER_SYNC]
        units = {key: unit for number in batch for key, unit in _Domain(number).units()}
        catalog.sync_claims(Claims(SourceKind.MESH, units), f"team-{first}")


class _Domain:
    def __init__(self, number: int) -> None:
        self._number = number
        self._name = f"d{number}"
        self._random = Random(number)
        self._units: dict[str, Unit] = {}

    def units(self) -> Iterator[tuple[str, Unit]]:
        self._add_owners()
        entries = [self._table(f"entry_{number}", "bronze", []) for number in range(ENTRIES)]
        calendars = CALENDARS if self._number < _DOMAINS_ON_THE_CALENDAR else []
        layers = [[self._table("events", "silver", entries + calendars)]]
        for depth, width in enumerate(_LAYER_WIDTHS):
            names = (f"step{depth}_{number}" for number in range(width))
            layers.append([self._table(name, "silver", self._some(layers[-1])) for name in names])
        marts = [self._table(f"mart_{number}", "gold", layers[2][:1]) for number in range(200)]
        link = layers[3][0]
        for number in range(60):
            link = self._table(f"snapshot_{number}", "gold", [link])
        for number in range(70):
            self._add_readers(number, self._some(layers[-1] + marts))
        for number in range(NODES_PER_DOMAIN - len(self._units) - 70 - _SYSTEMS * 2 - 2):
            self._table(f"lookup_{number}", "bronze", [])
        yield from self._units.items()

    def _some(self, tables: list[str]) -> list[str]:
        return self._random.sample(tables, min(len(tables), self._random.choice((2, 2, 3))))

    def _table(self, name: str, layer: str, parents: list[str]) -> str:
        table, system = ids.dataset(self._name, name), f"s{self._random.randrange(_SYSTEMS)}"
        props = Props(
            domain=self._name, system=system, layer=layer, description=f"The {name} table"
        )
        edges = [self._edge(parent, EdgeKind.FEEDS, table) for parent in parents]
        edges.append(self._edge(table, EdgeKind.PART_OF, ids.system(self._name, system)))
        self._units[table] = Unit([NodeClaim(table, name, props)], edges)
        return table

    def _add_readers(self, number: int, tables: list[str]) -> None:
        name, team = f"{self._name}-{number}", ids.group(f"{self._name}-team{number % _SYSTEMS}")
        if number % 2:
            dashboard = ids.consumer("bi", "dashboard", name)
            edges = [self._edge(table, EdgeKind.SERVES, dashboard) for table in tables]
            edges.append(self._edge(dashboard, EdgeKind.OWNED_BY, team))
            self._units[name] = Unit([NodeClaim(dashboard)], edges)
            return
        analysis, seen, decided = ids.analysis(name), ids.insight(name), ids.insight(f"{name}-act")
        edges = [
            *(self._edge(table, EdgeKind.ANALYZED_IN, analysis) for table in tables),
            self._edge(analysis, EdgeKind.OWNED_BY, team),
            self._edge(analysis, EdgeKind.PRODUCED, seen),
            self._edge(seen, EdgeKind.SUPPORTS, decided),
        ]
        self._units[name] = Unit([NodeClaim(each) for each in (analysis, seen, decided)], edges)

    def _add_owners(self) -> None:
        domain, lead = ids.domain(self._name), ids.user(f"lead-{self._name}@example.com")
        unit = Unit(
            [NodeClaim(domain), NodeClaim(lead)], [self._edge(domain, EdgeKind.OWNED_BY, lead)]
        )
        for number in range(_SYSTEMS):
            system, team = (
                ids.system(self._name, f"s{number}"),
                ids.group(f"{self._name}-team{number}"),
            )
            unit.nodes += [NodeClaim(system), NodeClaim(team)]
            unit.edges.append(self._edge(system, EdgeKind.PART_OF, domain))
            unit.edges.append(self._edge(system, EdgeKind.OWNED_BY, team, role="team"))
        self._units[domain] = unit

    def _edge(self, start: str, kind: EdgeKind, end: str, role: str | None = None) -> EdgeClaim:
        file = f"{self._name}/{ids.default_name(end)}.yaml"
        return EdgeClaim(start, kind, end, Evidence("source.path", file, 12, role=role))
