"""The core commands, as a user types them."""

import pkgutil
import subprocess
import sys
from textwrap import dedent

import httpx
import pytest
import typer

from catalog.cli import commands
from catalog.cli.commands import COMMANDS_IN
from catalog.cli.run import load_commands
from catalog.model.claims import NodeClaim, Unit
from tests.graphs import claims, edge, table, table_claim, tables
from tests.stores import neo4j_environment


def contract(name, reads=None, more=""):
    source = f"source: {{type: table, path: 'table:shop.{reads}'}}\n" if reads else ""
    return (
        f"version: 1.0.0\ninfo: {{table_name: {name}, domain: shop, owner: Data Team}}\n"
        f"model: {{fields: [{{name: id, type: string}}]}}\n{source}{more}"
    )


@pytest.fixture
def shop(tmp_path):
    folder = tmp_path / "shop"
    folder.mkdir()
    (folder / "raw.yaml").write_text(contract("raw"))
    report = "downstream: [{type: report, name: Sales, owner: ada@example.com}]"
    (folder / "orders.yaml").write_text(contract("orders", "raw", report))
    return folder


def test_impact_prints_a_tree_and_whom_to_tell(cli, shop):
    cli("sync", shop)
    printed = cli("impact", "RAW").out
    tree = """\
        raw  dataset, shop
        └── orders  dataset, shop
            └── Sales  report

        2 downstream: 1 dataset, 1 consumer
        """
    assert printed.startswith(dedent(tree))
    assert "ada@example.com" in printed
    assert "no contact" in printed
    assert "FEEDS: source.path at orders.yaml:4" in cli("impact", "raw", "--paths").out


def test_json_has_the_promised_keys(cli, shop):
    cli("sync", shop)
    answer = cli("origins", "sales", "--json", "--paths", "--kind", "dataset").json
    assert (answer["total"], [gap["code"] for gap in answer["gaps"]]) == (2, ["NO_DECLARED_ORIGIN"])
    last = answer["hits"][-1]
    assert [last[key] for key in ("id", "kind", "name", "depth")] == [
        "dataset:shop.raw",
        "Dataset",
        "raw",
        2,
    ]
    assert [step["kind"] for step in last["path"]] == ["FEEDS", "SERVES"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("path sales raw", "SERVES"),
        ("owners sales --upstream", "Data Team"),
        ("owned ada@example.com", "consumer:-/report/sales"),
        ("unowned", "0"),
        ("search ord", "dataset:shop.orders"),
        ("show orders", "string"),
        ("neighborhood orders", "Sales"),
        ("neighborhood orders --column id", "Sales does not list its columns_used"),
        ("sources", "mesh"),
        ("findings", "finding"),
        ("stale raw --reason late", "Sales"),
        ("forget mesh --dry-run", "mesh"),
    ],
)
def test_every_command_answers_as_text_and_as_json(cli, shop, command, expected):
    cli("sync", shop)
    text, as_json = cli(*command.split()), cli(*command.split(), "--json")
    assert (text.code, as_json.code, text.err) == (0, 0, "")
    assert expected in text.out
    assert expected in str(as_json.json)


def test_a_mark_is_shown_downstream_listed_and_resolved(cli, shop):
    cli("sync", shop)
    cli("stale", "raw", "--reason", "feed is late", "--by", "ada")
    assert "flagged by dataset:shop.raw (ada" in cli("show", "sales").out
    assert "feed is late" in cli("stale").out
    assert cli("resolve", "raw").code == 0
    assert cli("show", "sales", "--json").json["flaggedBy"] == []


@pytest.mark.slow
@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("impact ordrs", "Did you mean dataset:shop.orders"),
        ("impact raw --kind nonsense", "nonsense"),
        ("impact raw --csv no/such/folder.csv", "no/such/folder.csv"),
        ("stale raw", "--reason"),
        ("sync nowhere --name other", "nowhere"),
        ("sync shop --set novalue", "NAME=VALUE"),
        ("sync", "nothing to sync"),
        ("query {revision} --variables [", "JSON object"),
    ],
)
def test_a_mistake_exits_2_with_a_message(cli, shop, command, message):
    cli("sync", shop)
    result = cli(*command.split())
    assert result.code == 2
    assert message in result.err


def test_query_prints_the_standard_response(cli, shop):
    cli("sync", shop)
    assert cli("query", "{ revision }").json == {"data": {"revision": 1}}
    assert cli("query", "{ nonsense }").code == 2


def test_home_may_come_before_or_after_the_command(cli, shop):
    cli("--home", "elsewhere", "sync", shop)
    assert cli("impact", "raw", "--home", "elsewhere", "--json").json["total"] == 2
    assert cli("impact", "raw", "--json").json["error"]["code"] == "NOT_FOUND"


