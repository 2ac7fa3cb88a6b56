"""Small catalogs written in a line. `a>b` means that table b is derived from table a."""

from itertools import pairwise

from catalog.model import ids
from catalog.model.claims import Claims, EdgeClaim, Evidence, NodeClaim, Ref, Unit
from catalog.model.kinds import Direction, EdgeKind, NodeKind, SourceKind


def table(name):
    return ids.dataset("d", name)


def table_claim(name, **props):
    return NodeClaim(table(name), name, props, aliases=(ids.dataset(None, name),))


def bare_ref(name):
    bare = ids.dataset(None, name)
    return Ref(name, (bare,), NodeClaim(bare, name, placeholder=True))


def edge(start, kind, end, **evidence):
    return EdgeClaim(start, EdgeKind(kind), end, Evidence(**{"field": "test", **evidence}))


def claims(*units, kind=SourceKind.MESH, **more):
    return Claims(kind, {str(number): unit for number, unit in enumerate(units)}, **more)


def tables(text, **more):
    """`a>b` feeds, `a~b` only precedes, and a lone name is a table with no edge."""
    units = {}
    for word in text.split():
        kind = "PRECEDES" if "~" in word else "FEEDS"
        names = word.replace("~", ">").split(">")
        for name in names:
            units.setdefault(name, Unit([table_claim(name)]))
        for start, end in pairwise(names):
            units[end].edges.append(
                edge(table(start), kind, table(end), file=f"{end}.yaml", line=1)
            )
    return Claims(SourceKind.MESH, units, **more)


def diamonds(count):
    return " ".join(f"n{i}>l{i}>n{i + 1} n{i}>r{i}>n{i + 1}" for i in range(count))


def depths(answer):
    return {hit.node.name: hit.depth for hit in answer.hits}


def gap_codes(answer):
    return {gap.code for gap in answer.gaps}


def whole_graph(catalog):
    """Every node, edge and finding, in a form that can be compared."""

    def read(view):
        nodes = view.nodes(sorted(each for kind in NodeKind for each in view.reader.ids(kind)))
        edges = view.reader.edges(nodes.keys(), list(EdgeKind), Direction.DOWNSTREAM)
        return nodes, {each.link: each for each in edges}

    # A likely rename follows from the order of syncs, and not from the claims.
    return *catalog.read(read), [e for e in catalog.findings() if e.code != "likely-rename"]
