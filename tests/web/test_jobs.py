"""Each job by keyboard alone, from its preview to its undo."""

import re

import pytest
from playwright.sync_api import expect

from catalog.model import ids
from catalog.model.access import Role
from catalog.model.claims import NodeClaim, Unit
from tests.graphs import claims, edge, table, table_claim
from tests.timelines import record, run
from tests.web.harness import assert_rows_say, audit, gaps, ids_in, messages, part, settled, tab_to

ANN = "ann@example.com"
SIGNED = re.compile(f"{ANN}, .*: Agreed")


@pytest.fixture
def shop(blank):
    """orders > sales > weekly, and refunds apart. A team owns sales, which has a column."""
    team, email = ids.group("finance"), ids.column(table("sales"), "email")
    nodes = [
        *map(table_claim, ("orders", "sales", "weekly", "refunds")),
        NodeClaim(team, "Finance"),
        NodeClaim(email, "email", {"dataset": table("sales"), "type": "string"}),
    ]
    edges = [
        edge(table("orders"), "FEEDS", table("sales")),
        edge(table("sales"), "FEEDS", table("weekly")),
        edge(table("sales"), "HAS_COLUMN", email),
        edge(table("sales"), "OWNED_BY", team),
    ]
    blank.catalog.sync_claims(claims(Unit(nodes, edges)))
    return blank


def button(scope, name):
    return scope.get_by_role("button", name=name, exact=True)


def press(page, control):
    expect(control).to_be_visible()
    tab_to(page, control)
    page.keyboard.press("Enter")


def type_in(page, fields):
    """Tabs to each field of the dialog in turn."""
    for label, text in fields.items():
        control = page.get_by_role("dialog").get_by_label(label).first
        expect(control).to_be_visible()
        tab_to(page, control)
        page.keyboard.type(text)


def preview(page):
    return page.get_by_role("group", name="Preview")


def confirm(page, action):
    dialog = page.get_by_role("dialog")
    press(page, button(dialog, action))
    expect(dialog).to_have_count(0)
    settled(page)
    assert page.evaluate("document.querySelector('main').contains(document.activeElement)")


def undo(page, scope):
    press(page, button(scope, "Undo"))
    expect(preview(page)).to_be_visible()
    page.get_by_label("Your name").fill(ANN)
    confirm(page, "Undo")


# The menu's item, what is typed, the confirming button, and what the preview and the page then say.
JOBS = {
    "Edit": (
        {"Description": "Net of VAT", "New owners": "bob@example.com", "Tags to add": "a, b"},
        ("Save", "Net of VAT"),
        {"Owners": re.compile(f"bob@.*Corrected by {SIGNED.pattern}"), "About": "a, bCorrected by"},
    ),
    "Draw an edge": (
        {"The other end": "refunds"},
        ("Draw the edge", "refunds"),
        {"Comes from": re.compile(f"refunds.*Corrected by {SIGNED.pattern}")},
    ),
    "Deny an edge": (
        {"Direction": "Out", "The other end": "weekly"},
        ("Deny the edge", "weekly"),
        {"Affects": "None is declared"},
    ),
    "Rename": ({"New name": "takings"}, ("Rename", "takings"), {"About": "Formerly"}),
    "Hand over": (
        {"To": "bob@example.com"},
        ("Hand over", "They give up 1 node"),
        {"Owners": "bob@example.com"},
    ),
    "Deprecate": (
        {"Not to be used": "03312027", "Use instead": "orders"},
        ("Deprecate", "Who must move1weekly"),
        {"About": "2027-03-31"},
    ),
}


@pytest.mark.parametrize("job", JOBS)
def test_a_correction(show, answer, shop, job):
    fields, (action, foretold), afterwards = JOBS[job]
    before = answer(shop, "show", "sales")
    page = show(shop, "asset", ref="sales")
    press(page, page.locator(".menu summary"))
    press(page, button(page, job))
    labels = {re.compile(f"^{label}"): text for label, text in fields.items()}
    type_in(page, labels | {"Reason": "Agreed", "Your name": f"{ANN}\n"})
    expect(preview(page)).to_contain_text(foretold)
    expect(preview(page)).to_be_focused()
    assert shop.catalog.corrections() == []
    if job in ("Edit", "Deprecate"):  # which have every kind of field between them
        audit(page)

    confirm(page, action)
    expect(page.locator(".menu summary")).to_be_focused()
    [made] = answer(shop, "corrections")["corrections"]
    for title, text in (afterwards | {"Corrections": made["summary"]}).items():
        expect(part(page, title)).to_contain_text(text)
    expect(part(page, "Corrections")).to_contain_text(SIGNED)

    undo(page, part(page, "Corrections"))
    assert answer(shop, "show", "sales") | {"revision": 0} == before | {"revision": 0}


