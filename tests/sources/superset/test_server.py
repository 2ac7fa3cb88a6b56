"""One real Superset on a real PostgreSQL, and a proxy before it that makes things go wrong."""

import json
import logging
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace

import httpx
import psycopg
import pytest

from tests.ingest_jobs.web.servers import Server
from tests.services.superset import PAGE_SIZE, PASSWORD, superset_server
from tests.sources.superset.settings import aggregate, sql, where, where_sql

COLUMNS = {
    "region": "region",
    "amount": "amount",
    "discount": "discount AS rebate",
    "placed_at": "placed_at",
}
VIRTUAL = {
    "named": "SELECT region, amount, rebate FROM sales",
    "starred": "SELECT * FROM sales",
    "narrow": "SELECT region, amount FROM sales",
    "filtered": "SELECT region FROM sales WHERE rebate > 0",
    "idle": "WITH s AS (SELECT region, rebate FROM sales) SELECT region FROM s",
}
THIS_CENTURY = "2000-01-01 : 2100-01-01"


def by_region(metric, *filters, **more):
    """Of this type, the server itself turns the settings into a query."""
    params = {"select_country": "france", "entity": "region", "metric": metric}
    return "country_map", params | {"adhoc_filters": filters, **more}


def table(params, **query):
    """Of this type the browser does, and saves the query."""
    return "table", params, query


CHARTS = {
    "Revenue": ("sales", *by_region("revenue")),
    "Saved metric": ("sales", *by_region("rebates")),
    "Simple metric": ("sales", *by_region(aggregate("MAX", "rebate"))),
    "SQL metric": ("sales", *by_region(sql("SUM(amount) - SUM(rebate)"))),
    "Calculated column": ("sales", *by_region(aggregate("SUM", "net"))),
    "Simple filter": ("sales", *by_region("count", where("rebate", ">", 0))),
    "SQL filter": ("sales", *by_region("count", where_sql("sales.rebate < 9"))),
    "No time range": (
        "sales",
        *by_region("count", granularity_sqla="placed_at", time_range="No filter"),
    ),
    "Time range": (
        "sales",
        *by_region("count", granularity_sqla="placed_at", time_range=THIS_CENTURY),
    ),
    "Over time": ("sales", "time_table", {"metrics": ["count"], "granularity_sqla": "placed_at"}),
    "Rows": ("sales", *table({"all_columns": ["rebate"]}, columns=["rebate"])),
    "Was rows": (
        "sales",
        *table(
            {"query_mode": "aggregate", "metrics": ["count"], "all_columns": ["rebate"]},
            metrics=["count"],
        ),
    ),
    "Named, and not shown": ("named", *by_region("count")),
    "Starred, and shown": ("starred", *by_region(aggregate("SUM", "rebate"))),
    "Starred, and not shown": ("starred", *by_region(aggregate("SUM", "amount"))),
    "Narrow": ("narrow", *by_region(aggregate("SUM", "amount"))),
    "Filtered": ("filtered", *by_region("count")),
    "Idle": ("idle", *by_region("count")),
}


