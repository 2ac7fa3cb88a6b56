"""The map as people use it, in Chromium."""

import csv
import json
import re
from datetime import UTC, datetime
from hashlib import sha256
from io import StringIO
from urllib.parse import urlencode
from xml.etree import ElementTree

import pytest
from playwright.sync_api import expect

from catalog.api.execute import execute
from catalog.model import ids
from catalog.model.access import Role
from catalog.model.claims import Unit
from catalog.model.runs import Outcome, Run
from catalog.model.usage import Observation, Read, Usage
from tests.graphs import claims, table, table_claim, tables
from tests.shared_data import ROOT, shared
from tests.web.harness import audit, card, downloaded, panel, part

DECISION = "Replace drum 2's probe"
LONG_AGO = "2020-01-01T00:00:00.000000Z"
SILVER_BATCHES = "dataset:roastery.silver_batches"


def lit(page, light):
    cards = page.locator(f".card[data-light={light}]")
    return {each.rpartition(".")[2] for each in cards.evaluate_all("a => a.map(e => e.dataset.id)")}


def pick(page, box, text):
    page.get_by_role("combobox", name=box).fill(text)
    page.keyboard.press("Enter")


def mark_stale(page, reason, by=None):
    panel(page).get_by_role("button", name="Mark stale").click()
    dialog = page.get_by_role("dialog")
    dialog.get_by_label("Reason").fill(reason)
    if by:
        dialog.get_by_label("Your name").fill(by)
    return dialog


def sign_in(page, token):
    page.get_by_label("Access token").fill(token)
    page.get_by_role("button", name="Sign in").click()


def test_a_decision_leads_to_its_files_hash_and_owner_in_two_clicks(visit, demo):
    file = ROOT / "contracts/landing/roast_log/batches/batches_2026-03.jsonl"
    demo.catalog.warehouse.verify()
    page = visit(demo)
    part(page, "Decisions").get_by_role("link", name=DECISION).click()
    panel(page).get_by_role("link", name=file.name).click()

    expect(part(page, "Provenance")).to_contain_text(sha256(file.read_bytes()).hexdigest())
    expect(part(page, "Provenance")).to_contain_text("Intact")
    expect(part(page, "Owners")).to_contain_text("tomas@example.com")
    expect(card(page, f"File: {file.name}")).to_be_in_viewport()


def test_a_files_last_check_is_the_latest(show, answer, demo):
    first = demo.catalog.warehouse.verify()[0]
    revision = demo.catalog.impact("silver_batches").revision
    latest = demo.catalog.warehouse.verify()[0]
    ref = ids.file(first.sha256)
    assert first.at < latest.at == answer(demo, "show", ref)["verification"]["at"]
    assert demo.catalog.impact("silver_batches").revision == revision
    found = execute(
        demo.catalog, f'{{ node(ref: "{ref}") {{ ... on Source {{ verification }} }} }}'
    )
    assert found["data"]["node"]["verification"]["at"] == latest.at
    expect(part(show(demo, "asset", ref=ref), "Provenance").locator("time")).to_have_attribute(
        "datetime", latest.at
    )


def test_a_files_location_is_told_from_the_bytes_that_were_read(visit, demo):
    page = visit(demo, "map?ref=silver_orders")
    expect(card(page, "File location: shop/coffees.csv")).to_be_visible()
    expect(card(page, "File: coffees.csv")).to_be_visible()


def test_a_number_is_not_broken_across_lines(visit, awkward):
    wrap = """async () => {
        const { fitted } = await import("/static/map/text.js");
        const widths = Array.from({ length: 120 }, (_, more) => 80 + more);
        return widths.map((width) => fitted("From 14.6% to -11.6% in March", width, 9).lines);
    }"""
    for lines in visit(awkward).evaluate(wrap):
        assert {"14.6%", "-11.6%"} <= set(" ".join(lines).split())


