"""What both stores promise."""

import signal
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from threading import Event, main_thread

import pytest

from catalog import Catalog
from catalog.model.claims import Claims, NodeClaim, Unit
from catalog.model.errors import BadInput, IncompatibleFormat, TimedOut, Unavailable
from catalog.model.graph import Edge
from catalog.model.kinds import Direction, EdgeKind, NodeKind
from catalog.store import sqlite_writes
from catalog.store.collections import RecordCollection, key
from catalog.store.protocol import FORMAT, Write
from catalog.sync.rebuild import differences
from tests.graphs import claims, edge, table, table_claim, tables, whole_graph

AWKWARD = 'O\'Brien "$x" `y` \\ }) DETACH DELETE n // <b>\0 名前 🙂'


def test_text_stays_text(catalog):
    props = {"description": AWKWARD * 2000, "tags": [AWKWARD], "details": {AWKWARD: [1, None]}}
    unit = Unit(
        [table_claim(AWKWARD, **props)], [edge(table(AWKWARD), "FEEDS", table("b"), note=AWKWARD)]
    )
    catalog.sync_claims(claims(unit))
    impact = catalog.impact(table(AWKWARD))
    assert (impact.start.name, impact.start.props) == (AWKWARD, props)
    assert impact.hits[0].via.evidence[0].note == AWKWARD
    assert catalog.search("o'brien 名前").items == [impact.start]


@pytest.mark.slow
def test_a_reader_never_sees_two_revisions(catalog):
    def sync(title):
        catalog.sync_claims(claims(Unit([table_claim(f"t{i}", title=title) for i in range(1500)])))

    def titles(view):
        everything = view.reader.ids(NodeKind.DATASET)
        halves = (everything[::2], everything[1::2])
        return {
            node.props["title"] for half in halves for node in view.nodes(half).values()
        }, view.revision

    def keep_reading():
        seen = []
        while not done.is_set():
            seen.append(catalog.read(titles))
        return seen

    sync("1")
    done = Event()
    with ThreadPoolExecutor() as pool:
        readers = [pool.submit(keep_reading) for _ in range(2)]
        try:
            for revision in range(2, 8):
                sync(str(revision))
        finally:
            done.set()
    answers = [answer for reader in readers for answer in reader.result()]
    assert all(found == {str(revision)} for found, revision in answers)
    assert len({revision for _, revision in answers}) > 1


def test_a_question_that_a_sync_overtakes_still_gets_one_revision(catalog):
    catalog.sync_claims(tables("a"))
    pending = [tables("a b")]

    def twice(view):
        before = view.reader.ids(NodeKind.DATASET)
        while pending:
            catalog.sync_claims(pending.pop())
        return sorted(before), sorted(view.reader.ids(NodeKind.DATASET))

    before, after = catalog.read(twice)
    assert before == after


def test_writers_take_turns_from_the_very_first(catalog):
    def sync(number):
        return catalog.sync_claims(tables(f"hub>t{number}"), f"s{number}").revision

    with ThreadPoolExecutor(6) as pool:
        assert sorted(pool.map(sync, range(6))) == [1, 2, 3, 4, 5, 6]
    assert catalog.impact("hub").total == len(catalog.node("hub").sources) == 6


def test_a_write_that_fails_halfway_leaves_nothing(catalog):
    catalog.sync_claims(tables("a>b"))
    before = whole_graph(catalog)
    doomed = Write(removed_edges=list(before[1]), records={"key": object()})
    with pytest.raises((sqlite3.Error, TypeError, ValueError)):
        catalog.write(lambda view: (doomed, None))
    assert whole_graph(catalog) == before


def test_a_large_write_is_as_whole_as_a_small_one(catalog, tmp_path, monkeypatch):
    chain = tables(" ".join(f"t{n}>t{n + 1}" for n in range(10)))
    with Catalog(tmp_path / "small") as small:
        small.sync_claims(chain)
        expected = whole_graph(small)
    monkeypatch.setattr("catalog.store.sqlite_writes._BULK", 3)
    monkeypatch.setattr("catalog.store.sqlite_writes._BATCH", 3)
    monkeypatch.setattr("catalog.store.neo4j._BATCH", 3)
    catalog.sync_claims(chain)
    assert whole_graph(catalog) == expected
    assert catalog.store.condition().missing_indexes == []
    assert catalog.store.read(differences) == []
    assert [each.name for each in catalog.search("t7").items] == ["t7"]


