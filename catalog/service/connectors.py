"""`catalog.connectors`: load from WFS, REST and Google Sheets."""

from collections.abc import Mapping, Sequence

from catalog.service.warehouse import WarehouseService
from ingest_jobs.files import ReadOptions
from ingest_jobs.report import LoadReport
from ingest_jobs.web import load
from ingest_jobs.web.auth import Auth
from ingest_jobs.web.client import Client, RetryPolicy, parse_url
from ingest_jobs.web.rest import Paging, RestPages
from ingest_jobs.web.sheets import Tab
from ingest_jobs.web.wfs import WfsPages, WfsQuery, endpoint

__all__ = ["Auth", "Connectors", "LoadReport", "Paging", "RetryPolicy"]


class Connectors:
    """Loads from web services. Each load replaces its tables in one transaction."""

    def __init__(self, warehouse: WarehouseService) -> None:
        self._warehouse = warehouse

    def wfs(
        self,
        url: str,
        layer: str | None = None,
        *,
        table: str | None = None,
        version: str | None = None,
        crs: str | None = None,
        sort_by: str | None = None,
        page_size: int = 1000,
        auth: Auth | None = None,
        retry: RetryPolicy | None = None,
        replace: bool = False,
        by: str | None = None,
    ) -> LoadReport:
        """Load one layer of a WFS 1.1 or 2.0.

        Args:
            url: The service's endpoint.
            layer: The layer's name; not needed if there is only one.
            table: The target; by default `s_wfs.<layer>`.
            version: `1.1.0` or `2.0.0`; by default the newer.
            crs: The coordinate system to ask for, such as `EPSG:4326`.
            sort_by: A property that orders the pages.
            page_size: How many features to request at a time.
            auth: The environment variables that hold the credentials.
            retry: The timeout, and how failed requests are retried.
            replace: Take over a table that was loaded from something else.
            by: Who is recorded as running the load; by default, the current user.
        """
        pasted = parse_url(url)
        query = WfsQuery(layer, version, crs, sort_by, page_size).completed_from(pasted)
        with (
            Client(endpoint(pasted), auth, retry) as client,
            self._warehouse.writing() as warehouse,
        ):
            target = load.Target(warehouse, table, replace, by)
            return load.load_wfs(target, client, WfsPages(client, query))

    def rest(
        self,
        url: str,
        *,
        table: str | None = None,
        records: str | None = None,
        paging: Paging | None = None,
        keep_json: Sequence[str] = (),
        headers: Mapping[str, str] | None = None,
        auth: Auth | None = None,
        retry: RetryPolicy | None = None,
        replace: bool = False,
        by: str | None = None,
    ) -> LoadReport:
        """Load every page of a JSON API.

        Args:
            url: The first page's URL.
            table: The target; by default `s_rest.<last part of the path>`.
            records: The dotted path of the list of records in a reply; by default it is detected.
            paging: How to get from one page to the next.
            keep_json: Paths in a record whose values stay whole, as JSON.
            headers: Request headers that hold no secret.
            auth: The environment variables that hold the credentials.
            retry: The timeout, and how failed requests are retried.
            replace: Take over a table that was loaded from something else.
            by: Who is recorded as running the load; by default, the current user.
        """
        headers = {"Accept": "application/json, */*;q=0.1", **(headers or {})}
        with (
            Client(parse_url(url), auth, retry, headers) as client,
            self._warehouse.writing() as warehouse,
        ):
            pages = RestPages(client, paging or Paging(), records)
            return load.load_rest(
                load.Target(warehouse, table, replace, by), client, pages, keep_json
            )

    def sheet(
        self,
        link: str,
        *,
        table: str | None = None,
        gid: str | int | None = None,
        options: ReadOptions | None = None,
        auth: Auth | None = None,
        retry: RetryPolicy | None = None,
        replace: bool = False,
        by: str | None = None,
    ) -> LoadReport:
        """Load one tab of a Google Sheet.

        Args:
            link: The sheet's link or id.
            table: The target; by default `s_sheets.sheet_<id>_<gid>`.
            gid: The tab, if the link does not name it.
            options: How to read the cells. What is left unset is detected.
            auth: The environment variables that hold the credentials.
            retry: The timeout, and how failed requests are retried.
            replace: Take over a table that was loaded from something else.
            by: Who is recorded as running the load; by default, the current user.
        """
        tab = Tab.of(link, gid)
        with (
            Client(tab.csv_url, auth, retry) as client,
            self._warehouse.writing() as warehouse,
        ):
            target = load.Target(warehouse, table, replace, by)
            return load.load_sheet(target, client, tab, options or ReadOptions())
