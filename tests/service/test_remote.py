"""The command line and the Python API, through a real server on loopback."""

import json
import shutil
from contextlib import contextmanager

import pytest
from fastapi import FastAPI
from fastapi.responses import RedirectResponse

from catalog import Catalog
from catalog.api.server import create_app
from catalog.model.claims import Claims, NodeClaim
from catalog.model.errors import BadInput, Forbidden, Refused, Unavailable, UnknownRef
from catalog.model.kinds import NodeKind, SourceKind
from catalog.remote.calls import SIGNATURES
from catalog.remote.client import Client
from catalog.remote.store import RemoteStore
from catalog.store.protocol import FORMAT, Reader, Write
from catalog.store.sqlite import SqliteStore
from tests.graphs import depths, table, tables, whole_graph
from tests.servers import bearer, client_of, code_of, serving
from tests.shared_data import ROOT

MESH = ROOT / "contracts"
QUESTIONS = [
    ["impact", "bronze_batches"],
    ["origins", "Revenue dashboard"],
    ["origins", "gold_order_trace", "--column", "order_id"],
    ["path", "bronze_batches", "gold_batch_complaints"],
    ["owners", "gold_batch_complaints", "--upstream"],
    ["show", "silver_batches"],
    ["search", "batch"],
    ["search", "bacthes"],
    ["areas", "sales"],
    ["findings"],
    ["sources"],
    ["stale"],
    ["pii"],
    ["query", '{ impact(ref: "silver_batches") { hits { nodes { path { kind } } } } }'],
    ["impact", "bronze_batchez"],
]


@pytest.fixture
def company(tmp_path):
    """The server's catalog. It shares no folder with the command line's home."""
    with Catalog(tmp_path / "server") as catalog:
        yield catalog


@pytest.fixture
def url(company):
    with serving(create_app(company)) as address:
        yield address


@pytest.fixture
def log_in(company, url, monkeypatch):
    def as_user(name, role="viewer", **more):
        monkeypatch.setenv("LINEAGE_URL", url)
        monkeypatch.setenv("LINEAGE_TOKEN", company.tokens.create(name, role, **more)[1])

    return as_user


@pytest.fixture
def remote(url, tmp_path):
    with Catalog(tmp_path / "client", store=RemoteStore(url)) as catalog:
        yield catalog


@contextmanager
def before_each_request(monkeypatch, action):
    post = Client.post

    def preceded(self, endpoint, message, answer):
        action(endpoint, message)
        return post(self, endpoint, message, answer)

    with monkeypatch.context() as patch:
        patch.setattr(Client, "post", preceded)
        yield


@pytest.mark.slow
def test_a_remote_sync_and_every_question_equal_the_local_ones(catalog, cli, tmp_path, monkeypatch):
    with Catalog(tmp_path / "plain", store=SqliteStore(tmp_path / "plain.sqlite")) as plain:
        plain.sync(MESH, name="shop")
        expected_graph = whole_graph(plain)
    _, secret = catalog.tokens.create("ci", "steward", sources=["shop"])
    with serving(create_app(catalog)) as url, monkeypatch.context() as patch:
        patch.setenv("LINEAGE_URL", url)
        patch.setenv("LINEAGE_TOKEN", secret)
        patch.setenv("LINEAGE_HOME", str(tmp_path / "nothing"))
        assert cli("sync", MESH, "--name", "shop").code == 0
        assert cli("stale", "silver_batches", "--reason", "late").code == 0
        through_server = [cli(*question, "--json") for question in QUESTIONS]
    assert whole_graph(catalog) == expected_graph
    assert not (tmp_path / "nothing").exists()

    monkeypatch.setattr("catalog.service.session.open_store", lambda _: catalog.store)
    monkeypatch.setattr("catalog.service.session.Session.close", lambda _: None)
    for question, answer in zip(QUESTIONS, through_server, strict=True):
        local = cli(*question, "--json")
        assert (answer.err, answer.out, answer.code) == (local.err, local.out, local.code), question
    assert [each.code for each in through_server] == [0] * (len(QUESTIONS) - 1) + [2]
    assert through_server[0].json["total"] > 3
    monkeypatch.undo()


