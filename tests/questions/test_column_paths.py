import pytest

from catalog.questions.pii.report import qualified
from tests.graphs import gap_codes
from tests.olc.columns.meshes import contract, write_mesh

READERS = "downstream: [{name: board, columns_used: [x]}, {name: export}]"


@pytest.fixture
def mesh(sqlite_catalog, tmp_path):
    def sync(**contracts):
        sqlite_catalog.sync(write_mesh(tmp_path / "mesh", **contracts))
        return sqlite_catalog

    return sync


@pytest.fixture
def chain(mesh):
    return mesh(
        a=contract("x y ok"),
        b=contract("x y", "a", "transformations: [filter: ok]"),
        c=contract("x y", "b", READERS),
    )


def routes(found):
    return [" > ".join(map(qualified, path.nodes)) + "?" * bool(path.doubt) for path in found.paths]


@pytest.mark.parametrize(
    ("start", "end", "expected"),
    [
        ("a.x", "board", ["a.x > b.x > c.x > board"]),
        ("board", "a.x", ["a.x > b.x > c.x > board"]),
        ("a.y", "board", []),
        ("a.y", "export", ["a.y > b.y > c.y > export?"]),
        ("a.ok", "b.y", ["a.ok > b.y"]),
        ("a.ok", "c.y", ["a.ok > b > c.y"]),
        ("a.x", "c", ["a.x > b.x > c"]),
        ("b", "c.x", ["b > c.x"]),
    ],
)
def test_paths_follow_column_lineage(chain, start, end, expected):
    assert routes(chain.paths(start, end)) == expected


def test_there_is_a_path_to_just_what_a_column_affects(chain):
    for start in ("a.x", "a.y", "a.ok"):
        hits = {hit.id: hit.certain for hit in chain.impact(start).hits}
        for end in map(chain.node, ("b.x", "b.y", "c.x", "c.y", "board", "export")):
            assert bool(chain.paths(start, end.id).paths) == (end.id in hits)


def test_a_possible_path_says_why(chain, cli):
    answer = cli("path", "a.y", "export", "--json").json
    assert [path["certain"] for path in answer["paths"]] == [False]
    assert "export does not list its columns_used" in answer["gaps"][0]["message"]


def test_a_long_chain_of_open_tables_has_few_paths_and_finds_them_at_once(mesh):
    tables = {f"t{n}": contract("x", f"t{n - 1}", unknown_fields="allow") for n in range(2, 41)}
    first = contract("x", "t0", "transformations: [filter: ok]", "allow")
    catalog = mesh(t0=contract("x ok"), t1=first, **tables)
    found = routes(catalog.paths("t0.ok", "t40.x", limit=5))
    assert len(set(found)) == 5


def test_no_path_says_where_one_may_be_hidden(mesh):
    catalog = mesh(a=contract("x"), b=contract("x", "undeclared"))
    for ends in (("a", "b"), ("b", "a"), ("a.x", "b.x")):
        assert gap_codes(catalog.paths(*ends)) == {"NONE_DECLARED", "PLACEHOLDER"}