def test_marking_a_table_stale_flags_the_decision_until_it_is_resolved(visit, demo):
    page = visit(demo, "map?ref=silver_batches")
    expect(card(page, DECISION)).not_to_contain_text("FLAGGED")
    dialog = mark_stale(page, "The probe reads high", by="ines@example.com")
    total = demo.catalog.impact("silver_batches").total
    expect(dialog).to_contain_text(f"This will flag {total} nodes")
    expect(dialog).to_contain_text(DECISION)
    assert demo.catalog.marks() == []

    dialog.get_by_role("button", name="Mark stale").click()
    expect(card(page, DECISION)).to_contain_text("FLAGGED")
    expect(page.locator(".card.flagged")).to_have_count(total)
    assert [(m.node, m.by) for m in demo.catalog.marks()] == [(SILVER_BATCHES, "ines@example.com")]

    page.get_by_role("link", name="Overview").click()
    expect(part(page, "Flagged by")).to_contain_text(f"Flagged by those marks{total}")
    part(page, "Decisions").get_by_role("link", name=DECISION).click()
    expect(panel(page)).to_contain_text("Flagged by silver_batchesResolveThe probe reads high")
    panel(page).get_by_role("button", name="Resolve").click()
    page.get_by_role("dialog").get_by_role("button", name="Resolve").click()
    expect(card(page, DECISION)).not_to_contain_text("FLAGGED")
    assert demo.catalog.marks() == []


def test_search_as_you_type_with_the_keyboard_alone(visit, demo):
    page = visit(demo, "owners")
    expect(part(page, "Groups")).to_be_visible()
    page.keyboard.press("/")
    page.keyboard.type("silver_bat")
    expect(page.get_by_role("option").first).to_contain_text("silver_batches")
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", level=1)).to_have_text("silver_batches")

    pick(page, "Search the catalog", "no such thing")
    expect(page.get_by_role("listbox")).to_contain_text("Nothing matches")


def test_a_search_says_when_it_corrected_a_slip(show, awkward):
    page = show(awkward, "search", text="chlid_0777")
    expect(page.locator("main")).to_contain_text("These match “child_0777”")
    page.get_by_role("combobox", name="Search the catalog").fill("chlid_0777")
    expect(page.get_by_role("listbox")).to_contain_text("These match “child_0777”")
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", level=1)).to_have_text("child_0777")


def test_selecting_lights_upstream_and_downstream_and_back_undoes_it(visit, awkward):
    page = visit(awkward, "map?ref=a")
    card(page, "Table: b").click()
    expect(panel(page).get_by_role("heading", level=2)).to_have_text("b")
    assert (lit(page, "upstream"), lit(page, "downstream")) == ({"a"}, {"d"})

    page.reload()
    expect(card(page, "Table: b")).to_have_attribute("data-light", "selected")
    page.go_back()
    expect(card(page, "Table: a")).to_have_attribute("data-light", "selected")
    assert lit(page, "downstream") == {"b", "c", "d"}


def test_the_map_grows_a_hop_at_a_time_and_folds_again(visit, awkward):
    page = visit(awkward, "map?ref=b")
    expect(page.locator(".surface .card")).to_have_count(3)
    card(page, "Table: a").get_by_text("+1").click()
    expect(card(page, "Table: c")).to_be_in_viewport()
    card(page, "Table: a").locator(".pill").click()
    expect(card(page, "Table: c")).to_have_count(0)


def test_the_map_can_be_walked_by_keyboard(visit, awkward):
    page = visit(awkward, "map?ref=b")
    card(page, "Table: b").focus()
    page.keyboard.press("ArrowLeft")
    page.keyboard.press("]")
    expect(card(page, "Table: c")).to_be_visible()
    expect(card(page, "Table: a")).to_be_focused()
    for key in ("ArrowRight", "ArrowRight", "Enter"):
        page.keyboard.press(key)
    expect(panel(page).get_by_role("heading", level=2)).to_have_text("d")
    page.keyboard.press("Escape")
    expect(panel(page)).to_be_hidden()