def test_every_call_of_a_reader_can_be_sent():
    assert {name for name in vars(Reader) if name[0] != "_"} == {"state", *SIGNATURES}


def test_marks_need_a_steward_and_carry_the_tokens_name(company, cli, log_in):
    company.sync_claims(tables("a>b"))
    log_in("vi")
    assert cli("stale", "a", "--reason", "late", "--json").json["error"]["code"] == "FORBIDDEN"
    log_in("ada", "steward")
    assert cli("stale", "a", "--reason", "late", "--by", "eve").code == 0
    log_in("vi")
    assert cli("resolve", "a", "--json").json["error"]["code"] == "FORBIDDEN"
    assert [mark.by for mark in company.marks()] == ["ada"]
    log_in("bo", "steward")
    assert cli("resolve", "a", "--json").json["events"][0]["by"] == "bo"
    assert company.marks() == []


@pytest.mark.slow
@pytest.mark.parametrize(
    ("role", "sources", "allowed"),
    [
        ("viewer", [], []),
        ("steward", [], []),
        ("viewer", ["sales"], ["sales"]),
        ("viewer", ["sales*"], ["sales", "sales-app"]),
        ("viewer", ["sale?", "[s]ales"], []),
        ("admin", ["hr"], ["hr"]),
        ("admin", [], ["sales", "sales-app", "hr"]),
    ],
)
def test_a_token_syncs_fails_and_forgets_only_its_sources(
    company, log_in, tmp_path, role, sources, allowed
):
    names = ["sales", "sales-app", "hr"]
    for name in names:
        company.sync_claims(tables("a"), name)
    log_in("ci", role, sources=sources)

    def permitted(change):
        for name in names:
            try:
                change(name)
                yield name
            except Forbidden:
                pass

    with Catalog(tmp_path / "client") as remote:
        assert list(permitted(lambda name: remote.sync_claims(tables("a>b"), name))) == allowed
        for name in names:
            with pytest.raises(BadInput):
                remote.sync(tmp_path / "missing", name=name)
        assert {each.name for each in company.sources() if each.error} == set(allowed)
        assert list(permitted(remote.forget)) == allowed
    assert {each.name for each in company.sources()} == set(names) - set(allowed)


def test_only_changed_units_are_uploaded(company, remote, monkeypatch):
    uploaded = []
    with before_each_request(
        monkeypatch, lambda name, sent: name == "sync" and uploaded.append(sorted(sent.units))
    ):
        for text in ("a>b>c", "a>b>c", "a>b a>c"):
            remote.sync_claims(tables(text))
        assert remote.sync_claims(tables("a"), dry_run=True).nodes.removed == 2
    assert uploaded == [["a", "b", "c"], [], ["c"]]
    assert (depths(company.impact("a")), company.revision) == ({"b": 1, "c": 1}, 2)


def test_an_upload_that_another_sync_overtakes_is_sent_again_whole(company, remote, monkeypatch):
    remote.sync_claims(tables("a>b>c"))
    with before_each_request(
        monkeypatch, lambda name, _: name == "sync" and company.sync_claims(tables("a x"))
    ):
        remote.sync_claims(tables("a>b>c>d"))
    assert [each.name for each in company.nodes(NodeKind.DATASET)] == ["a", "b", "c", "d"]


def test_the_servers_refusal_of_a_sync_reaches_the_user_and_the_sources_health(company, remote):
    remote.sync_claims(tables(" ".join(f"t{i}" for i in range(50))), "sales")
    with pytest.raises(Refused, match="--force"):
        remote.sync_claims(tables("t0"), "sales")
    assert "49 of the 50" in company.sources()[0].error
    assert remote.sync_claims(tables("t0"), "sales", force=True).nodes.removed == 49


def test_a_local_load_and_a_file_of_events_reach_the_server(company, cli, log_in, tmp_path):
    log_in("ci", sources=["ledger", "job:air/*"])
    (tmp_path / "orders.csv").write_text("id,total\n1,2.5\n")
    assert cli("ingest", "orders.csv", "--table", "s_shop.orders").code == 0
    assert [hit.node.name for hit in company.origins("s_shop.orders").hits] == ["orders.csv"]
    event = {
        "eventType": "COMPLETE",
        "eventTime": "2026-03-01T10:00:00Z",
        "run": {"runId": "0190c5a2-0000-7000-8000-000000000001"},
        "job": {"namespace": "air", "name": "load"},
        "inputs": [{"namespace": "postgres://db", "name": "raw"}],
        "outputs": [{"namespace": "postgres://db", "name": "clean"}],
    }
    (tmp_path / "events.json").write_text(json.dumps(event))
    assert cli("sync", "--openlineage", "events.json").code == 0
    assert depths(company.impact("raw")) == {"clean": 1}


