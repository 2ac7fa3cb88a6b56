import json
from collections import Counter
from pathlib import Path

import pytest

from catalog.model.claims import NodeClaim, Unit
from catalog.model.findings import Finding, Severity
from catalog.model.kinds import SourceKind
from tests.graphs import claims, edge
from tests.olc.files import contract, write
from tests.review.meshes import DAILY, FINANCE, ORDERS, SYSTEM, codes, edit, sales
from tests.shared_data import shared

MISSPELT = (DAILY, "[units]", "[unist]")


def test_the_real_mesh(cli):
    result = cli("check", shared("rideflow-mesh"), "--strict", "--json")
    findings = result.json["findings"]

    def nodes(code):
        return sorted(f["node"].partition(".")[2] for f in findings if f["code"] == code)

    counts = Counter(codes(result))
    assert result.code == 1
    assert nodes("unregistered-contract") == [
        "silver_google_analytics_app_events",
        "silver_hubspot_push_notifications",
        "silver_rideflow_rider_app_events",
        "silver_twilio_sms_logs",
    ]
    assert nodes("pii-flag-lost") == [
        "gold_rideflow_dim_driver#licence_plate",
        "silver_rideflow_trips#notes",
        "silver_zendesk_support_tickets#ticket_description",
    ]
    assert counts["dangling-consumed-by"] == 8
    unread = [f["message"] for f in findings if f["code"] == "unread-dependency"]
    assert Counter("in depends_on" in message for message in unread) == {True: 12, False: 1}
    undeclared = [f["severity"] for f in findings if f["code"] == "undeclared-dependency"]
    assert Counter(undeclared) == {"warning": 7, "info": 12}
    assert counts["cycle"] == counts["conflict"] == counts["schema-violation"] == 0
    assert all(f["line"] <= len(Path(f["file"]).read_bytes().splitlines()) for f in findings)


def test_a_sound_mesh_passes_and_says_that_it_was_alone(cli, tmp_path):
    result = cli("check", sales(tmp_path / "sales"), "--strict", "--fail-on", "info")
    assert result.code == 0
    assert result.out.startswith("No findings\nOnly this folder was checked")
    assert not (tmp_path / "home").exists()


@pytest.mark.parametrize(
    ("change", "code", "file", "line"),
    [
        (MISSPELT, "unknown-column", DAILY, 15),
        ((DAILY, "table:orders", "table:ordres"), "unresolved-reference", DAILY, 3),
        ((ORDERS, "landing, path: landing/orders", "table, path: daily"), "cycle", ORDERS, 3),
        ((SYSTEM, ", depends_on: [orders]", ""), "undeclared-dependency", DAILY, 3),
        (
            (DAILY, 'table, path: "table:orders"', "landing, path: a/b"),
            "unread-dependency",
            SYSTEM,
            6,
        ),
        ((DAILY, " owner: ops@example.com,", ""), "missing-owner", DAILY, 15),
        ((DAILY, "Units,", "Units, refresh: every 15 minutes,"), "sla-tighter-than-slo", DAILY, 15),
        ((DAILY, "Units,", "Units, sla: 59m,"), "sla-tighter-than-slo", DAILY, 15),
        ((DAILY, "Units,", "Units, sla: soon,"), "unreadable-sla", DAILY, 15),
        ((DAILY, "SUM(price)", "MAX(email)"), "pii-flag-lost", DAILY, 8),
    ],
)
def test_each_fault_is_found_at_its_line(cli, tmp_path, change, code, file, line):
    found = cli("check", sales(tmp_path / "sales", change), "--json").json["findings"]
    assert [(f["file"], f["line"]) for f in found if f["code"] == code] == [(f"sales/{file}", line)]


@pytest.mark.parametrize(
    "promise", ["refresh: hourly", "refresh: daily 06:00 UTC", "sla: < 4 hours"]
)
def test_a_promise_that_the_slo_allows_is_no_finding(cli, tmp_path, promise):
    mesh = sales(tmp_path / "sales", (DAILY, "Units,", f"Units, {promise},"))
    assert codes(cli("check", mesh, "--json")) == []


def test_a_nested_consumer_is_held_to_the_table_behind_its_parent(cli, tmp_path):
    nested = "Units, consumers: [{type: api, name: Feed, owner: a, refresh: realtime}],"
    result = cli("check", sales(tmp_path / "sales", (DAILY, "Units,", nested)))
    assert "Feed has refresh 'realtime', but dataset:sales.daily may be up to 60" in result.out