def test_a_large_write_that_fills_the_disk_changes_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr("catalog.store.sqlite_writes._BULK", 3)
    monkeypatch.setattr("catalog.store.sqlite_writes._BATCH", 1)
    pairs = [edge(table(f"t{n}"), "FEEDS", table("end"), note="x" * 9**n) for n in (1, 6, 2, 3)]
    with Catalog(tmp_path) as catalog:
        catalog.sync_claims(tables("a>b"), "first")
        before = whole_graph(catalog)
        for connection in catalog.store._idle:
            connection.execute("PRAGMA max_page_count = 100")
        with pytest.raises(Unavailable, match="is full"):
            catalog.sync_claims(claims(Unit([table_claim("end")], pairs)), "second")
        assert whole_graph(catalog) == before
        assert catalog.store.read(differences) == []


@pytest.fixture
def interruptible():
    """A shell starts a background job with SIGINT ignored."""
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, inherited)


@pytest.mark.usefixtures("interruptible")
def test_a_large_write_that_is_interrupted_twice_changes_nothing(sqlite_catalog, monkeypatch):
    sqlite_catalog.sync_claims(tables("a>b"), "first")
    before, execute, ended = whole_graph(sqlite_catalog), sqlite_writes._execute, Event()

    def impatiently(statements):
        first = next(statements)
        for _ in range(2):
            signal.pthread_kill(main_thread().ident, signal.SIGINT)
            time.sleep(0.1)
        yield from (first, *statements)

    def interrupted(connection, statements):
        execute(connection, impatiently(statements))
        ended.set()

    monkeypatch.setattr(sqlite_writes, "_BULK", 0)
    monkeypatch.setattr(sqlite_writes, "_execute", interrupted)
    with pytest.raises(KeyboardInterrupt):
        sqlite_catalog.sync_claims(tables("c>d"), "second")
    assert ended.wait(60)
    assert whole_graph(sqlite_catalog) == before
    assert sqlite_catalog.store.read(differences) == []


def test_a_large_write_to_a_copy_of_the_file_does_not_wait_for_itself(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite_writes, "_BULK", 0)
    with Catalog(tmp_path / "home") as catalog:
        catalog.sync_claims(tables("a>b"), "first")
        catalog.store._idle[0].execute("VACUUM INTO ?", [str(tmp_path / "catalog.sqlite")])
    monkeypatch.delattr(sqlite_writes, "apply_large")  # which would, once its cache was full
    with Catalog(tmp_path) as copy:
        assert copy.sync_claims(tables("c>d"), "second").revision == 2


def test_a_key_does_not_end_at_a_nul(catalog):
    units = {"a": Unit([table_claim("a")]), "a\0b": Unit([table_claim("b")])}
    catalog.sync_claims(Claims("mesh", units))
    catalog.sync_claims(Claims("mesh", {"a": units["a"]}), force=True)
    assert list(whole_graph(catalog)[0]) == [table("a")]
    assert catalog.store.read(differences) == []


@pytest.mark.parametrize("tags", [["a", "b", "c", "d"], ["a", "a", "a", "b"]])
def test_values_that_python_takes_for_equal_are_told_apart(catalog, tags):
    for value, tag in zip((1, True, 1.0, 2), tags, strict=True):
        other = table_claim("other", tags=[tag])
        catalog.sync_claims(claims(Unit([table_claim("t", details={"days": value}), other])))
        (claim,) = catalog.node("t").claims
        assert repr(claim.props["details"]["days"]) == repr(value)