def test_diff_and_check_see_the_servers_catalog_with_a_viewers_token(
    company, cli, log_in, tmp_path
):
    company.sync(MESH, name="shop")
    changed = shutil.copytree(MESH, tmp_path / "changed")
    next(changed.rglob("*silver_batches*.yaml")).unlink()
    commands = [["diff", MESH, changed, "--json"], ["check", changed, "--json"]]
    local = [cli(*each, "--home", company.home) for each in commands]
    log_in("vi")
    assert [cli(*each) for each in commands] == local
    assert "silver_batches" in local[0].out


def test_a_write_before_every_request_neither_starves_a_question_nor_mixes_revisions(
    company, remote, monkeypatch
):
    def write(*_):
        stamp = str(company.revision + 1)
        claims = tables("a>b>c")
        for name, unit in claims.units.items():
            unit.nodes[0] = NodeClaim(table(name), name, {"description": stamp})
        company.sync_claims(claims)

    def question(view):
        return [str(view.revision), *(view.node(table(n)).props["description"] for n in "abc")]

    with before_each_request(monkeypatch, write):
        assert remote.read(question) == [str(company.revision)] * 4
        assert depths(remote.impact("a")) == {"b": 1, "c": 2}
        with pytest.raises(Unavailable, match="changed during each"):
            remote.read(lambda view: view.nodes([table(f"t{view.revision}")]))


def test_the_servers_errors_arrive_as_their_own_classes(company, remote):
    company.sync_claims(tables("orders"))
    with pytest.raises(UnknownRef, match="Did you mean") as caught:
        remote.mark_stale("order", "late")
    assert caught.value.candidates == [table("orders")]


def test_tokens_and_raw_writes_do_not_pass_through_a_server(company, cli, log_in, tmp_path):
    log_in("root", "admin")
    for command in (["token", "list"], ["token", "create", "x"], ["token", "revoke", "root"]):
        result = cli(*command)
        assert (result.code, "LINEAGE_URL" in result.err) == (2, True)
    assert "Unset LINEAGE_URL" in cli("serve", "--port", 0).err
    (stored,) = company.read(lambda view: dict(view.reader.scan("token", "tokeo")))
    with Catalog(tmp_path / "client") as remote:
        for low, high in (("", "\U0010ffff"), ("token", "u"), (stored, stored + "0")):
            with pytest.raises(Forbidden):
                remote.store.read(lambda reader: reader.scan(low, high, 1))  # noqa: B023
        with pytest.raises(Forbidden):
            remote.store.read(lambda reader: reader.records([stored]))
        with pytest.raises(Refused):
            remote.store.write(lambda _: (Write(), None))
    assert [(each.name, each.active) for each in company.tokens.all()] == [("root", True)]


def test_calls_and_uploads_are_checked_by_the_server(company):
    client, admin = client_of(company), bearer(company, "root", "admin")
    calls = [
        ["_rows", ["SELECT * FROM records"]],
        ["nodes", []],
        ["having", [["a"], {"x') OR 1": ["y"]}]],
        ["search", ["a", [], 0, 2**64]],
        ["scan", ["a", "b", -1, False]],
        ["named", ["x" * 10_001]],
    ]
    good = {"format": FORMAT, "source": "s", "kind": "mesh", "fingerprints": {}, "units": {}}
    run = {"id": "r", "dataset": "dataset:a", "outcome": "failed"}
    run |= {"started_at": "2026-01-01", "finished_at": "2026-01-01"}
    uploads = [
        {"format": FORMAT + 1},
        {"source": "a\tb"},
        {"overdue_after_seconds": 1e300},
        {"fingerprints": {"u": "1"}, "units": {"u": {"nodes": [{"id": "no id"}]}}},
        {"runs": [run | {"finished_at": "soon"}]},
        {"runs": [run | {"id": "a\tb"}]},
    ]
    bodies = [("read", {"calls": [call]}) for call in calls]
    bodies += [("sync", good | each) for each in uploads]
    for name, body in bodies:
        assert code_of(client.post(f"/api/v1/cli/{name}", json=body, headers=admin)) == "BAD_INPUT"
    assert company.sources() == []
    assert client.post("/api/v1/cli/sync", json=good | {"runs": [run]}, headers=admin).is_success


