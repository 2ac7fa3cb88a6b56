"""Each page against `--json`: on the real mesh, on a catalog that has aged, and on Neo4j."""

import csv
from io import StringIO

import pytest
from playwright.sync_api import expect

from tests.stores import neo4j_environment
from tests.web.aged import DAILY_FILES, age
from tests.web.browser import served
from tests.web.conftest import Site
from tests.web.harness import (
    assert_rows_say,
    downloaded,
    gaps,
    ids_in,
    messages,
    panel,
    part,
    rows,
    settled,
    total,
)

PHONE = "bronze_rideflow_rider_profiles.phone"
TABLES = {"mesh": "silver_rideflow_trips", "aged": "silver_batches"}
COLUMNS = {"mesh": PHONE, "aged": "silver_tickets.phone"}
LATE = "Loaded after the analysis"


@pytest.fixture(params=["mesh", "aged"])
def which(request):
    return request.param


@pytest.fixture
def site(request, which):
    return request.getfixturevalue(which)


def decision_of(site):
    (found,) = site.catalog.search("Replace drum", kinds=["insight"]).items
    return found.id


def assert_hits(section, told):
    assert total(section) == told["total"]
    found = rows(section)
    assert [row.id for row in found] == [hit["id"] for hit in told["hits"]]
    for row, hit in zip(found, told["hits"], strict=True):
        assert ("Possibly" in row.text) == (not hit["certain"])
        assert hit.get("doubt", "") in row.text
        assert ("Ordering only" in row.text) == hit["orderingOnly"]
        assert ("no owner" in row.text) == (not hit["owners"])
        assert (LATE in row.text) == (hit.get("loaded") == "after" and ":file/" in hit["id"])


def assert_reach(page, told):
    assert_hits(page.locator(".with-side > .box"), told)
    assert gaps(page) == messages(told["gaps"])
    assert_rows_say(
        page.locator(".leading > .box"),
        [[it["principal"]["name"], f"{it['affectedCount']} node"] for it in told["ownersToNotify"]],
    )
    assert ("left out" in page.locator(".summary").inner_text()) == bool(told["filteredOut"])


def check_reach(show, answer, site, ref):
    assert_reach(show(site, "impact", ref=ref), answer(site, "impact", ref))
    assert_reach(show(site, "origins", ref=ref), answer(site, "origins", ref, "--order", "files"))


def check_explain(show, answer, site, ref):
    page, told = show(site, "explain", ref=ref), answer(site, "explain", ref)
    assert gaps(page) == messages(told["gaps"])
    assert_rows_say(
        part(page, "Why it may be wrong"),
        [
            [it["node"]["name"], it["message"], *(o["principal"]["name"] for o in it["owners"])]
            for it in told["suspects"]
        ],
    )
    assert_rows_say(
        part(page, "How it is computed"),
        [[it["column"]["name"], it["expression"], it["doubt"]] for it in told["formulas"]],
    )
    assert_rows_say(
        part(page, "Where rows were removed"),
        [
            [it["table"]["name"], it["run"] and f"{it['run']['rowsWritten']:,} written"]
            + [r["expression"] or r["name"] for r in it["rules"] if r["rowsRemoved"] != 0]
            for it in told["stages"]
        ],
    )
    return told


def check_asset(show, answer, site, ref):
    page, told = show(site, "asset", ref=ref), answer(site, "show", ref)
    expect(page.locator(".page > .prose")).to_have_text(told["description"])
    assert_rows_say(part(page, "Columns"), [[c["name"], c.get("type")] for c in told["columns"]])
    owners = part(page, "Owners").locator(".name").all_text_contents()
    assert sorted(owners) == sorted({tie["principal"]["name"] for tie in told["owners"]})
    reasons = [mark["reason"] for mark in told["marks"] + told["flaggedBy"]]
    assert page.locator(".warnings .reason").all_text_contents() == reasons
    assert_rows_say(part(page, "Runs"), [[run["id"], run["error"]] for run in told["recentRuns"]])
    assert part(page, "Findings").locator("p").all_text_contents() == messages(told["findings"])
    assert_hits(part(page, "Comes from"), answer(site, "origins", ref))
    assert_hits(part(page, "Affects"), answer(site, "impact", ref))
    assert_rows_say(
        part(page, "History"), [[m] for m in messages(answer(site, "log", ref)["entries"])]
    )