class Shop:
    def __init__(self, url, database):
        self.url, self.database = url, database
        self.http = httpx.Client(base_url=f"{url}/api/v1/", timeout=60)
        login = {"username": "admin", "password": PASSWORD, "provider": "db"}
        token = self.call("POST", "security/login", **login)["access_token"]
        self.http.headers["Authorization"] = f"Bearer {token}"
        self.create_tables()
        self.datasets = self._add_datasets()
        self.charts = {name: self.add_chart(name, *chart) for name, chart in CHARTS.items()}
        self._add_dashboard()

    def call(self, method, path, **body):
        response = self.http.request(method, path, json=body)
        assert response.is_success, response.text
        return response.json()

    def create_tables(self, without=None):
        """PostgreSQL drops no column that a view has, so a migration makes the view again."""
        kept = ", ".join(each for name, each in COLUMNS.items() if name != without)
        with psycopg.connect(self.database) as connection:
            connection.execute(
                "DROP TABLE IF EXISTS orders CASCADE;"
                "CREATE TABLE orders (region text, amount int, discount int, placed_at timestamp);"
                "INSERT INTO orders VALUES ('north', 10, 1, '2026-01-01');"
                + (f"ALTER TABLE orders DROP COLUMN {without};" if without else "")
                + f"CREATE VIEW sales AS SELECT {kept} FROM orders"
            )

    def add_chart(self, name, dataset, viz_type, params, query=None):
        number = self.datasets[dataset]
        params = params | {"viz_type": viz_type, "datasource": f"{number}__table"}
        chart = {"slice_name": name, "viz_type": viz_type, "params": json.dumps(params)}
        if query:
            context = {"datasource": {"id": number, "type": "table"}, "queries": [query]}
            chart["query_context"] = json.dumps(context | {"form_data": params})
        added = self.call("POST", "chart/", datasource_id=number, datasource_type="table", **chart)
        return added["id"]

    def failing(self):
        """The error of each chart whose query fails when Superset runs them now."""
        runs = {
            name: self.call("PUT", "chart/warm_up_cache", chart_id=number)["result"][0]
            for name, number in self.charts.items()
        }
        return {name: run["viz_error"] for name, run in runs.items() if run["viz_error"]}

    def _add_datasets(self):
        added = self.call("POST", "database/", database_name="shop", sqlalchemy_uri=self.database)
        place = {"database": added["id"], "schema": "public"}
        numbers = {
            name: self.call("POST", "dataset/", table_name=name, sql=query, **place)["id"]
            for name, query in {"sales": None, **VIRTUAL}.items()
        }
        path = f"dataset/{numbers['sales']}"
        sales = self.call("GET", path)["result"]
        columns = [{key: e[key] for key in ("id", "column_name")} for e in sales["columns"]]
        metrics = [{k: e[k] for k in ("id", "metric_name", "expression")} for e in sales["metrics"]]
        columns.append({"column_name": "net", "expression": "amount - rebate"})
        metrics.append({"metric_name": "revenue", "expression": "SUM(amount)"})
        metrics.append({"metric_name": "rebates", "expression": "SUM(rebate)"})
        self.call("PUT", path, columns=columns, metrics=metrics, owners=[2])
        return numbers

    def _add_dashboard(self):
        target = {"datasetId": self.datasets["sales"], "column": {"name": "placed_at"}}
        metadata = json.dumps({"native_filter_configuration": [{"targets": [target]}]})
        dashboard = {"dashboard_title": "Trading", "slug": "trading", "json_metadata": metadata}
        number = self.call("POST", "dashboard/", **dashboard)["id"]
        self.call("PUT", f"chart/{self.charts['Revenue']}", dashboards=[number])


@pytest.fixture(scope="module")
def shop(postgres):
    with superset_server() as url:
        yield Shop(url, postgres.new_database())


@pytest.fixture(autouse=True)
def waits(monkeypatch):
    """Also logs in as the Admin."""
    monkeypatch.setenv("SUPERSET_USERNAME", "admin")
    monkeypatch.setenv("SUPERSET_PASSWORD", PASSWORD)
    slept = []
    monkeypatch.setattr("ingest_jobs.web.client.time", SimpleNamespace(sleep=slept.append))
    return slept


