import json
from contextlib import contextmanager
from dataclasses import dataclass
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect

from catalog import Catalog
from catalog.cli.run import run
from catalog.model import ids
from catalog.model.claims import NodeClaim, Unit
from catalog.service.demo import build_demo
from tests.graphs import claims, edge, table, table_claim, tables
from tests.shared_data import missing, shared
from tests.web.aged import age
from tests.web.browser import chromium, find_chromium, served
from tests.web.harness import settled

_COMPLAINTS = ("error", "warning")

expect.set_options(timeout=20_000)


@dataclass
class Site:
    catalog: Catalog
    url: str


@contextmanager
def site(home, fill):
    with Catalog(home) as catalog:
        fill(catalog)
        with served(catalog) as url:
            yield Site(catalog, url)


# Playwright keeps an event loop running in this thread, which must not outlive its tests.
@pytest.fixture(scope="module")
def browser():
    if not find_chromium():
        missing("Chromium is not on PATH (or set LINEAGE_TEST_CHROMIUM)")
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    with site(tmp_path_factory.mktemp("demo"), build_demo) as running:
        yield running


@pytest.fixture(scope="session")
def aged(tmp_path_factory):
    """Shared by all tests, none of which may change it."""
    with site(tmp_path_factory.mktemp("aged"), age) as running:
        yield running


@pytest.fixture(scope="session")
def mesh(tmp_path_factory):
    """The real mesh, which none may change either."""
    folder = shared("rideflow-mesh")
    with site(tmp_path_factory.mktemp("mesh"), lambda catalog: catalog.sync(folder)) as running:
        yield running


@pytest.fixture(scope="module")
def awkward(tmp_path_factory):
    """A hub, a cycle, two wide tables, markup for names, an API and a connector."""
    with site(tmp_path_factory.mktemp("awkward"), _fill_awkwardly) as running:
        yield running


@pytest.fixture
def blank(tmp_path):
    with site(tmp_path / "home", lambda catalog: None) as running:
        yield running


@pytest.fixture
def complaints():
    """What the page logged or threw. A test that provokes one takes it out."""
    return []


@pytest.fixture
def visit(browser, complaints, request):
    """Opens a view. The test fails if the page complains, or asks anything of another server."""
    if "blank" in request.fixturenames:
        request.getfixturevalue("blank")  # first, so that its server outlives the page
    context = browser.new_context(viewport={"width": 1600, "height": 940})
    page, servers, requests = context.new_page(), [], []
    page.on("console", lambda said: said.type in _COMPLAINTS and complaints.append(said.text))
    page.on("pageerror", lambda error: complaints.append(error.stack))
    page.on("dialog", lambda dialog: (complaints.append(dialog.message), dialog.dismiss()))
    context.on("request", lambda sent: requests.append(sent.url))

    def open_view(site, address=""):
        servers.append(site.url)
        page.goto(f"{site.url}#/{address}")
        return page

    yield open_view
    context.close()
    assert complaints == []
    ours = tuple(server + path for server in servers for path in ("static/", "graphql"))
    assert [url for url in requests if url not in servers and not url.startswith(ours)] == []


@pytest.fixture
def show(visit):
    """`show(site, "impact", ref="orders")` gives the page once all of it has loaded."""

    def open_view(site, view="", **params):
        page = visit(site, f"{view}?{urlencode(params, doseq=True)}")
        page.evaluate("new Promise((done) => setTimeout(done))")  # after `hashchange`
        return settled(page)

    return open_view


@pytest.fixture
def answer(capsys):
    """`answer(site, "impact", "orders")` is what that command prints with `--json`."""

    def lineage(site, *arguments):
        capsys.readouterr()
        run([*arguments, "--json", "--home", str(site.catalog.home)])
        printed = capsys.readouterr()
        assert printed.out, printed.err
        return json.loads(printed.out)

    return lineage


def _fill_awkwardly(catalog):
    children = " ".join(f"hub>child_{number:04}" for number in range(1000))
    catalog.sync_claims(tables(f"root>hub {children} x>y>z>x>x a>b>d a>c>d"), "shapes")
    catalog.sync_claims(claims(_wide_tables(), _markup(), _origins()), "others")


def _wide_tables():
    names = ("wide_1", "wide_2")
    unit = Unit([*map(table_claim, names)], [edge(table("wide_1"), "FEEDS", table("wide_2"))])
    for holder in map(table, names):
        for number in range(40):
            column = ids.column(holder, f"c{number}")
            unit.nodes.append(NodeClaim(column, props={"dataset": holder, "position": number}))
            unit.edges.append(edge(holder, "HAS_COLUMN", column))
    return unit


def _markup():
    script, image = "<script>alert(1)</script>", "<img src=x onerror=alert(2)>"
    board, owner = ids.consumer("bi", "dashboard", "marked_up"), ids.group("marked_up")
    props = {"url": "javascript:alert(3)", "description": image}
    return Unit(
        [table_claim("plain"), NodeClaim(board, script, props), NodeClaim(owner, image)],
        [edge(table("plain"), "SERVES", board), edge(board, "OWNED_BY", owner)],
    )


def _origins():
    log = [{"path": "$.items[].price.net", "table": "items", "column": "price_net"}]
    api = {"type": "api", "url": "https://api.example.com/items", "flattening_log": log}
    connector = {"type": "connector", "schema_evolution": {"columns": "freeze"}}
    return Unit(
        [
            NodeClaim(ids.source("api", None, None, "prices"), "prices", api),
            NodeClaim(ids.source("connector", None, None, "crm"), "crm", connector),
        ]
    )