def check_owners(show, answer, site, most=None):
    page = show(site, "owners")
    principals = ids_in(part(page, "Groups")) + ids_in(part(page, "People"))
    listed = [answer(site, "search", "", "--kind", kind)["hits"] for kind in ("group", "user")]
    assert principals == [each["id"] for hits in listed for each in hits]
    for each in (principals[0], principals[-1])[:most]:
        section, told = (
            part(show(site, "owner", ref=each), "Answers for"),
            answer(site, "owned", each),
        )
        assert total(section) == told["total"]
        assert ids_in(section) == list(dict.fromkeys(tie["node"] for tie in told["owned"]))


def test_impact_and_origins(show, answer, site, which):
    check_reach(show, answer, site, TABLES[which])
    check_reach(show, answer, site, COLUMNS[which])


def test_explain(show, answer, site, which):
    check_explain(show, answer, site, TABLES[which])


def test_an_assets_page(show, answer, site, which):
    check_asset(show, answer, site, {**TABLES, "aged": "bronze_batches"}[which])


def test_owners_and_what_has_none(show, answer, site):
    check_owners(show, answer, site)
    unowned = answer(site, "unowned")["nodes"]
    assert ids_in(part(show(site, "unowned"), "Nobody")) == [each["id"] for each in unowned]


def test_search(show, answer, site):
    page = show(site, "search", text="id", layers="silver", kinds="COLUMN")
    told = answer(site, "search", "id", "--layer", "silver", "--kind", "column", "--limit", "1000")
    assert ids_in(part(page, "Matches")) == [each["id"] for each in told["hits"]]
    assert 0 < total(part(page, "Matches")) == told["total"] < answer(site, "search", "id")["total"]
    saved = csv.DictReader(StringIO(downloaded(page, "Export CSV")))
    assert [row["id"] for row in saved] == [each["id"] for each in told["hits"]]


def test_paths(show, answer, site, which):
    end = answer(site, "impact", COLUMNS[which])["hits"][-1]["id"]
    page = show(site, "path", **{"from": COLUMNS[which], "to": end})
    told = answer(site, "path", COLUMNS[which], end, "--limit", "10")
    assert gaps(page) == messages(told["gaps"])
    for route, path in zip(page.locator(".routes > .box").all(), told["paths"], strict=True):
        assert route.locator(".name").all_text_contents() == [it["name"] for it in path["nodes"]]
        assert ("Only possibly" in route.inner_text()) == (not path["certain"])


def test_the_overview(show, answer, site):
    page = show(site)
    findings = answer(site, "findings")["findings"]
    assert_rows_say(part(page, "Open findings"), [[each] for each in messages(findings)])
    assert len(rows(part(page, "Sources"))) == len(answer(site, "sources")["sources"])
    slos = answer(site, "slos")
    missed = [it["table"]["id"] for it in slos["tables"] if it["state"] in ("breached", "warning")]
    assert ids_in(part(page, "Service levels")) == missed
    assert gaps(part(page, "Service levels")) == messages(slos["gaps"])
    assert ids_in(part(page, "Marked")) == [mark.node for mark in site.catalog.marks()]
    assert ids_in(part(page, "Outdated by")) == list(site.catalog.outdated())


def test_pii_in_the_panel_and_on_the_cards(show, answer, site, which):
    page, told = show(site, "map", ref=COLUMNS[which]), answer(site, "pii", COLUMNS[which])
    found = rows(part(page, "Where its PII goes"))
    assert gaps(part(page, "Where its PII goes")) == messages(told["gaps"])
    for row, it in zip(found, told["sightings"], strict=True):
        label = "PII" + " masked" * it["masked"] + ", possibly" * (not it["certain"])
        assert row.id == it["node"]["id"]
        assert label in row.text.splitlines()
    if which == "mesh":
        costs = page.locator(".card[data-id$=gold_shared_mart_acquisition_cost] .row > title")
        labels = {each.rpartition(" · ")[2] for each in costs.all_text_contents()}
        assert labels == {"PII masked, possibly"}