@pytest.fixture
def proxy(shop):
    """Its `before(path)` may answer in Superset's place."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            path = httpx.URL(self.path).path.removeprefix("/api/v1/")
            asked = f"{path} {httpx.URL(self.path).params.get('q', '')}".strip()
            server.asked.append(asked)
            answer = server.before(asked) or client.request(
                self.command, self.path, content=body, headers=dict(self.headers)
            )
            self.send_response_only(answer.status_code)
            for name in answer.headers.keys() & {"retry-after", "location"}:
                self.send_header(name, answer.headers[name])
            self.send_header("Content-Length", len(answer.content))
            self.end_headers()
            self.wfile.write(answer.content)

        do_POST = do_GET  # noqa: N815

    with (
        httpx.Client(base_url=shop.url, timeout=60) as client,
        ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server,
    ):
        server.url, server.asked = f"http://127.0.0.1:{server.server_port}", []
        server.before = lambda _: None
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def once(start, action):
    """For `proxy.before`: acts at the first request that starts so."""
    pending = [action]
    return lambda asked: pending.pop()() if pending and asked.startswith(start) else None


def sync(cli, place, *more):
    result = cli("sync", "--superset", place, *more)
    assert result.code == 0, result.err
    return result


def charts_in(answer):
    return {hit["name"] for hit in answer["hits"] if "consumer:superset/chart/" in hit["id"]}


def known_charts(cli):
    return charts_in(cli("impact", "public.sales", "--json").json)


def test_impact_names_exactly_the_charts_that_fail_once_the_column_is_dropped(shop, cli):
    assert cli("sync", "--database", shop.database).code == 0
    sync(cli, shop.url)
    assert shop.failing() == {}
    for column in ("discount", "placed_at"):
        answer = cli("impact", "public.orders", "--column", column, "--json").json
        try:
            shop.create_tables(without=column)
            failing = set(shop.failing())
        finally:
            shop.create_tables()
        assert charts_in(answer) == failing, column
        assert set() < failing < set(CHARTS)
        assert all(hit["certain"] for hit in answer["hits"])
        assert answer["gaps"] == []


def test_the_api_gives_the_nodes_of_an_export_with_owners_and_links(shop, cli, tmp_path, caplog):
    def reached():
        hits = cli("impact", "public.sales", "--column", "placed_at", "--json").json["hits"]
        return {hit["id"]: hit for hit in hits}

    (tmp_path / "all.zip").write_bytes(shop.http.get("assets/export/").content)
    sync(cli, "all.zip", "--name", "bi")
    exported = reached()
    with caplog.at_level(logging.DEBUG):
        changes = sync(cli, shop.url, "--name", "bi").out
    assert "nodes +2 " in changes  # the owners
    assert " -0, " in changes
    assert reached().keys() == exported.keys()
    assert len(CHARTS) > 3 * PAGE_SIZE
    assert known_charts(cli) == set(CHARTS)

    shown = {name: cli("show", name, "--json").out for name in ("Trading", "Revenue")}
    assert f"{shop.url}/superset/dashboard/1/" in shown["Trading"]
    assert "Trading" in {hit["name"] for hit in reached().values()}
    assert "admin@example.com" in shown["Trading"]
    assert "alpha@example.com" in cli("impact", "public.sales", "--json").out
    kept = b"".join(each.read_bytes() for each in (tmp_path / "home").rglob("*") if each.is_file())
    for secret in (PASSWORD, httpx.URL(shop.database).password, "eyJhbGci"):
        assert secret.encode() not in kept
        assert secret not in caplog.text


def test_rate_limits_are_waited_out_and_expired_logins_renewed(proxy, cli, waits):
    expired = httpx.Response(401, json={"msg": "Token has expired"})
    limited = httpx.Response(429, headers={"Retry-After": "7"})
    faults = [
        once("security/login", lambda: httpx.Response(429)),
        once("chart/ (page:1", lambda: limited),
        once("chart/ (page:2", lambda: expired),
        once("chart/export", lambda: expired),
    ]

    def before(asked):
        is_second_refresh = asked == "security/refresh" and proxy.asked.count(asked) == 2
        return (
            expired if is_second_refresh else next(filter(None, (f(asked) for f in faults)), None)
        )

    proxy.before = before
    sync(cli, proxy.url)
    assert waits == [0.5, 7]
    logins = [each.removeprefix("security/") for each in proxy.asked if "security" in each]
    assert logins == ["login", "login", "refresh", "refresh", "login"]
    assert known_charts(cli) == set(CHARTS)


@pytest.mark.parametrize("added", [[], ["Zebra"]], ids=["a deletion", "and an addition"])
def test_a_listing_that_shifts_while_it_is_paged_is_read_again(shop, proxy, cli, added):
    first, numbers = shop.add_chart("Aardvark", *CHARTS["Revenue"]), []

    def shift():
        shop.call("DELETE", f"chart/{first}")
        numbers.extend(shop.add_chart(name, *CHARTS["Revenue"]) for name in added)

    last = shop.add_chart("Zulu", *CHARTS["Revenue"])  # SQLite would use the highest id again.
    proxy.before = once("chart/ (page:1", shift)
    try:
        sync(cli, proxy.url)
    finally:
        for number in (last, *numbers):
            shop.call("DELETE", f"chart/{number}")
    assert known_charts(cli) == {*CHARTS, "Zulu", *added}


def test_what_cannot_be_read_in_full_deletes_nothing(proxy, cli):
    sync(cli, proxy.url)
    faults = [
        ("chart/ (page:2", httpx.Response(500), "status 500"),
        ("dashboard/ ", httpx.Response(200, json={"count": 1, "result": []}), "read in full"),
        ("dashboard/ ", httpx.Response(200, text="<html>Sign in"), "not from Superset"),
        ("dashboard/ ", httpx.Response(200, json={"message": "ok"}), "listings"),
        ("dashboard/ ", httpx.Response(429, headers={"Retry-After": "9999"}), "9999 s"),
        ("dashboard/ ", httpx.Response(401), "status 401"),
        ("dashboard/export", httpx.Response(200, content=b"PK\x03\x04"), "cut short"),
    ]
    for start, answer, cause in faults:
        proxy.before = lambda asked, s=start, a=answer: a if asked.startswith(s) else None
        result = cli("sync", "--superset", proxy.url)
        assert (result.code, cause in " ".join(result.err.split())) == (2, True), result.err
    assert known_charts(cli) == set(CHARTS)


def test_what_a_lesser_login_does_not_see_is_dropped_only_on_request(shop, cli, monkeypatch):
    sync(cli, shop.url)
    monkeypatch.setenv("BI", shop.url.replace("//", f"//alpha:{PASSWORD}@"))
    Path("lineage.yaml").write_text("sources: {superset: {superset_env: BI}}")
    refused = cli("sync")  # The dashboard is a draft.
    assert refused.code == 2
    assert "no longer sees 1 of" in " ".join((refused.err + refused.out).split())
    assert cli("show", "Trading").code == 0

    monkeypatch.setenv("SUPERSET_USERNAME", "alpha")
    sync(cli, shop.url, "--drop-unseen")
    assert cli("show", "Trading").code == 2
    assert "not-visible" in cli("findings").out


@pytest.mark.parametrize("start", ["security/login", "dashboard/"])
def test_credentials_do_not_follow_a_redirect_to_another_origin(proxy, cli, start):
    other = Server(lambda _: {"count": 0, "result": []})
    proxy.before = once(start, lambda: httpx.Response(307, headers={"Location": other.url}))
    result = cli("sync", "--superset", proxy.url)
    other.stop()
    assert result.code == 2
    assert len(other.requests) == (start == "dashboard/")
    assert ("status 307" in " ".join(result.err.split())) == (start == "security/login")
    assert not any({"authorization", "cookie"} & each.headers.keys() for each in other.requests)


def test_a_wrong_or_missing_password_is_said_and_not_shown(shop, cli, monkeypatch):
    wrong = cli("sync", "--superset", shop.url.replace("//", "//admin:hunter2@"))
    assert wrong.code == 2
    assert "status 401" in " ".join(wrong.err.split())
    assert "hunter2" not in wrong.out + wrong.err + cli("sources", "--json").out
    monkeypatch.delenv("SUPERSET_PASSWORD")
    assert "SUPERSET_PASSWORD" in cli("sync", "--superset", shop.url).err
