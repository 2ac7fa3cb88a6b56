"""Mine and the pages of governance against `--json`, on the real mesh and the aged catalog."""

import pytest
from playwright.sync_api import expect

from catalog.cli.run import run
from tests.web.harness import assert_rows_say, downloaded, gaps, ids_in, messages, part, total


@pytest.fixture(params=["mesh", "aged"])
def site(request):
    return request.getfixturevalue(request.param)


def test_pii(show, answer, site, capsys):
    page, told = show(site, "pii", **{"sightings.rows": 9999}), answer(site, "pii")
    seen = told["sightings"]
    assert ids_in(part(page, "Everywhere")) == [each["node"]["id"] for each in seen]
    assert_rows_say(part(page, "Everywhere"), [[each["doubt"], each["masking"]] for each in seen])
    assert ids_in(part(page, "Seen unmasked")) == [e["node"]["id"] for e in seen if e["exposed"]]
    assert total(part(page, "Not flagged")) == len(told["proposals"])
    assert gaps(page) == messages(told["gaps"])
    run(["pii", "--csv", "--home", str(site.catalog.home)])
    assert downloaded(page, "Export CSV") == capsys.readouterr().out


def test_findings_drift_unused_and_health(show, answer, site):
    for options, params in (((), {}), (("--severity", "warning"), {"severities": "WARNING"})):
        told = answer(site, "findings", *options)["findings"]
        page = show(site, "findings", **params)
        assert_rows_say(part(page, "The worst"), [[each["message"]] for each in told])

    page, told = show(site, "drift", days=7), answer(site, "drift", "--days", "7")
    assert_rows_say(part(page, "Differences"), [[each["message"]] for each in told["findings"]])
    expect(page.locator(".about")).to_contain_text(f"Of {told['contracts']} contracts")
    assert gaps(page) == messages(told["gaps"])

    page, told = show(site, "unused"), answer(site, "unused")
    for title in ("Tables", "Columns"):
        found = told[title.lower()]
        assert_rows_say(part(page, title), [[e["name"], e["reason"]] for e in found])
    expect(part(page, "Tables")).to_contain_text(f"0 unused{len(told['tables'])} unknown")
    assert gaps(page) == messages(told["gaps"])

    page, told = show(site, "health"), answer(site, "sources")["sources"]
    assert_rows_say(part(page, "Sources"), [[e["name"], f"{e['nodeCount']:,} node"] for e in told])
    assert not answer(site, "notifications")["enabled"]
    expect(part(page, "Notifications")).to_contain_text("Off")


def test_coverage(show, answer, site):
    page, told = show(site, "coverage"), answer(site, "coverage")
    for title in ("Tables", "Columns"):
        it = told[title.lower()]

        def percent(some, of=it["total"]):
            return f"{some * 1000 // of / 10:g}%"

        assert total(part(page, title)) == it["total"]
        assert part(page, title).locator("dd").all_text_contents() == [
            f"{it['certain']:,} ({percent(it['certain'])})",
            f"{it['uncertain']:,}",
            f"{it['withoutInput']:,}",
            percent(it["certain"], it["total"] - it["withoutInput"]),
            f"{it['owned']:,} ({percent(it['owned'])})",
            f"{it['withContact']:,}",
        ]
    assert_rows_say(part(page, "Next"), [[e["message"], str(e["closes"])] for e in told["actions"]])
    assert ids_in(part(page, "Shortfalls")) == [each["node"] for each in told["shortfalls"]]
    assert gaps(page) == messages(told["gaps"])


def test_mine_is_of_the_owner_who_is_picked(show, answer, site):
    ties = site.catalog.owners(site.catalog.search("silver", kinds=["dataset"]).items[0].id)[0].ties
    owner = ties[0].principal
    page = show(site, "mine")
    page.get_by_role("combobox", name="Find yourself").press_sequentially(owner.id)
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", level=1)).to_have_text(f"Mine: {owner.name}")

    page, told = show(site, "mine"), answer(site, "mine", "--who", owner.id)
    assert told["holdings"]
    assert ids_in(part(page, "Answers for")) == [each["node"] for each in told["holdings"]]
    said = [[each["node"]["name"], each["trouble"].title()] for each in told["attention"]]
    assert_rows_say(part(page, "Needs attention"), said)
    assert gaps(page) == messages(told["gaps"])


def test_a_bi_model_shows_its_formulas_and_a_dashboard_leads_to_its_tool(show, aged):
    expect(part(show(aged, "asset", ref="Sales model"), "Fields")).to_contain_text("SUM(Sales[")
    page = show(aged, "asset", ref="Sales model.Takings")
    expect(page.locator(".heading small")).to_have_text("Field · Sales model")
    link = show(aged, "asset", ref="Revenue dashboard").get_by_role("link", name="Open in Power BI")
    expect(link).to_have_attribute("href", "https://bi.example.com/revenue")
