"""A large catalog opens as areas, and a hub as a stack, with the command line's counts."""

import pytest
from playwright.sync_api import expect

from catalog.api.execute import execute
from catalog.model import ids
from catalog.model.claims import NodeClaim, Unit
from catalog.web.map.outline import MAX_AREAS
from tests.graphs import claims, table
from tests.web.conftest import site
from tests.web.harness import audit, card, ids_in, part, rows, settled, total
from tests.web.sizes import as_claims, domain
from tests.web.test_map_api import map_of, with_columns

DOMAINS = MAX_AREAS + 3
LARGEST = "domain:d0003"

_AREAS = "(all) => all.map((it) => [it.dataset.id, it.querySelector('.size').textContent])"
_FLOWS = "(all) => all.map((it) => [it.dataset.from, it.dataset.to, parseInt(it.textContent)])"


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    """The largest domain has two systems, each too large to draw."""
    shapes = [(620, 2) if number == 3 else (40 - number, 4) for number in range(DOMAINS)]
    units = [unit for number, shape in enumerate(shapes) for unit in domain(number, *shape)]
    units.append(Unit([NodeClaim(LARGEST)]))
    with site(tmp_path_factory.mktemp("large"), lambda it: it.sync_claims(as_claims(units))) as it:
        yield it


def check_areas(page, expected):
    """`expected` is `areas --json`. Every edge at a card is in a line or is counted."""
    areas = expected["areas"]["items"][:MAX_AREAS] + expected["neighbors"]
    cards = dict(page.locator(".card.area").evaluate_all(_AREAS))
    assert {each: int(size.split()[0]) for each, size in cards.items()} == {
        area["id"]: area["total"] for area in areas
    }
    drawn = {tuple(each) for each in page.locator(".wire.flow").evaluate_all(_FLOWS)}
    own = {area["id"] for area in expected["areas"]["items"][:MAX_AREAS]}
    flows = {(each["start"], each["end"], each["edges"]) for each in expected["flows"]}
    assert drawn
    assert drawn <= flows
    left_out = sum(edges for *ends, edges in flows - drawn if own.intersection(ends))
    told = [each for each in page.locator(".tally .badge").all_inner_texts() if "more edge" in each]
    assert [int(each.split()[0]) for each in told] == [left_out] * (left_out > 0)


def test_the_overview_opens_down_to_tables_by_keyboard(show, answer, large):
    page = show(large, "map")
    check_areas(page, everything := answer(large, "areas"))
    card(page, "Group: 3 more areas").press("Enter")
    listed = rows(part(settled(page), "The largest first"))
    assert [row.text.split()[0] for row in listed] == [
        e["name"] for e in everything["areas"]["items"]
    ]
    audit(page)

    card(page, "Domain: d0003").press("]")
    expect(page.get_by_role("heading", level=1)).to_have_text("d0003")
    check_areas(settled(page), answer(large, "areas", LARGEST))
    expect(page.locator(".card:focus")).to_have_count(1)

    card(page, "System: s1").press("]")
    contents = part(page, "Contents")
    assert total(contents) == answer(large, "contents", f"{LARGEST}#s1")["total"] == 310
    contents.get_by_label("Filter by name").fill("t61")
    found = answer(large, "contents", f"{LARGEST}#s1", "--matching", "t61")["nodes"]
    expect(contents.locator("li")).to_have_count(10)
    assert ids_in(contents) == [node["id"] for node in found]
    audit(page)

    contents.get_by_role("link", name="t615").press("Enter")
    expect(card(page, "table: t615")).to_be_visible()
    page.go_back()
    expect(contents.locator("li")).to_have_count(10)


def test_a_domains_own_link_shows_its_systems_or_else_its_tables(show, answer, large):
    check_areas(show(large, "map", ref=LARGEST), answer(large, "areas", LARGEST))

    page = show(large, "map", area="domain:d0020")
    shown = page.locator(".surface .card").evaluate_all("(all) => all.map((it) => it.dataset.id)")
    assert set(shown) >= {node["id"] for node in answer(large, "contents", "d0020")["nodes"]}
    page.get_by_role("link", name="Areas").click()
    expect(card(page, "System: s3")).to_be_visible()
    check_areas(page, answer(large, "areas", "d0020"))


def test_the_stack_counts_the_areas_that_have_no_card(large):
    query = "{ map(detail: AUTO) { cards { x } outline { others { count total } cards { x } } } }"
    found = execute(large.catalog, query)["data"]["map"]
    assert (found["cards"], len(found["outline"]["cards"])) == ([], MAX_AREAS)
    assert found["outline"]["others"] == {"count": 3, "total": 16 + 15 + 14}


def test_a_full_map_offers_nothing_that_it_cannot_do(show, awkward):
    page = show(awkward, "map", ref="hub", expand=f"downstream.995.{table('hub')}")
    offer = page.locator(".group .action")
    expect(offer).to_have_text("Show 3 on the map")
    card(page, "Group: 5 tables").press("]")
    expect(offer).to_have_text("Map is full: list them")
    offer.dispatch_event("click")
    assert total(part(page, "Choose one")) == 1000


def fan(carrying):
    """Of a hub's 60 children, some copy its PII, and the last passes it on."""
    children = [
        with_columns(f"c{n:02}", "email<email" if n >= 60 - carrying else "id<id", parent="hub")
        for n in range(60)
    ]
    return claims(
        with_columns("hub", "id", "email!"),
        *children,
        with_columns("end", "email<email", parent="c59"),
    )


def test_the_few_of_a_hubs_children_that_are_on_a_route_are_drawn(sqlite_catalog):
    sqlite_catalog.sync_claims(fan(2))
    found = map_of(sqlite_catalog, 'ref: "hub.email"')
    assert (found["cards"].keys(), found["routeLeftOut"]) == ({"hub", "c58", "c59", "end"}, 0)


def test_a_stack_is_lit_on_a_route_that_runs_through_it(show, blank):
    blank.catalog.sync_claims(fan(30))
    page = show(blank, "map", ref="hub.email", include=table("end"), steps=1)
    stack = card(page, "on this route")
    expect(stack).to_have_attribute("data-light", "met")
    line = f".route[data-from='{ids.column(table('hub'), 'email')}'][data-to^=downstream]"
    expect(page.locator(line)).to_have_attribute("data-light", "downstream")
    expect(stack).to_have_accessible_name("Group: 59 tables, 29 on this route")


def test_only_the_charts_that_use_a_table_or_column_are_lit(show, answer, aged):
    def lit(page):
        charts = page.locator(".card[data-id*='/chart/']:not([data-light=''])")
        expect(charts.first).to_be_attached()
        return set(charts.evaluate_all("(all) => all.map((it) => it.dataset.id)"))

    for ref in ("deliveries_by_zone", "weekly_sales.revenue"):
        page, hits = show(aged, "map", ref=ref), answer(aged, "impact", ref)["hits"]
        charts = {hit["id"] for hit in hits if "/chart/" in hit["id"]}
        assert lit(page) == charts
        assert len(charts) < page.locator(".card[data-id*='/chart/']").count()