def test_pan_zoom_and_fit(visit, awkward):
    page = visit(awkward, "map?ref=a")
    first = card(page, "Table: a").bounding_box()
    page.mouse.move(first["x"] + 30, first["y"] + 30)
    page.mouse.down()
    page.mouse.move(first["x"] + 130, first["y"] + 80, steps=4)
    page.mouse.up()
    assert card(page, "Table: a").bounding_box()["x"] == pytest.approx(first["x"] + 100, abs=1)
    assert page.url.endswith("map?ref=a")  # a drag is no click

    page.get_by_role("button", name="Zoom in").click()
    assert card(page, "Table: a").bounding_box()["width"] > first["width"] * 1.2
    page.get_by_role("button", name="Fit").click()
    assert card(page, "Table: a").bounding_box() == pytest.approx(first, abs=1)


def test_a_hub_opens_as_a_group_with_its_count(visit, awkward):
    page = visit(awkward, "map?ref=hub")
    expect(card(page, "Group: 1,000 tables")).to_be_in_viewport()
    expect(page.locator(".surface .card")).to_have_count(3)

    page.get_by_text("Show 10 on the map").click()
    card(page, "Group: 990 tables").get_by_text("990 tables").last.click()
    expect(panel(page)).to_contain_text("Showing 100 of 1,000")
    panel(page).get_by_role("button", name="Show more").click()
    panel(page).get_by_role("link", name="child_0150").click()
    expect(card(page, "Table: child_0150")).to_be_in_viewport()
    expect(card(page, "Group: 989 tables")).to_have_count(1)


def test_a_cycle_is_drawn_with_each_node_once(visit, awkward):
    page = visit(awkward, "map?ref=x")
    expect(page.locator(".surface .card")).to_have_count(3)
    expect(page.locator(".surface .wire")).to_have_count(4)


def test_wide_tables_start_folded_and_stay_in_view(visit, awkward):
    page = visit(awkward, "map?ref=wide_2")
    wide = card(page, "Table: wide_2")
    for before, after in ((0, 40), (40, 0)):
        expect(wide.locator(".row")).to_have_count(before)
        wide.locator(".toggle").click()
        expect(wide.locator(".row")).to_have_count(after)
        expect(wide.locator(".name")).to_be_in_viewport()


def test_a_column_lights_its_own_route_with_pii_marked(visit, demo):
    page = visit(demo, "map?ref=gold_callback_list")
    gold = card(page, "Gold table: gold_callback_list")
    gold.locator(".toggle").click()
    expect(gold.locator(".row", has_text="requester_email")).to_contain_text("PII masked")
    expect(gold.locator(".row", has_text="subject").locator(".tag")).to_have_count(0)

    gold.locator(".row", has_text="callback_number").click()
    for name in ("bronze_tickets", "silver_tickets"):
        row = card(page, name).locator(".row[data-light=upstream]")
        expect(row.locator("text")).to_have_text(["phone", "PII"])
    expect(part(page, "Where its PII goes")).to_contain_text("Call centre feed")


def test_insights_read_from_observation_to_decision(visit, demo):
    page = visit(demo)
    part(page, "Decisions").get_by_role("link", name="cargo bike").click()
    steps = part(page, "Reasoning").get_by_role("link")
    expect(steps.locator("small")).to_have_text(["Observation", "Insight", "Decision"])
    expect(steps.first.locator(".badge")).to_have_text(["Verified", "Published"])
    expect(steps.last.locator(".badge")).to_have_text(["Unverified", "Unpublished"])


def test_a_tables_panel_has_its_owners_slos_columns_runs_and_history(visit, demo):
    page = visit(demo, "map?ref=silver_orders")
    expect(part(page, "Owners")).to_contain_text("Domain owner, from the domain sales")
    expect(part(page, "Service levels")).to_contain_text("Freshness · set by the contract")
    drawers = {"Columns": "order_id", "Runs": "2 quarantined", "History": "A run of silver_orders"}
    for drawer, text in drawers.items():
        panel(page).locator("summary", has_text=drawer).click()
        expect(panel(page).locator("details[open]").last).to_contain_text(text)


