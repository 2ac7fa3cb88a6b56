"""Every page of a JSON API, by page number, offset, cursor or link."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from enum import StrEnum
from itertools import count
from typing import Any

import httpx

from catalog.model.errors import BadInput, RunFailed
from ingest_jobs.web.client import Client, Rejected, Reply
from ingest_jobs.web.envelope import (
    Envelope,
    as_count,
    find_records,
    is_guess,
    parse_path,
    points_onward,
    show_path,
    value_at,
)
from ingest_jobs.web.pages import Page, Tally, json_body

MAX_EMPTY_PAGES = 100  # in a row, since some services hand out new cursors for ever
_TOTAL_HEADERS = (
    "x-total-count",
    "x-total",
    "total-count",
    "x-wp-total",
    "x-pagination-total-count",
)
_PAGE_COUNT_HEADERS = ("x-total-pages", "x-wp-totalpages", "x-pagination-page-count")
_PAGING_HEADER = re.compile(r"next(?!js)|more|cursor|continuation|marker|scroll|locator|page-token")


class Style(StrEnum):
    AUTO = "auto"  # follows links, and fails if there is more that no link leads to
    PAGE = "page"
    OFFSET = "offset"
    CURSOR = "cursor"
    LINK = "link"
    NONE = "none"


@dataclass(frozen=True)
class Paging:
    """How to get from one page to the next. Paths are dotted, and found if not given.

    Args:
        style: `auto`, `link`, `page`, `offset`, `cursor` or `none`.
        param: The query parameter for the page, offset or cursor. By default, the style's name.
        start: The first page number or offset.
        size: The number of records to ask for.
        size_param: The query parameter for that number.
        next_path: Where a reply has the next cursor or URL.
        total_path: Where a reply has the number of records.
        stop_at_empty: End at the first empty page, though it offers another.
    """

    style: str = Style.AUTO
    param: str | None = None
    start: int | None = None
    size: int | None = None
    size_param: str = "limit"
    next_path: str | None = None
    total_path: str | None = None
    stop_at_empty: bool = False

    def __post_init__(self) -> None:
        if self.style not in list(Style):
            raise BadInput(f"'{self.style}' is not a way of paging. Use {', '.join(Style)}.")
        if self.size is not None and self.size < 1:
            raise BadInput("The page size must be at least 1.")
        if self.param and self.style not in (Style.PAGE, Style.OFFSET, Style.CURSOR):
            raise BadInput("--page-param needs --paging page, offset or cursor.")


@dataclass(frozen=True)
class _Fetched:
    reply: Reply
    body: Any
    envelope: Envelope
    page: Page

    @property
    def page_count(self) -> int:
        return self.envelope.page_count or _in_header(self.reply, _PAGE_COUNT_HEADERS) or 0

    @property
    def links_on(self) -> bool:
        return bool(self.reply.next_link or self.envelope.next_url)

    @property
    def onward_header(self) -> str | None:
        headers = self.reply.headers.items()
        about_pages = (each for each in headers if _PAGING_HEADER.search(each[0]))
        return next((name for name, value in about_pages if points_onward(name, value)), None)

    @property
    def sign_of_more(self) -> str | None:
        """What suggests another page, though nothing says for certain that there is one."""
        if not self.page.records or self.envelope.more is False:
            return None
        if self.onward_header:
            return f"the header {self.onward_header}"
        if self.reply.status == 206 and self.page.total is None:
            return "status 206"
        return self.envelope.sign_of_more(len(self.page.records), self.page.total)


def _in_header(reply: Reply, names: tuple[str, ...]) -> int | None:
    counts = (as_count(reply.headers.get(name)) for name in names)
    return next((each for each in counts if each is not None), None)


def _total_in_header(reply: Reply) -> int | None:
    if (total := _in_header(reply, _TOTAL_HEADERS)) is not None:
        return total
    span, _, size = reply.headers.get("content-range", "").rpartition("/")
    return None if span.startswith("bytes") else as_count(size)


class RestPages:
    """Iterating fetches the pages, and fails unless they are complete."""

    def __init__(self, client: Client, paging: Paging, records: str | None = None) -> None:
        self.notes: list[str] = []
        self._client = client
        self._paging = paging
        self._records = None if records is None else parse_path(records)
        self._param = paging.param or str(paging.style)
        self._url = client.url
        if paging.size:
            self._url = self._url.copy_set_param(paging.size_param, paging.size)
        self._tally = Tally("Check --paging and --page-param against the service's documentation.")
        self._unloaded: dict[str, None] = {}
        self._has_cursor_field = False
        self._empty_pages = 0  # since the last record

    @property
    def records_path(self) -> str:
        return show_path(self._records or ()) + "[*]"

    def __iter__(self) -> Iterator[Page]:
        styles = {Style.PAGE: self._numbered, Style.OFFSET: self._by_offset}
        for page in styles.get(Style(self._paging.style), self._chained)():
            self._tally.add(page)
            self._empty_pages = 0 if page.records else self._empty_pages + 1
            yield page
        self.notes += self._tally.finish(self._client.shown(self._url))
        if self._unloaded:
            self.notes.append(f"Lists beside the records, not loaded: {', '.join(self._unloaded)}.")

    def _numbered(self) -> Iterator[Page]:
        start = self._start()
        yield from self._counted(count(1 if start is None else start))
        if start is None and (not self._tally.reached_total or self._tally.received == 0):
            yield from self._page_zero()

    def _page_zero(self) -> Iterator[Page]:
        """Services number pages from 0 or from 1, and none says which."""
        try:
            page = self._fetch(self._url.copy_set_param(self._param, 0)).page
        except Rejected as error:
            if error.reply.status not in (200, 400, 404, 416, 422):
                raise RunFailed(f"{error} If pages start at 1, say so with --start 1.") from None
            return
        if page.records and not self._tally.has_seen(page):
            self.notes.append("Page 0 has records of its own, which were loaded too.")
            yield page

    def _by_offset(self) -> Iterator[Page]:
        start = self._start() or 0
        return self._counted(start + self._tally.received for _ in count())

    def _start(self) -> int | None:
        if self._paging.start is not None:
            return self._paging.start
        return as_count(self._url.params.get(self._param))

    def _counted(self, positions: Iterator[int]) -> Iterator[Page]:
        """Goes on past a short page, since a server may cap the size without saying so."""
        sizes: list[int] = []
        promised = False
        for position in positions:
            try:
                fetched = self._fetch(self._url.copy_set_param(self._param, position))
            except Rejected as error:
                was_short = sizes and sizes[-1] < sizes[0] and not promised
                looked_last = self._tally.reached_total or was_short
                if looked_last and error.reply.status in (400, 404, 416):
                    return
                counted = self._tally.reached_total and self._tally.pages > 1
                if counted and error.reply.status in (200, 422):
                    return
                raise
            if self._tally.reached_total and self._tally.has_seen(fetched.page):
                return
            yield fetched.page
            sizes.append(len(fetched.page.records))
            promised = bool(fetched.envelope.more or fetched.reply.next_link)
            if self._is_last(fetched):
                return

    def _is_last(self, fetched: _Fetched) -> bool:
        more = fetched.envelope.more
        if more and not fetched.page.records and self._paging.style == Style.OFFSET:
            raise RunFailed(f"{fetched.reply.source}: the page is empty, but says there is more.")
        if more is not None:
            return not more
        if fetched.page.records:  # even at the total, which may be capped, or only this page's
            return False
        if self._paging.style == Style.OFFSET or self._tally.reached_total:
            return True
        if fetched.page_count > self._tally.pages:
            return False
        return not (fetched.links_on and self._looks_further())

    def _looks_further(self) -> bool:
        if self._empty_pages >= MAX_EMPTY_PAGES:
            raise RunFailed(
                f"{self._client.shown(self._url)}: the server offers more after {MAX_EMPTY_PAGES} "
                "empty pages. If an empty page is its last, pass --stop-at-empty."
            )
        return not self._paging.stop_at_empty

    def _chained(self) -> Iterator[Page]:
        url: httpx.URL | None = self._url
        asked = set()
        while url is not None:
            if url in asked:
                raise RunFailed(
                    f"{self._client.shown(url)}: the server repeated a cursor or link, "
                    "so its pages go round in a circle."
                )
            asked.add(url)
            fetched = self._fetch(url)
            yield fetched.page
            by_cursor = self._paging.style == Style.CURSOR
            url = self._after_cursor(fetched, url) if by_cursor else self._after_link(fetched)
            if url is None:
                self._check_nothing_follows(fetched)

    def _after_cursor(self, fetched: _Fetched, asked: httpx.URL) -> httpx.URL | None:
        if self._paging.next_path:
            cursor = self._given_next(fetched, self._paging.next_path)
        else:
            cursor = fetched.envelope.cursor
            self._has_cursor_field |= fetched.envelope.has_cursor_field
            if not self._has_cursor_field:
                header = fetched.onward_header
                cursor = fetched.reply.headers[header] if header else fetched.envelope.token
            if self._tally.pages == 1 and not (cursor or self._has_cursor_field):
                self.notes.append("The reply has no cursor. If it should, name it with --next.")
        if cursor in (None, "") or fetched.envelope.more is False:
            return None
        url = self._url.copy_set_param(self._param, str(cursor))
        if fetched.page.records or fetched.envelope.more:
            return url
        # An empty page may be one that the server filtered, unless its cursor stands still.
        moved = url != asked and not self._tally.reached_total
        return url if moved and self._looks_further() else None

    def _after_link(self, fetched: _Fetched) -> httpx.URL | None:
        if self._paging.style == Style.NONE:
            return None
        if self._paging.next_path:
            link = self._given_next(fetched, self._paging.next_path)
        else:
            link = fetched.reply.next_link or fetched.envelope.next_url
        if not link:
            return None
        try:
            url = fetched.reply.url.join(str(link))
        except httpx.InvalidURL:
            raise self._client.rejection(fetched.reply, "bad next link", str(link)) from None
        if self._client.credentials and not self._client.is_home(url):
            raise RunFailed(
                f"{fetched.reply.source}: the next page is at {self._client.shown(url)}, and "
                "credentials are never sent to another origin. Use --paging page, offset or cursor."
            )
        return url

    def _given_next(self, fetched: _Fetched, path: str) -> Any:
        try:
            return value_at(fetched.body, parse_path(path))
        except LookupError:
            if self._tally.pages == 1:
                self.notes.append(f"The reply has no {path}, so it was taken as the only page.")
            return None

    def _check_nothing_follows(self, fetched: _Fetched) -> None:
        envelope = fetched.envelope
        linked = envelope.more is None and fetched.page.records and fetched.links_on
        more = envelope.more or linked or fetched.page_count > self._tally.pages
        unguided = self._paging.style == Style.AUTO and self._tally.pages == 1
        # A later page may only echo the cursor by which it was asked for.
        sign = fetched.sign_of_more if self._tally.pages == 1 else None
        if self._paging.next_path:
            with suppress(LookupError):
                value_at(fetched.body, parse_path(self._paging.next_path))
                sign = None
        if self._paging.style == Style.NONE:
            if more or sign or fetched.links_on:
                self.notes.append("The server has more pages, which --paging none left unread.")
            self._tally.total = self._tally.received
        elif more or sign or (unguided and envelope.more is None and envelope.cursor):
            shown = f"suggests, by {sign}," if sign and not more else "says"
            raise RunFailed(
                f"{fetched.reply.source}: the reply {shown} that there is more, but not how to "
                "get it. Set --paging (page, offset or cursor), --page-param and --next; or "
                "--paging none, for this page alone."
            )
        elif unguided and self._tally.total is None:
            self.notes.append("One page was read. If the service has more, set --paging.")

    def _fetch(self, url: httpx.URL) -> _Fetched:
        reply = self._client.get(url)
        if reply.status == 204:
            return _Fetched(reply, None, Envelope(None, ()), Page(reply.source, []))
        body = json_body(self._client, reply)
        if self._records is None:
            self._records = find_records(body, reply.source)
            if is_guess(body, self._records):
                self.notes.append(
                    f"The records were taken from {show_path(self._records)}, since the other "
                    "lists are empty. If that is wrong, set --records."
                )
        envelope = Envelope(body, self._records)
        self._unloaded |= dict.fromkeys(map(show_path, envelope.other_lists()))
        records = self._required(reply, body, self._records)
        if not isinstance(records, list | dict | None):
            raise self._client.rejection(reply, f"{show_path(self._records)} is not a list")
        records = [records] if isinstance(records, dict) else records or []
        total = self._total(reply, body, envelope, len(records))
        return _Fetched(reply, body, envelope, Page(reply.source, records, total))

    def _total(self, reply: Reply, body: Any, envelope: Envelope, on_page: int) -> int | None:
        if not self._paging.total_path:
            in_header = _total_in_header(reply)
            return envelope.total(on_page) if in_header is None else in_header
        if self._tally.pages:  # some services count on the first page only
            return None
        total = as_count(self._required(reply, body, parse_path(self._paging.total_path)))
        if total is None:
            raise self._client.rejection(reply, f"{self._paging.total_path} is not a count")
        return total

    def _required(self, reply: Reply, body: Any, path: tuple[str, ...]) -> Any:
        try:
            return value_at(body, path)
        except LookupError:
            what = f"the reply has nothing at {show_path(path)}"
            raise self._client.unreadable(reply, what) from None