def test_each_kind_of_edge_is_read_alone(sqlite_catalog):
    kinds = list(EdgeKind)
    write = Write(added_edges=[Edge(table("a"), each, table("b"), ()) for each in EdgeKind])
    sqlite_catalog.sync_claims(tables("a b"))
    sqlite_catalog.store.write(lambda _: (write, None))

    def read(reader):
        return [reader.links([table("a")], [each], Direction.DOWNSTREAM) for each in kinds]

    assert sqlite_catalog.store.read(read) == [[(table("a"), each, table("b"))] for each in kinds]


def test_a_timeout_is_its_own_error(catalog):
    def endless(view):
        while True:
            view.reader.ids(NodeKind.DATASET)

    catalog.sync_claims(tables("a"))
    with pytest.raises(TimedOut):
        catalog.read(endless, timeout=0.05)
    assert catalog.revision == 1


def test_records_are_scanned_in_order_within_their_prefix(catalog):
    shelf, write = RecordCollection("test", int), Write()
    for number in (1, 2, 10):
        shelf.put(write, key("a", number), number)
        shelf.put(write, key("a b", number), -number)
    catalog.write(lambda view: (write, None))

    def scan(**options):
        return list(catalog.read(lambda view: shelf.scan(view.reader, "a", **options)).values())

    assert scan() == [1, 2, 10]
    assert scan(after=key("a", 1), limit=1) == [2]
    assert scan(after=key("a", 10), reverse=True) == [2, 1]


def test_a_question_creates_no_file(tmp_path):
    with Catalog(tmp_path / "home") as catalog:
        assert catalog.sources() == []
    assert list(tmp_path.iterdir()) == []


def test_a_newer_embedded_store_is_refused_untouched(tmp_path):
    file = tmp_path / "catalog.sqlite"
    with Catalog(tmp_path) as catalog:
        catalog.sync_claims(claims(Unit([NodeClaim("group:g")])))
    with closing(sqlite3.connect(file)) as connection:
        connection.execute(f"PRAGMA user_version = {FORMAT + 1}")
    before = file.read_bytes()
    with Catalog(tmp_path) as catalog, pytest.raises(IncompatibleFormat):
        catalog.sync_claims(tables("a"), "named")
    assert file.read_bytes() == before


@pytest.mark.parametrize(("content", "error"), [(b"", BadInput), (b"not sqlite" * 99, Unavailable)])
def test_another_file_in_the_stores_place_is_named_and_kept(tmp_path, content, error):
    (tmp_path / "catalog.sqlite").write_bytes(content)
    with Catalog(tmp_path) as catalog, pytest.raises(error, match=r"catalog\.sqlite"):
        catalog.sync_claims(tables("a"))
    assert (tmp_path / "catalog.sqlite").read_bytes() == content


def test_search_finds_a_node_by_its_whole_id(catalog):
    catalog.sync_claims(tables("a b"))
    assert [node.id for node in catalog.search("Dataset:d.a").items] == [table("a")]


def test_a_store_counts_and_finds_by_itself(catalog):
    layers = {"a": "gold", "b": "silver", "c": "gold", "d": "gold"}
    nodes = [table_claim(name, layer=layer, domain="d") for name, layer in layers.items()]
    others = [table_claim("e"), NodeClaim("domain:d", props={"layer": "gold"})]
    catalog.sync_claims(claims(Unit(nodes + others)))
    gold = {"layer": ["gold"]}

    def check(reader):
        assert reader.count(NodeKind.DATASET) == 5
        assert reader.count(NodeKind.DATASET, gold) == 3
        assert reader.count(NodeKind.JOB) == 0
        assert reader.find(NodeKind.DATASET, gold) == [*map(table, "acd")]
        assert reader.find(NodeKind.DATASET, gold, table("a"), 1) == [table("c")]

    catalog.store.read(check)


def test_the_first_counted_write_sees_earlier_bookkeeping(catalog):
    catalog.store.write(lambda _: (Write(records={"lease\ta": "1"}, counted=False), None))
    seen = catalog.store.write(lambda reader: (Write(), reader.records(["lease\ta"])))
    assert seen == {"lease\ta": "1"}