def test_the_server_reads_no_place_that_a_request_names(company, remote):
    remote.sync_claims(Claims(SourceKind.MESH, {}, location=str(MESH)))
    assert (company.sources()[0].location, company.nodes(NodeKind.DATASET)) == (str(MESH), [])


def test_a_token_is_not_sent_in_the_clear_unless_the_user_says_so(cli, monkeypatch):
    sent = []

    def note(self, *_):
        sent.append(self.url)
        raise Unavailable("nothing leaves a test")

    monkeypatch.setattr(Client, "post", note)
    monkeypatch.setenv("LINEAGE_TOKEN", "lineage_secret")
    for address in ("http://example.com", "http://127.0.0.1.example.com", "http://192.0.2.1"):
        monkeypatch.setenv("LINEAGE_URL", address)
        assert "LINEAGE_ALLOW_HTTP" in cli("sources").err
    for address in ("example.com", "ftp://example.com", "https://me:hunter2@example.com"):
        monkeypatch.setenv("LINEAGE_URL", address)
        result = cli("sources", "--json")
        assert (result.json["error"]["code"], "hunter2" in result.err) == ("BAD_INPUT", False)
    assert sent == []
    for address, allowed in (("https://example.com/", "0"), ("http://example.com/at", "1")):
        monkeypatch.setenv("LINEAGE_URL", address)
        monkeypatch.setenv("LINEAGE_ALLOW_HTTP", allowed)
        cli("sources")
    assert sent == ["https://example.com", "http://example.com/at"]


def test_a_redirect_is_not_followed(url, cli, monkeypatch):
    elsewhere = FastAPI()
    elsewhere.post("/{path:path}")(lambda path: RedirectResponse(f"{url}/{path}"))
    with serving(elsewhere) as address:
        monkeypatch.setenv("LINEAGE_URL", address)
        assert "status 307" in cli("sources").err


def test_only_collections_declared_readable_leave_the_server(company):
    company.sync_claims(tables("a"))
    company.store.write(lambda _: (Write(records={"markup\tkey": "1", "secret\tkey": "1"}), None))
    client, admin = client_of(company), bearer(company, "ada", "admin")

    def status(*call):
        return client.post("/api/v1/cli/read", json={"calls": [call]}, headers=admin).status_code

    assert status("records", [["mark\tkey"]]) == 200
    assert status("scan", ["mark\t", "mark\n", None, False]) == 200
    for keys in (["secret\tkey"], ["mark\tkey", "markup\tkey"], ["mark"]):
        assert status("records", [keys]) == 403
    for low, high in (("secret\t", "secret\n"), ("mark\t", "source\n"), ("", "z")):
        assert status("scan", [low, high, None, False]) == 403


def test_the_server_counts_and_finds(company, remote):
    company.sync_claims(tables("a>b>c"))

    def asked(reader):
        kind = NodeKind.DATASET
        return (
            reader.count(kind, {"placeholder": [True]}),
            reader.find(kind, after="dataset:d.a", limit=1),
        )

    assert remote.store.read(asked) == (0, ["dataset:d.b"])


def test_mine_is_the_tokens_holders(company, log_in, cli):
    company.sync_claims(tables("a>b"))
    log_in("ada@example.com")
    cli("watch", "a")
    mine = cli("mine", "--json").json
    assert (mine["who"], len(mine["watches"])) == ("user:ada@example.com", 1)
    assert cli("mine", "--who", "bob@example.com", "--json").json["who"] == "user:bob@example.com"
    asked = cli("query", "{ mine { who } me { role } }").json["data"]
    assert asked == {"mine": {"who": "user:ada@example.com"}, "me": {"role": "VIEWER"}}
