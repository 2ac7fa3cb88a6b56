"""Reads what a page shows, and audits it."""

import re
from typing import NamedTuple

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

_ROWS = """(list) => [...list.querySelector("ul.rows")?.children ?? []].map((row) => [
  new URLSearchParams(row.querySelector("a[href*='ref=']")?.hash.split("?")[1]).get("ref"),
  row.innerText,
])"""
_GRAVE = """async () => {
  const { violations } = await axe.run({ resultTypes: ["violations"] });
  return violations
    .filter(({ impact }) => impact === "serious" || impact === "critical")
    .map(({ id, nodes: [first] }) => `${id}: ${first.html.slice(0, 200)} ${first.failureSummary}`);
}"""
# What is cut off by a box is as unreadable as what makes the page scroll.
_TOO_WIDE = """() => [...document.querySelectorAll("html, main, .panel, .box, dialog")]
  .filter((each) => each.scrollWidth > each.clientWidth)
  .map((each) => `${each.tagName}.${each.className}: ${each.innerText.slice(0, 40)}`)"""


class Row(NamedTuple):
    id: str | None  # of the first node that it links to
    text: str


def settled(page):
    """Waits until nothing is loading, and fails if any part shows an error."""
    expect(page.locator("main h1").first).to_be_attached()
    expect(page.locator(".loading, [aria-busy]")).to_have_count(0)
    assert page.locator(".failure").all_inner_texts() == []
    return page


def card(page, name):
    """By its accessible name, which is its kind, its name and its states."""
    return page.locator(".surface").get_by_role("button", name=name)


def panel(page):
    return page.get_by_role("complementary")


def part(page, title):
    """The innermost section whose heading starts so."""
    heading = page.get_by_role("heading", name=re.compile(f"^{re.escape(title)}", re.I))
    return page.locator("section", has=heading).last


def rows(section):
    """Every row of a section's list, after asking for all. An absent section has none."""
    if not section.count():
        return []
    while (more := section.get_by_role("button", name=re.compile("^Show (more|all)"))).count():
        more.first.click()
        expect(section.locator("[aria-busy]")).to_have_count(0)
    return [Row(*each) for each in section.evaluate(_ROWS)]


def ids_in(section):
    return [row.id for row in rows(section)]


def total(section):
    return int(section.locator(":is(h2, h3) > .total").first.inner_text().replace(",", ""))


def gaps(scope):
    return scope.locator(".callout li").all_text_contents()


def messages(items):
    return [each["message"] for each in items]


def assert_rows_say(section, expected):
    """A row for each list of texts, which has them all."""
    found = rows(section)
    assert len(found) == len(expected)
    for row, texts in zip(found, expected, strict=True):
        assert [
            t for t in texts if t and " ".join(t.split()) not in " ".join(row.text.split())
        ] == []


def downloaded(page, button):
    with page.expect_download() as download:
        page.get_by_role("button", name=button).click()
    return download.value.path().read_bytes().decode()


def audit(page):
    """No serious finding of axe-core in light or dark, and nothing too wide for a phone."""
    if not settled(page).evaluate("'axe' in window"):
        page.evaluate(Axe().axe_script)
    wide, found = page.viewport_size, []
    for scheme, size in (("light", wide), ("dark", {"width": 390, "height": 800})):
        page.emulate_media(color_scheme=scheme)
        page.set_viewport_size(size)
        found += [f"{scheme}: {each}" for each in page.evaluate(_GRAVE) + page.evaluate(_TOO_WIDE)]
    page.set_viewport_size(wide)
    assert not found, "\n".join([page.url, *found])


def tab_to(page, target, most=40):
    """Presses Tab until the target has the focus, and says how often."""
    for presses in range(most + 1):
        if target.evaluate("(it) => it === document.activeElement"):
            return presses
        page.keyboard.press("Tab")
    raise AssertionError(f"{most} Tabs do not reach {target}")