def test_a_changed_form_is_previewed_again_and_a_match_can_be_chosen(show, shop):
    page = show(shop, "map", ref="sales")
    page.locator(".menu summary").press("Enter")
    for key in ("ArrowDown", "ArrowDown", "Enter"):
        page.keyboard.press(key)
    type_in(page, {"The other end": "nowhere", "Reason": "Agreed", "Your name": f"{ANN}\n"})
    expect(page.get_by_role("alert")).to_contain_text("Not in the catalog")

    other = page.get_by_role("combobox", name="The other end")
    other.fill("weekly")
    other.press("Enter")
    expect(preview(page)).to_contain_text("cycle")
    other.fill("refu")
    expect(preview(page)).to_have_count(0)
    expect(page.get_by_role("option", name="refunds")).to_be_visible()
    other.press("ArrowDown")
    other.press("Enter")
    expect(other).to_have_value(table("refunds"))
    other.press("Enter")
    confirm(page, "Draw the edge")
    assert [hit.node.name for hit in shop.catalog.impact("refunds").hits] == ["sales", "weekly"]

    undo(page, page.locator(".toast"))
    assert shop.catalog.corrections() == []


def test_a_line_of_the_map_is_denied_from_its_panel(show, shop):
    page = show(shop, "map", **{"ref": "sales", "from": table("sales"), "to": table("weekly")})
    button(page, "Deny this edge").press("Enter")
    type_in(page, {"Reason": "Agreed", "Your name": f"{ANN}\n"})
    confirm(page, "Deny the edge")
    expect(page.get_by_role("complementary")).to_contain_text(SIGNED)
    expect(button(page, "Deny this edge")).to_have_count(0)
    assert shop.catalog.impact("sales").hits == []


def test_a_proposal_is_flagged_or_dismissed(show, answer, shop):
    page = show(shop, "pii")
    for label, action, holds in (("Flag", "Flag as PII", 1), ("Dismiss", "Dismiss", 0)):
        assert ids_in(part(page, "Not flagged")) == [ids.column(table("sales"), "email")]
        press(page, button(page, label))
        expect(preview(page)).to_be_visible()
        page.get_by_label("Your name").fill(ANN)
        confirm(page, action)
        expect(part(page, "Not flagged")).to_contain_text("No unflagged column")
        assert len(answer(shop, "pii")["sightings"][:1]) == holds
        undo(page, part(page, "Corrections"))


def test_watching_and_marking_show_under_mine_until_they_are_undone(show, shop):
    page = show(shop, "asset", ref="weekly")
    press(page, button(page, "Watch"))
    expect(page.get_by_role("dialog")).to_contain_text("Notifications are off")
    type_in(page, {"Your name": ANN})
    confirm(page, "Watch")
    expect(button(page, "Watch")).to_have_attribute("aria-pressed", "true")

    press(page, button(show(shop, "asset", ref="sales"), "Mark stale"))
    type_in(page, {"Reason": "Late", "Since": "2026-03-01T12:00"})
    confirm(page, "Mark stale")
    expect(page.locator(".callout.bad")).to_contain_text("bad since Mar")
    assert shop.catalog.marks()[0].since.startswith("2026-03-01T12:00")
    assert [each.trouble for each in shop.catalog.mine(ANN).attention] == ["flagged"]
    press(page, button(page.locator(".toast"), "Undo"))
    confirm(page, "Resolve")
    assert shop.catalog.marks() == []

    assert ids_in(part(show(shop, "mine"), "Watches")) == [table("weekly")]
    press(page, button(page, "Stop"))
    confirm(page, "Stop watching")
    assert shop.catalog.watches() == []


def test_the_lists_of_corrections_and_deprecations_and_what_a_viewer_sees(show, answer, shop):
    shop.catalog.deprecate("orders", on="2027-03-31", use="refunds", reason="Agreed", by=ANN)
    shop.catalog.rename("weekly", "by_week", reason="Agreed", by=ANN)
    page, told = show(shop, "corrections"), answer(shop, "corrections")["corrections"]
    assert_rows_say(part(page, "The latest"), [[e["summary"], e["by"], e["reason"]] for e in told])
    audit(page)

    page, [told] = show(shop, "deprecations"), answer(shop, "deprecations")["deprecations"]
    assert ids_in(part(page, "Who must move")) == [each["node"]["id"] for each in told["readers"]]
    expect(page.locator("main")).to_contain_text(f"{told['downstream']} nodes downstream")
    assert gaps(page) == messages(told["gaps"])
    audit(page)

    page = show(shop, "asset", ref=table("by_week"))
    expect(page.locator(".warnings")).to_contain_text("orders is deprecated")
    undo(page, part(page, "Corrections"))
    expect(page.get_by_role("heading", level=1)).to_have_text("weekly")

    _, token = shop.catalog.tokens.create("vic@example.com", Role.VIEWER)
    page.evaluate("(token) => sessionStorage.setItem('lineage.token', token)", token)
    page.reload()
    for view in ("corrections", "pii", "asset"):
        names = show(shop, view, ref="orders").locator("main :is(button, .menu)").all_inner_texts()
        assert set(names) <= {"Export YAML", "Watch", "Copy link"}
    press(page, button(page, "Watch"))
    confirm(page, "Watch")
    assert ids_in(part(show(shop, "mine"), "Watches")) == [table("orders")]
    expect(page.get_by_role("heading", level=1)).to_have_text("Mine: vic@example.com")


def test_runs_that_reach_past_a_cut_say_so(show, shop):
    record(shop.catalog, *(run("orders", f"2026-03-0{day}") for day in range(1, 5)))
    shop.catalog.prune("2026-03-04")
    runs = part(show(shop, "asset", ref=table("orders")), "Runs")
    expect(runs).to_contain_text("have been pruned")
    expect(part(show(shop, "asset", ref=table("sales")), "Runs")).not_to_contain_text("pruned")
