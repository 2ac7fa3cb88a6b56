"""An open page while the catalog changes, and the way on from each error."""

import csv
from io import StringIO

from playwright.sync_api import expect

from catalog.model import ids
from catalog.model.claims import NodeClaim, Unit
from tests.graphs import claims, table, table_claim, tables
from tests.web.harness import card, downloaded, ids_in, panel, part, settled


def fan(count):
    return tables(" ".join(f"a>b{number:03}" for number in range(count)))


def test_an_open_page_offers_to_refresh(visit, show, blank):
    blank.catalog.sync_claims(tables("a>b"))
    visit(blank, "path").clock.install()
    page = show(blank, "asset", ref="b")
    page.reload()
    offer = settled(page).get_by_role("button", name="Refresh")
    with page.expect_response("**/graphql"):
        page.clock.fast_forward(11_000)
    expect(offer).to_have_count(0)

    blank.catalog.mark_stale("a", "Late", by="ann")
    page.clock.fast_forward(11_000)
    offer.press("Enter")
    expect(page.locator("main")).to_contain_text("Flagged by a")
    expect(offer).to_have_count(0)
    expect(page.get_by_role("heading", level=1)).to_be_focused()


def test_more_rows_come_after_a_change_and_stay_after_back(show, blank):
    blank.catalog.sync_claims(fan(14))
    blank.catalog.mark_stale("b013", "Late", by="ann")
    blank.catalog.mark_stale("a", "Late", by="ann")
    page = show(blank)
    flagged = part(page, "Flagged by")

    blank.catalog.sync_claims(tables("c>d"), "other")
    flagged.get_by_role("button", name="Show more").click()
    expect(flagged).to_contain_text("Showing 12 of 14")
    blank.catalog.mark_stale("c", "Late too", by="bob")  # changes the list, but not the revision
    assert ids_in(flagged) == [*(table(f"b{number:03}") for number in range(14)), table("d")]

    flagged.get_by_role("link").last.click()
    expect(card(page, "Table: d")).to_be_visible()
    page.go_back()
    expect(flagged.get_by_role("link")).to_have_count(15)


def test_an_export_that_might_differ_from_the_screen_says_so(show, blank):
    for count, view, ref in ((2, "impact", "a"), (4, "unowned", "")):
        blank.catalog.sync_claims(fan(count))
        page = show(blank, view, ref=ref, matching="b")
        blank.catalog.sync_claims(fan(count + 1))
        page.get_by_role("button", name="Export CSV").click()
        expect(page.get_by_role("alert")).to_contain_text("The catalog has changed")

        saved = [
            row["id"] for row in csv.DictReader(StringIO(downloaded(page, "Refresh and export")))
        ]
        expect(page.get_by_role("alert")).to_have_count(0)
        assert len(saved) == count + 1
        assert saved == ids_in(settled(page).locator(".list").first)


def test_an_exported_name_is_no_formula(show, blank):
    blank.catalog.sync_claims(claims(Unit([NodeClaim(table("x"), '=SUM(1,"2")')])))
    (row,) = csv.DictReader(StringIO(downloaded(show(blank, "unowned"), "Export CSV")))
    assert row["name"] == '\'=SUM(1,"2")'


def test_the_picture_follows_when_a_removed_table_is_clicked(show, blank):
    blank.catalog.sync_claims(tables("a>b a>c"))
    page = show(blank, "map", ref="a")
    blank.catalog.sync_claims(tables("a>b"))
    card(page, "Table: c").click()
    expect(card(page, "Table: c")).to_have_count(0)
    expect(card(page, "Table: b")).to_be_visible()


def test_a_link_outlives_what_it_includes(show, awkward):
    page = show(awkward, "map", ref="a", include=table("gone"), column="column:d.a#lost")
    expect(page.locator(".tally")).to_contain_text(f"{table('gone')}, column:d.a#lost")
    expect(page.locator(".surface .card")).to_have_count(4)


def test_a_filter_that_names_nothing_can_be_cleared(visit, awkward):
    page = visit(awkward, "impact?ref=a&domains=gone")
    expect(page.get_by_role("alert")).to_contain_text("gone")
    page.get_by_label("Domain").select_option("")
    expect(page.locator(".summary strong")).to_have_text("It affects 3 nodes")
    expect(page.get_by_role("alert")).to_have_count(0)


def test_choosing_among_namesakes_keeps_the_question(visit, blank):
    twins = [NodeClaim(ids.dataset(domain, "orders"), "orders") for domain in ("shop", "cafe")]
    blank.catalog.sync_claims(claims(Unit([*twins, table_claim("a")])))
    for address in ("impact?ref=orders", "path?from=a&to=orders"):
        page = visit(blank, address)
        page.get_by_role("alert").get_by_role("link", name=twins[0].id).click()
        expect(page).to_have_url(f"{blank.url}#/{address.replace('orders', twins[0].id)}")
        settled(page)


def test_one_child_of_a_hub_is_found_by_name(show, awkward):
    page = show(awkward, "map", ref="hub", group=f"downstream:{table('hub')}")
    panel(page).get_by_label("Filter by name").fill("0777")
    expect(panel(page).locator("li .name")).to_have_text(["child_0777"])
    panel(page).get_by_role("link", name="child_0777").click()
    expect(card(page, "Table: child_0777")).to_be_visible()
    page.go_back()
    expect(panel(page).locator("li .name")).to_have_text(["child_0777"])


def test_a_node_from_beyond_the_steps_shown_is_joined_to_the_rest(show, blank):
    blank.catalog.sync_claims(tables("a>b>c>d"))
    page = show(blank, "map", ref="d", steps=1, include=table("a"))
    expect(page.locator(".surface .wire")).to_have_count(3)


def test_a_double_click_centres_a_card_that_the_panel_opens_over(show, blank):
    blank.catalog.sync_claims(tables("a>b>c>d>e>f>g"))
    page = show(blank, "map", ref="a", select="")
    card(page, "Table: g").dblclick(delay=120)
    expect(page.get_by_role("heading", level=1)).to_have_text("g")


def test_a_slow_save_cannot_be_left_and_its_error_goes_with_its_cause(show, blank):
    blank.catalog.sync_claims(tables("a>b"))
    page, held = show(blank, "asset", ref="a"), []
    page.get_by_role("button", name="Mark stale").click()
    dialog = page.get_by_role("dialog")
    dialog.get_by_label("Reason").fill("Late")
    for author in ("  ", "x" * 5000):
        dialog.get_by_label("Your name").fill(author)
        expect(dialog.get_by_role("alert")).to_have_count(0)
        page.keyboard.press("Enter")
        expect(dialog.get_by_role("alert")).to_contain_text("the author needs a name")

    dialog.get_by_label("Your name").fill("ann")
    page.route("**/graphql", lambda route: held.append(route))
    with page.expect_request("**/graphql"):
        page.keyboard.press("Enter")
    for _ in range(3):
        page.keyboard.press("Escape")
    expect(dialog).to_be_visible()
    page.unroute("**/graphql")
    expect(page.locator(".notices")).to_contain_text("a is marked stale")
    assert [mark.by for mark in blank.catalog.marks()] == ["ann"]


def test_long_names_that_differ_at_the_end_look_different(show, blank):
    stem = "customer_lifetime_value_by_acquisition_channel_and_region_for_the_quarterly_review_of"
    blank.catalog.sync_claims(tables(f"{stem}_2025>{stem}_2026"))
    last_lines = show(blank, "map").locator(".card .name:last-of-type").all_text_contents()
    assert sorted(each[-4:] for each in last_lines) == ["2025", "2026"]