def test_explain_shows_the_formula_and_where_rows_were_lost(visit, demo):
    page = visit(demo, "map?ref=gold_daily_revenue.revenue")
    panel(page).get_by_role("link", name="Why may it be wrong?").click()
    expect(part(page, "How it is computed")).to_contain_text(re.compile(r"sum\(.*amount", re.I))
    # The example's README: 3 repeated rows, 2 test orders and 2 bad rows.
    expect(part(page, "Where rows were removed")).to_contain_text(
        "377 read, 3 deduplicated, 2 filtered, 2 quarantined, 370 written"
    )


def test_an_assets_page_has_its_sql_tests_and_use(show, blank):
    tests = [{"name": "unique_id", "column": "id", "status": "failed", "failures": 3}]
    seen = datetime.now(UTC)
    read = Observation(41, seen, seen, login="bi", reads=(Read((table("orders"),), None),))
    orders = table_claim("orders", sql="SELECT id\nFROM raw", tests=tests)
    blank.catalog.sync_claims(claims(Unit([orders]), usage=Usage([read], [(seen, seen)])))
    page = show(blank, "asset", ref="orders")
    assert part(page, "SQL").locator("pre").inner_text() == "SELECT id\nFROM raw"
    expect(part(page, "Tests")).to_contain_text("unique_idid · 3 failing rowsFailed")
    expect(part(page, "Use")).to_contain_text("41 queries")

    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.get_by_role("button", name="Copy link").click()
    expect(page.locator(".notices")).to_contain_text("copied")
    copied = page.evaluate("navigator.clipboard.readText()")
    assert copied == f"{blank.url}#/asset?ref={table('orders')}"


def test_a_column_on_an_assets_page_opens_to_its_formula_and_readers(show, demo):
    page = show(demo, "asset", ref="silver_orders")
    page.locator("summary", has=page.get_by_text("amount", exact=True)).press("Enter")
    expect(page.locator(".unfolded")).to_contain_text("bags * unit_price")
    expect(page.locator(".unfolded")).to_contain_text("gold_daily_revenue")


def test_a_bi_models_fields_are_on_its_card_and_have_their_formula(show, demo):
    field = next(it for it in demo.catalog.nodes("column") if "formula" in it.props)
    page = show(demo, "map", ref=field.id)
    expect(page.locator(".row[data-light=selected] > title")).to_contain_text(field.name)
    formula = part(show(demo, "asset", ref=field.id), "Formula").locator("pre")
    expect(formula).to_have_text(field.props["formula"])


def test_the_overview_shows_a_breach(visit, blank):
    run = Run(ids.run("1"), table("late"), Outcome.SUCCEEDED, LONG_AGO, LONG_AGO, rows_written=1)
    slo = {"freshness": {"max_delay_minutes": 60}}
    blank.catalog.sync_claims(claims(Unit([table_claim("late", slo=slo)]), runs=[run]))
    expect(part(visit(blank), "Service levels")).to_contain_text(re.compile("1 breached.*late"))


def test_an_edge_shows_the_file_and_line_that_declare_it(visit, demo):
    page = visit(demo, "map?ref=silver_batches&steps=1")
    wire = page.locator(f'.wire[data-to="{SILVER_BATCHES}"][data-from$=bronze_batches] .arrow')
    wire.click()
    place = part(page, "Feeds").get_by_text(re.compile(r"\.yaml:\d+")).first.inner_text()
    file, line = place.split(":")
    assert file == "roastery/roast_log/silver_batches.yaml"
    assert "batches" in (ROOT / "contracts" / file).read_text().splitlines()[int(line) - 1]


def test_an_endpoint_has_its_flattening_log_and_a_connector_its_rules(visit, awkward):
    page = visit(awkward, "map?ref=prices")
    expect(panel(page).get_by_role("link", name="https://api.example.com/items")).to_be_visible()
    expect(part(page, "Flattening log")).to_contain_text("$.items[].price.net")
    visit(awkward, "map?ref=crm")
    expect(part(page, "Schema evolution")).to_contain_text("Columnsfreeze")