def test_a_name_cannot_style_or_drive_the_terminal(cli, sqlite_catalog):
    consumer = NodeClaim("consumer:-/report/r", "[red]x[/red] :smile: \x1b[2J")
    unit = Unit([table_claim("a"), consumer], [edge(table("a"), "SERVES", consumer.id)])
    sqlite_catalog.sync_claims(claims(unit))
    for command in ("impact a", "search red", f"show {consumer.id}"):
        assert "[red]x[/red] :smile: \ufffd[2J" in cli(*command.split()).out


@pytest.mark.slow
def test_a_very_deep_tree_prints_every_node(cli, sqlite_catalog):
    sqlite_catalog.sync_claims(tables(">".join(f"t{i}" for i in range(2001))))
    lines = cli("impact", "t0").out.splitlines()
    assert lines[2000].endswith("t2000  dataset  depth 2000")


def test_lineage_yaml_names_the_sources_and_joins_spellings(cli, shop, tmp_path):
    config = "sources: {sales: {mesh: shop, overdue_after: 2h}}\nteams: {data: Data Team}\n"
    (tmp_path / "lineage.yaml").write_text(config)
    assert cli("sync").out.startswith("sales: revision 1")
    assert cli("sync", shop).out == cli("sync", "--name", "sales").out == "sales: unchanged\n"
    (source,) = cli("sources", "--json").json["sources"]
    assert source["overdueAfterSeconds"] == 7200
    assert cli("owners", "raw", "--json").json["owners"][0]["principal"]["id"] == "group:data"
    assert cli("owned", "Data Team", "--json").json["total"] == 2


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ("\nsorces: {}", "lineage.yaml:2: unknown key 'sorces'; did you mean 'sources'?"),
        ("sources:\n  a: {}", "lineage.yaml:2: 'a' needs exactly one of"),
        ("sources:\n  a: {mesh: shop, overdue_after: soon}", "lineage.yaml:2: overdue_after"),
        ("teams: {a: x, b: x}", "shares a spelling"),
        ("sources: {app: {app_db_env: NO_SUCH_VARIABLE}}", "NO_SUCH_VARIABLE"),
    ],
)
def test_a_fault_in_lineage_yaml_is_located(cli, tmp_path, config, message):
    (tmp_path / "lineage.yaml").write_text(config)
    result = cli("sync")
    assert result.code == 2
    assert message in result.err


def test_one_unreadable_source_stops_the_whole_sync(cli, shop):
    assert cli("sync", shop, "--app-db", "missing.duckdb").code == 2
    assert cli("query", "{ revision }").json == {"data": {"revision": 0}}


@pytest.mark.slow
@pytest.mark.parametrize("store", ["sqlite", "neo4j"])
def test_a_running_server_sees_another_process_sync(cli, shop, store, request, monkeypatch):
    if store == "neo4j":
        for name, value in neo4j_environment(request.getfixturevalue("empty_neo4j")).items():
            monkeypatch.setenv(name, value)
    command = [sys.executable, "-m", "catalog", "serve", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            url = server.stdout.readline().split()[-1]
            query = {"query": '{ impact(ref: "raw") { totalCount } }'}
            assert httpx.get(f"{url}readyz").json()["revision"] == 0
            cli("sync", shop)
            assert (
                httpx.post(f"{url}graphql", json=query).json()["data"]["impact"]["totalCount"] == 2
            )
        finally:
            server.terminate()


def test_a_question_imports_no_heavy_library(cli, shop):
    cli("sync", shop)
    script = (
        "import sys; from catalog.cli.run import run; run(['impact', 'raw']);"
        "print({'duckdb', 'neo4j', 'networkx', 'sqlglot', 'strawberry'} & set(sys.modules))"
    )
    printed = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout
    assert "2 downstream" in printed
    assert printed.endswith("set()\n")


def test_every_command_is_listed_under_the_module_that_has_it():
    def commands_in(group):
        for name, command in group.commands.items():
            for each in getattr(command, "commands", {name: command}).values():
                yield each.callback.__module__.rpartition(".")[2], name

    assert set(COMMANDS_IN) == {each.name for each in pkgutil.iter_modules(commands.__path__)}
    found = set(commands_in(typer.main.get_command(load_commands())))
    listed = {(module, name) for module, names in COMMANDS_IN.items() for name in names}
    # A command with a shared rendering has that rendering's module, and a file of its own name.
    shared = {(name.replace("-", "_"), name) for module, name in found if module not in COMMANDS_IN}
    own = {(module, name) for module, name in found if module in COMMANDS_IN}
    assert own <= listed <= own | shared


@pytest.mark.slow
def test_any_text_is_printed_under_an_ascii_locale(tmp_path):
    (tmp_path / "a.csv").write_bytes("n,Größe\n1,東京\n".encode())
    locale = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    for arguments in (["ingest", "a.csv"], ["sql", "FROM s_files.a", "--json"]):
        command = [sys.executable, "-c", "from catalog.cli import main; main()", *arguments]
        done = subprocess.run(command, cwd=tmp_path, env=locale, capture_output=True, check=True)
    assert '"Größe": "東京"' in done.stdout.decode()