def test_columns_show_inherited_pii(show, answer, mesh):
    table = TABLES["mesh"]
    held = {it["node"]["id"] for it in answer(mesh, "pii")["sightings"]}
    page = show(mesh, "map", ref=table)
    panel(page).get_by_text("Columns", exact=True).click()
    expect(panel(page).locator("details[open] li").first).to_be_visible()
    found = rows(panel(page).locator("details[open]"))
    assert {row.id for row in found if "\nPII" in row.text} == held & {row.id for row in found}
    assert any(row.id.endswith("#notes") and row.id in held for row in found)


def test_each_filter_is_the_commands_and_the_export_follows(show, answer, mesh):
    ref = "bronze_rideflow_rider_profiles"
    page, flags = show(mesh, "impact", ref=ref), []
    seen = answer(mesh, "impact", ref)
    owner = seen["ownersToNotify"][0]["principal"]["id"]
    for label, value, flag in (
        ("Layer", "gold", "--layer"),
        ("Kind", "DATASET", "--kind"),
        ("Owner", owner, "--owner"),
        ("Domain", "marketplace", "--domain"),
    ):
        page.get_by_label(label, exact=True).select_option(value)
        flags += [flag, value]
        assert_reach(settled(page), answer(mesh, "impact", ref, *flags))
    page.get_by_label("Only certain").check()
    page.get_by_label("Filter by name").fill("RIDER_")
    page.wait_for_url("**matching=*")
    told = answer(mesh, "impact", ref, *flags, "--certain", "--matching", "RIDER_")
    assert 0 < told["total"] < seen["total"]
    assert all("rider_" in hit["name"] and hit["id"].startswith("dataset:") for hit in told["hits"])
    page.reload()
    assert_reach(settled(page), told)
    saved = csv.DictReader(StringIO(downloaded(page, "Export CSV")))
    assert [row["id"] for row in saved] == [hit["id"] for hit in told["hits"]]


def check_decision(show, answer, site):
    ref = decision_of(site)
    section = part(show(site, "map", ref=ref), "Comes from")
    assert_hits(section, answer(site, "origins", ref, "--kind", "source", "--order", "files"))
    found = rows(section)
    late = [LATE in row.text for row in found]
    assert late == sorted(late)
    assert sum(late) >= DAILY_FILES
    used = ["Loaded before the analysis" in row.text for row in found]
    assert any(used)
    assert used == sorted(used, reverse=True)


def test_a_decision_comes_first_from_the_files_that_it_can_have_used(show, answer, aged):
    check_decision(show, answer, aged)
    check_reach(show, answer, aged, decision_of(aged))


def test_explain_has_rows_that_no_declared_rule_removed(show, answer, aged):
    told = check_explain(show, answer, aged, "gold_daily_revenue.revenue")
    assert None in [rule["kind"] for stage in told["stages"] for rule in stage["rules"]]


def test_marks_show_on_each_page_of_their_node_and_name_a_columns_table(show, aged):
    for view in ("impact", "origins", "explain", "asset"):
        marks = show(aged, view, ref="silver_batches").locator(".callout.bad .reason")
        expect(marks).to_have_text(["The probe reads high", "A scale was swapped"])
    expect(part(show(aged), "Marked")).to_contain_text("silver_orders.amount")


def test_the_main_pages_on_neo4j(show, answer, neo4j_catalog, neo4j, monkeypatch):
    age(neo4j_catalog)
    for name, value in neo4j_environment(neo4j).items():
        monkeypatch.setenv(name, value)
    with served(neo4j_catalog) as url:
        site = Site(neo4j_catalog, url)
        check_decision(show, answer, site)
        check_reach(show, answer, site, "silver_batches")
        check_explain(show, answer, site, "silver_batches")
        check_asset(show, answer, site, "bronze_batches")
        check_owners(show, answer, site, most=1)
        show(site, "path")  # which asks nothing more of the server