def test_impact_lists_its_hits_with_owners_and_gaps(visit, demo):
    page = visit(demo, "impact?ref=gold_order_trace")
    expect(part(page, "Downstream")).to_contain_text("Call centre feed")
    expect(part(page, "Owners to notify")).to_contain_text("priya@example.com")
    expect(page.locator(".callout")).to_contain_text("gold_roast_plan")

    page.get_by_label("only scheduled").click()
    expect(part(page, "Downstream")).not_to_contain_text("Call centre feed")


def test_the_csv_is_the_apis_whole_answer_whatever_is_on_the_screen(visit, awkward):
    page = visit(awkward, "impact?ref=root&rows=300")
    expect(part(page, "Downstream")).to_contain_text("Showing 300 of 1,001")
    text = downloaded(page, "Export CSV")
    assert (
        text == execute(awkward.catalog, '{ impact(ref: "root") { csv } }')["data"]["impact"]["csv"]
    )
    names = [row["name"] for row in csv.DictReader(StringIO(text))]
    assert names == ["hub", *(f"child_{number:04}" for number in range(1000))]


def test_picking_two_nodes_shows_every_route(visit, awkward):
    page = visit(awkward, "path?from=a")
    pick(page, "To", "dataset:d.d")
    expect(page.locator(".summary")).to_have_text("2 routes")
    expect(page.locator(".steps .name")).to_have_text([*"abd", *"acd"])
    expect(page.locator(".surface .card")).to_have_count(4)
    visit(awkward, "path?from=b&to=c")
    expect(page.locator(".empty")).to_contain_text("No route")


def test_owners_have_pages_and_so_has_what_nobody_owns(visit, demo, awkward):
    page = visit(demo, "owners")
    part(page, "Groups").get_by_role("link", name="Finance").click()
    expect(part(page, "Answers for")).to_contain_text("gold_daily_revenue")
    expect(part(page, "Members")).to_contain_text("ruth@example.com")

    visit(awkward, "owners").get_by_role("link", name="What has no owner").click()
    expect(part(page, "Nobody answers for")).to_contain_text("Showing 100 of 1,014")


def test_every_example_in_the_console_runs(visit, demo):
    page = visit(demo, "console")
    examples = page.locator(".console .heading").get_by_role("button")
    expect(examples).to_have_count(5)
    for example in examples.all():
        example.click()
        answer = json.loads(page.get_by_label("Answer").locator("pre").inner_text())
        assert list(answer) == ["data"]

    part(page, "Schema").get_by_role("button", name="Lineage", exact=True).first.click()
    expect(part(page, "Schema")).to_contain_text("The exact number of hits.")


def test_a_link_to_the_console_fills_it_but_runs_nothing(visit, awkward):
    mutation = 'mutation { markStale(ref: "a", reason: "r") { mark { id } } }'
    page = visit(awkward, f"console?{urlencode({'query': mutation})}")
    expect(page.get_by_label("Query")).to_have_value(mutation)
    expect(part(page, "Schema")).to_contain_text("impact")
    assert awkward.catalog.marks() == []


def test_markup_in_names_and_links_stays_text(visit, awkward):
    script, image = "<script>alert(1)</script>", "<img src=x onerror=alert(2)>"
    page = visit(awkward, "map?ref=plain")
    card(page, script).click()
    expect(panel(page).get_by_role("heading", level=2)).to_have_text(script)
    expect(part(page, "Owners")).to_contain_text(image)
    expect(part(page, "About")).to_contain_text("javascript:alert(3)")
    expect(page.locator("main script, main img, a[href^=javascript]")).to_have_count(0)

    picture = ElementTree.fromstring(downloaded(page, "SVG"))
    assert f"Consumer: {script}" in picture.itertext()
    assert not picture.findall(".//{*}script")


def test_the_exported_svg_has_every_card_and_its_own_colours(visit, awkward):
    page = visit(awkward, "map?ref=a")
    picture = ElementTree.fromstring(downloaded(page, "SVG"))
    names = picture.findall(".//{*}text[@class='name']")
    assert sorted(name.text for name in names) == ["a", "b", "c", "d"]
    assert all(re.fullmatch(r"rgb\([\d, ]+\)", name.get("fill")) for name in names)
    assert all(
        re.fullmatch(r"none|rgba?\(.+\)", each.get("fill", "none")) for each in picture.iter()
    )


