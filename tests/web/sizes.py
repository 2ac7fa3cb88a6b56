"""Catalogs that are too large to draw table by table. The benchmark uses them too."""

from random import Random

from catalog.model import ids
from catalog.model.claims import Claims, EdgeClaim, Evidence, NodeClaim, Unit
from catalog.model.kinds import EdgeKind, SourceKind

LAYERS = ("bronze", "bronze", "silver", "gold")


def placed(domain, system, name, parents=(), layer="silver"):
    own = ids.dataset(domain, name)
    props = {"domain": domain, "system": system, "layer": layer}
    edges = [EdgeClaim(each, EdgeKind.FEEDS, own, Evidence("source.path")) for each in parents]
    return Unit([NodeClaim(own, name, props)], edges)


def domain(number, size, systems=4):
    """Each table reads an earlier one, and one in ten reads one of the five domains before."""
    random, name = Random(number), f"d{number:04}"
    for index in range(size):
        parents = [ids.dataset(name, f"t{random.randrange(index)}")] if index else []
        if number and index % 10 == 0:
            other = random.randrange(max(0, number - 5), number)
            parents.append(ids.dataset(f"d{other:04}", "t0"))
        system = f"s{index * systems // size}"
        yield placed(name, system, f"t{index}", parents, random.choice(LAYERS))


def hub(children):
    root = placed("hubs", "main", "hub")
    return [root, *(placed("hubs", "main", f"c{n}", [root.nodes[0].id]) for n in range(children))]


def as_claims(units):
    return Claims(SourceKind.MESH, {unit.nodes[0].id: unit for unit in units})