def test_an_upstream_that_stands_for_the_source_is_read(cli, tmp_path):
    files = {
        "a.yaml": contract("a", owner="o"),
        "b.yaml": contract("b", "upstream: [a]", owner="o"),
    }
    assert codes(cli("check", write(tmp_path / "m", files), "--json")) == []


def test_paths_are_right_from_any_working_directory(cli, tmp_path, monkeypatch):
    mesh = sales(tmp_path / "sales", MISSPELT, ("_domain.yaml", "cost", "cots"))
    monkeypatch.chdir(mesh / "shop")
    files = [Path(f["file"]) for f in cli("check", "--json").json["findings"]]
    assert sorted(files) == [mesh / "_domain.yaml", Path("daily.yaml")]


@pytest.mark.parametrize(("level", "code"), [("error", 0), ("WARNING", 1), ("never", 0)])
def test_fail_on(cli, tmp_path, level, code):
    assert cli("check", sales(tmp_path / "sales", MISSPELT), "--fail-on", level).code == code


def test_an_ignored_code_is_counted(cli, tmp_path):
    result = cli("check", sales(tmp_path / "sales", MISSPELT), "--ignore", "cycle,unknown-column")
    assert (result.code, "Ignored: 1 unknown-column." in result.out) == (0, True)


def test_a_baseline_survives_moved_lines_and_hides_nothing_new(cli, tmp_path):
    mesh = sales(tmp_path / "sales", MISSPELT)
    write(tmp_path, {"lineage.yaml": "sources: {s: {mesh: sales}}\ncheck: {baseline: known.json}"})
    assert "--update-baseline" in cli("check").err
    assert cli("check", "--update-baseline").code == 0

    edit(mesh / DAILY, "downstream:\n", "\ndownstream:\n  - {type: api, name: A, owner: a}\n")
    moved = cli("check", mesh / "shop", "--json")
    assert (moved.code, codes(moved), moved.json["baselined"]) == (0, [], 1)

    edit(mesh / DAILY, "[revenue]", "[unist]")
    twin = cli("check", "--json")
    assert (twin.code, codes(twin), twin.json["baselined"]) == (1, ["unknown-column"], 1)

    sales(mesh)
    assert "1 in the baseline no longer found" in cli("check").out


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (json.dumps({"format": 2}), "has format 2"),
        ("a: b", "not a baseline"),
        ("", "not a baseline"),
    ],
)
def test_a_baseline_that_cannot_be_read_is_refused_untouched(cli, tmp_path, content, cause):
    write(tmp_path, {"known.json": content})
    result = cli("check", sales(tmp_path / "s"), "--baseline", "known.json", "--update-baseline")
    assert (result.code, cause in result.err) == (2, True)
    assert (tmp_path / "known.json").read_text() == content


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_baseline_that_an_editor_saved_again_reads_the_same(cli, tmp_path, encoding):
    arguments = "check", sales(tmp_path / "s", MISSPELT), "--baseline", "known.json", "--json"
    cli(*arguments, "--update-baseline")
    file = tmp_path / "known.json"
    file.write_text(file.read_text("utf-8"), encoding, newline="\r\n")
    assert cli(*arguments).json["baselined"] == 1


def test_a_contract_that_cannot_be_read_never_passes(cli, tmp_path):
    mesh = sales(tmp_path / "sales", (ORDERS, "required: true", "required: [1]"))
    assert cli("check", mesh).code == 2
    strict = cli("check", mesh, "--strict", "--ignore", "schema-violation")
    assert (strict.code, "Only the format was checked" in strict.out) == (1, True)


def test_only_the_insights_that_rest_on_the_folder_are_reported(cli, tmp_path, sqlite_catalog):
    def insight(name, table):
        node, analysis = f"insight:{name}", f"analysis:{name}"
        edges = [edge(table, "ANALYZED_IN", analysis), edge(analysis, "PRODUCED", node)]
        finding = Finding("unreviewed", Severity.WARNING, name, node)
        return Unit([NodeClaim(node), NodeClaim(analysis)], edges, [finding])

    units = insight("ours", "dataset:sales.daily"), insight("theirs", "dataset:finance.other")
    sqlite_catalog.sync_claims(claims(*units, kind=SourceKind.APP))
    sqlite_catalog.sync(write(tmp_path / "finance", FINANCE))
    arguments = "check", sales(tmp_path / "sales"), "--json", "--ignore", "missing-owner"
    result = cli(*arguments)
    assert [f["message"] for f in result.json["findings"]] == ["ours"]
    assert result.json["elsewhere"] == 3
    assert codes(cli(*arguments, "--all")) == ["unreviewed"] * 2
