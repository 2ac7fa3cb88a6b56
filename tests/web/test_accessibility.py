"""Every view passes the audit, and every job works by keyboard."""

import re

from playwright.sync_api import expect

from tests.graphs import tables
from tests.shared_data import ROOT
from tests.web.harness import audit, card, panel, part, settled, tab_to

VIEWS = [
    ("", {}),
    ("map", {"ref": "silver_tickets.phone"}),
    ("asset", {"ref": "silver_batches"}),
    ("impact", {"ref": "silver_batches"}),
    ("origins", {"ref": "gold_daily_revenue.revenue"}),
    ("explain", {"ref": "silver_batches"}),
    ("path", {"from": "bronze_batches", "to": "silver_batches"}),
    ("owners", {}),
    ("owner", {"ref": "ruth@example.com"}),
    ("unowned", {"kinds": "DATASET"}),
    ("search", {"text": "callback"}),
    ("console", {}),
    ("mine", {"who": "ruth@example.com"}),
    ("pii", {}),
    ("findings", {}),
    ("drift", {}),
    ("unused", {}),
    ("coverage", {}),
    ("deprecations", {}),
    ("corrections", {}),
    ("health", {}),
]


def test_no_view_is_left_out_of_the_audit():
    source = (ROOT / "catalog/web/static/views.js").read_text()
    declared = re.findall(r'\["([\w-]*)", (?!")', source)
    assert set(declared) == {view for view, _ in VIEWS}


def test_every_view_passes_the_audit(show, aged):
    for view, params in VIEWS:
        audit(show(aged, view, **params))


def test_so_do_a_dialog_the_matches_of_a_search_and_long_counts(show, awkward):
    page = show(awkward, "map", ref="hub")
    page.get_by_role("combobox", name="Search").fill("wide")
    expect(page.get_by_role("option").first).to_contain_text("wide_1")
    audit(page)
    buttons = panel(page).locator(".actions :is(a, button)")
    assert buttons.evaluate_all("(all) => all.every((it) => it.scrollWidth <= it.clientWidth)")

    show(awkward, "impact", ref="a").get_by_role("button", name="Mark stale").click()
    expect(page.get_by_role("dialog")).to_contain_text("This will flag 3 nodes")
    audit(page)


def test_from_the_search_to_a_decisions_first_file_in_a_few_keys(show, aged):
    page = show(aged, "owners")
    page.keyboard.press("/")
    page.keyboard.type("Replace drum")
    expect(page.get_by_role("listbox")).to_contain_text("Decision")
    page.keyboard.press("Enter")
    title = panel(page).get_by_role("heading", level=2)
    expect(title).to_be_focused()

    first = part(settled(page), "Comes from").get_by_role("link").first
    name = first.locator(".name").inner_text()
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(first).to_be_focused()
    page.keyboard.press("Enter")
    expect(title).to_have_text(name)
    expect(title).to_be_focused()
    page.keyboard.press("Escape")
    expect(page.locator(".card:focus")).to_have_count(1)


def test_marking_resolving_filtering_and_paging_never_lose_the_focus(show, blank):
    blank.catalog.sync_claims(tables(" ".join(f"a>b{number:03}" for number in range(101))))
    page = show(blank, "impact", ref="a")
    keys, button = page.keyboard, lambda name: page.get_by_role("button", name=name).first

    tab_to(page, button("Mark stale"))
    keys.press("Enter")
    expect(page.get_by_label("Reason")).to_be_focused()
    keys.type("Late")
    tab_to(page, page.get_by_label("Your name"))
    keys.type("ann\n")
    expect(page.locator(".callout.bad")).to_contain_text("Late")
    expect(button("Mark stale")).to_be_focused()

    tab_to(page, button("Resolve"))
    keys.press("Enter")
    expect(page.get_by_label("Note")).to_be_focused()
    keys.press("Enter")
    expect(page.get_by_role("heading", level=1)).to_be_focused()
    assert blank.catalog.marks() == []

    button("Show more").press("Enter")
    expect(page.get_by_role("link", name="b100")).to_be_focused()
    page.get_by_label("Filter by name").press_sequentially("b07")
    expect(page.locator(".summary strong")).to_have_text("It affects 10 nodes")
    expect(page.get_by_label("Filter by name")).to_be_focused()

    page.get_by_role("link", name="Details").press("Enter")
    expect(part(page, "Affects")).to_be_visible()
    expect(page.get_by_role("heading", level=1)).to_be_focused()


def test_the_key_for_columns_works_in_either_case(show, awkward):
    page = show(awkward, "map", ref="wide_2")
    for key, count in (("C", 40), ("c", 0)):
        card(page, "Table: wide_2").press(key)
        expect(page.locator(".row")).to_have_count(count)