def test_dark_follows_the_system_until_it_is_switched(visit, awkward):
    page = visit(awkward, "path")
    page.emulate_media(color_scheme="dark")
    expect(page.locator("body")).to_have_css("background-color", "rgb(13, 16, 23)")
    page.get_by_role("button", name="light and dark").click()
    page.reload()
    expect(page.locator("body")).to_have_css("background-color", "rgb(246, 247, 250)")


def test_a_mistyped_name_gets_suggestions_and_not_the_last_picture(visit, demo):
    page = visit(demo, "map?ref=silver_orders")
    expect(card(page, "bronze_orders")).to_be_visible()
    visit(demo, "map?ref=silver_batchs")
    expect(page.get_by_role("alert")).to_contain_text("Not in the catalog")
    expect(page.locator(".surface")).to_be_hidden()
    page.get_by_role("alert").get_by_role("link", name=SILVER_BATCHES, exact=True).click()
    expect(card(page, "bronze_batches")).to_be_in_viewport()


def test_loading_and_a_lost_connection_are_said_and_it_can_be_tried_again(
    visit, awkward, complaints
):
    page, held = visit(awkward, "path"), []
    page.route("**/graphql", lambda route: held.append(route))
    with page.expect_request("**/graphql"):
        visit(awkward, "map?ref=a")
    expect(page.get_by_text("Loading…")).to_be_visible()
    held.pop().abort()
    expect(page.get_by_role("alert")).to_contain_text("The server cannot be reached.")
    page.unroute("**/graphql")
    page.get_by_role("button", name="Try again").click()
    expect(card(page, "Table: d")).to_be_visible()
    assert "ERR_FAILED" in complaints.pop()


def test_an_empty_catalog_says_how_to_fill_it_and_then_shows_the_real_mesh(visit, blank):
    page = visit(blank)
    expect(page.locator("main")).to_contain_text("Run lineage sync")
    visit(blank, "map")
    expect(page.locator(".notice")).to_contain_text("The catalog is empty")

    mesh = shared("rideflow-mesh")
    blank.catalog.sync(mesh)
    page.reload()
    contracts = [file for file in mesh.rglob("*.yaml") if "\ninfo:" in f"\n{file.read_text()}"]
    expect(page.locator(".surface .card[data-id^=dataset]")).to_have_count(len(contracts))
    visit(blank)
    expect(part(page, "Open findings")).to_contain_text("unregistered contract")


def test_a_token_is_asked_for_and_decides_what_may_be_done(visit, blank, complaints):
    blank.catalog.sync_claims(tables("a>b"))
    _, viewer = blank.catalog.tokens.create("vic@example.com", Role.VIEWER)
    _, steward = blank.catalog.tokens.create("sue@example.com", Role.STEWARD)
    page = visit(blank, "map?ref=a")
    sign_in(page, "mistyped")
    expect(page.get_by_role("dialog")).to_contain_text("refused that token")
    sign_in(page, viewer)
    expect(panel(page).get_by_role("link", name="Impact")).to_be_visible()
    expect(page.get_by_role("button", name="Mark stale")).to_have_count(0)
    audit(page)  # with who is signed in

    page.get_by_role("button", name="Sign out").click()
    sign_in(page, steward)
    dialog = mark_stale(page, "Late")
    expect(dialog.get_by_label("Your name")).to_have_count(0)
    dialog.get_by_role("button", name="Mark stale").click()
    expect(card(page, "Table: b")).to_contain_text("FLAGGED")
    assert [mark.by for mark in blank.catalog.marks()] == ["sue@example.com"]
    assert steward not in page.url + page.evaluate("JSON.stringify(localStorage)")
    complaints[:] = [each for each in complaints if not re.search(r"status of 40[13]", each)]
