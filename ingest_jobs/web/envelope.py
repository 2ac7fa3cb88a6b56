"""What a REST reply says around its records: where they are, how many, and what comes next."""

import re
from collections.abc import Iterator
from functools import cached_property
from typing import Any

from catalog.model.errors import RunFailed
from ingest_jobs.names import snake_case

Path = tuple[str, ...]

# Names are compared in lower case, without punctuation.
_RECORDS = {"data", "items", "results", "records", "value", "features", "rows", "entries", "hits"}
_NOT_RECORDS = {"links", "errors"}
_SELDOM_RECORDS = {"warnings", "messages", "included"}
_ABOUT_PAGING = {
    *("meta", "metadata", "responsemetadata", "paging", "pagination", "page", "pageinfo"),
    *("info", "links", "cursor", "cursors", "next", "total"),
}
_TOTAL = {
    *("total", "totalcount", "totalitems", "totalresults", "totalrecords", "totalelements"),
    *("totalentries", "totalsize", "numbermatched", "numfound", "odatacount"),
    *("totalrows", "totalhits", "nbhits", "recordstotal", "totalrecordcount", "totalresultcount"),
}
_PAGE_COUNT = {
    "totalpages",
    "pagecount",
    "lastpage",
    "pages",
    "nbpages",
    "numpages",
    "totalpagecount",
}
_PAGE_SIZE = {"limit", "perpage", "pagesize", "pagelen", "maxresults", "itemsperpage"}
_MORE = {
    *("hasmore", "hasnext", "hasnextpage", "more", "moreresults", "exceededtransferlimit"),
    *("hasmoreitems", "hasmorepages", "hasmoreresults", "morerecords", "moreitemsincollection"),
}
_CUT = {"truncated", "istruncated", "incompleteresults"}
_LAST = {"islast", "islastpage", "last", "lastpage", "done", "endofstream"}
_FLAGS = {"true": True, "1": True, "false": False, "0": False}
_NEXT = {
    *("next", "nexturl", "nextlink", "nextpageurl", "nextpage", "odatanextlink", "nextrecordsurl"),
    *("nextcursor", "nextpagetoken", "nexttoken", "continuationtoken", "nextoffset"),
    *("nextpageuri", "nextpagelink", "nexturi", "nexthref"),
}
_CURSOR = {"cursor", "endcursor", "after"}  # some services send these on the last page too
# Services name their cursors freely, so any name with one of these words is taken for one,
# unless another of its words speaks against that.
_ONWARD = {
    *("next", "more", "cursor", "token", "marker", "bookmark", "after", "scroll", "offset"),
    *("continue", "continuation", "resumption", "locator", "evaluated", "remaining"),
}
_NOT_ONWARD = {
    *(
        "prev",
        "previous",
        "before",
        "first",
        "startcursor",
        "current",
        "self",
        "no",
        "sync",
        "delta",
    ),
    *("access", "refresh", "auth", "csrf", "xsrf", "session", "request", "retry", "usage"),
    *("rate", "ratelimit", "quota", "credits", "requests", "calls", "reset", "moreinfo"),
    *("update", "poll", "date", "time", "timezone", "tz", "utc", "gmt"),
}
_URL = re.compile(r"https?://|\.{0,2}/|[\w./-]*\?")


def parse_path(text: str) -> Path:
    """`meta.next`, `$.meta.next` or `data[*]` as keys. `$` alone is the whole reply."""
    return tuple(filter(None, text.removeprefix("$").removesuffix("[*]").split(".")))


def show_path(path: Path) -> str:
    return "$" + "".join(f".{key}" if key.isidentifier() else f"[{key!r}]" for key in path)


def value_at(value: Any, path: Path) -> Any:
    """Raises LookupError. A key may itself hold dots, and a number indexes a list."""
    if not path:
        return value
    if isinstance(value, list) and re.fullmatch(r"-?\d+", path[0]):
        return value_at(value[int(path[0])], path[1:])
    if isinstance(value, dict):
        for length in range(1, len(path) + 1):
            if (key := ".".join(path[:length])) in value:
                return value_at(value[key], path[length:])
    raise LookupError(path)


def reported_error(body: Any) -> Any:
    """The part of a reply that reports a failure, or None."""
    if not isinstance(body, dict):
        return None
    fields = {_plain(key): value for key, value in body.items()}
    for name in ("error", "errors", "errormessage", "fault"):
        if fields.get(name):
            return fields[name]
    failed = str(fields.get("status")).lower() in ("error", "fail", "failed", "failure")
    return body if failed or False in (fields.get("success"), fields.get("ok")) else None


def find_records(body: Any, source: str) -> Path:
    """The path of the one list that can be the records."""
    match body:
        case [dict(about), list()] if not _TOTAL.isdisjoint(map(_plain, about)):
            return ("1",)
    every = dict(_lists(body, ()))
    lists = {
        path: items
        for path, items in every.items()
        if _SELDOM_RECORDS.isdisjoint(map(_plain, path))
    }
    usual = [path for path in lists if not path or _plain(path[-1]) in _RECORDS]
    filled = [path for path, items in lists.items() if items and isinstance(items[0], dict)]
    candidates = [path for path in usual if lists[path]] or [*usual, *filled] or list(lists)
    if not usual and not filled:
        candidates += [path for path, items in every.items() if items and path not in lists]
    if len(candidates) == 1 and lists:
        return candidates[0]
    found = f"has lists at {', '.join(map(show_path, candidates))}" if candidates else "has no list"
    raise RunFailed(
        f"{source}: the reply {found}. Say where the records are with --records; "
        "--records '$' loads the whole reply as one record."
    )


def is_guess(body: Any, records: Path) -> bool:
    """Whether an empty list was passed over for one whose name does not suggest records."""
    is_usual = not records or _plain(records[-1]) in _RECORDS
    return not is_usual and any(not items for path, items in _lists(body, ()) if path != records)


class Envelope:
    """A reply's fields other than its records, under the names that services commonly use."""

    def __init__(self, body: Any, records: Path) -> None:
        is_indexed = isinstance(body, list) and records
        self._body = {str(n): item for n, item in enumerate(body)} if is_indexed else body
        self._records = records

    def total(self, on_this_page: int) -> int | None:
        if (total := as_count(self._first(_TOTAL))) is not None:
            return total
        for name, value in self._fields:
            if name == "total" and isinstance(value, dict) and "value" in value:  # Elasticsearch
                return as_count(value["value"])
        count = as_count(self._first({"count"}))  # as often the page's size as the total
        return count if count is not None and count > on_this_page else None

    @property
    def page_count(self) -> int | None:
        return as_count(self._first(_PAGE_COUNT))

    @property
    def more(self) -> bool | None:
        """Whether another page follows, if the reply says."""
        if (flag := _FLAGS.get(str(self._first(_MORE)).lower())) is not None:
            return flag
        # These names have other meanings too, so they are never what ends a run.
        if _FLAGS.get(str(self._first(_CUT)).lower()) or self._first(_LAST) is False:
            return True
        pointers = [value for name, value in self._fields if name in _NEXT]
        filled = (any(each.values()) if isinstance(each, dict) else each for each in pointers)
        return any(filled) if pointers else None

    @property
    def next_url(self) -> str | None:
        for name, value in self._fields:
            if name in ("link", "links") and isinstance(value, list):
                links = (each for each in value if isinstance(each, dict))
                value = next((x for x in links if x.get("rel", x.get("relation")) == "next"), None)
            elif name not in _NEXT:
                continue
            if isinstance(value, dict):
                value = value.get("href") or value.get("url") or value.get("link")
            if isinstance(value, str) and _URL.match(value):
                return value
        return None

    @property
    def cursor(self) -> Any:
        return self._first(_NEXT) or self._first(_CURSOR)

    @property
    def token(self) -> str | None:
        """What may be a cursor, under a less usual name."""
        return next((value for _, value in self._onward if isinstance(value, str)), None)

    def sign_of_more(self, on_this_page: int, total: int | None) -> str | None:
        """What suggests another page, where no flag or link settles it."""
        if self._onward:
            return show_path(self._onward[0][0])
        is_full = as_count(self._first(_PAGE_SIZE)) == on_this_page
        return "a full page" if is_full and total is None and not self.page_count else None

    @cached_property
    def _onward(self) -> list[tuple[Path, Any]]:
        members = self._members(self._body, ()) if self._records else ()
        return [(path, value) for path, value in members if points_onward(path[-1], value)]

    def _members(self, value: Any, path: Path) -> Iterator[tuple[Path, Any]]:
        """Every field outside the records, at any depth."""
        for key, member in value.items() if isinstance(value, dict) else ():
            if ".".join(inner := (*path, key)) != ".".join(self._records):
                yield inner, member
                yield from self._members(member, inner)

    @property
    def has_cursor_field(self) -> bool:
        return any(name in _NEXT | _CURSOR for name, _ in self._fields)

    def other_lists(self) -> list[Path]:
        lists = _lists(self._body, ()) if self._records else ()
        return [
            path for path, items in lists if items and ".".join(path) != ".".join(self._records)
        ]

    def _first(self, names: set[str]) -> Any:
        values = (value for name, value in self._fields if name in names)
        return next((value for value in values if not isinstance(value, dict | list)), None)

    @cached_property
    def _fields(self) -> list[tuple[str, Any]]:
        return list(self._fields_of(self._body, ())) if self._records else []

    def _fields_of(self, value: Any, path: Path) -> Iterator[tuple[str, Any]]:
        if not isinstance(value, dict) or path == self._records:
            return
        yield from ((_plain(key), member) for key, member in value.items())
        for key, member in value.items():
            inner = (*path, key)
            if (
                _plain(key) in _ABOUT_PAGING
                or inner == ("0",)
                or inner == self._records[: len(inner)]
            ):
                yield from self._fields_of(member, inner)


def points_onward(name: str, value: Any) -> bool:
    """Whether a field or a header, by its name and value, is a way to another page."""
    words = set(snake_case(name).split("_")) | {_plain(name)}
    is_set = any(value.values()) if isinstance(value, dict) else bool(value)
    if not is_set or str(value).lower() in ("0", "false", "null") or words & _NOT_ONWARD:
        return False
    if as_count(value) is not None and "offset" in words:  # where this page began
        return "next" in words
    return bool(words & {*_ONWARD, *_NEXT, *_MORE})


def as_count(value: Any) -> int | None:
    text = str(value).strip()
    return int(text) if text.isascii() and text.isdigit() and len(text) < 19 else None


def _lists(value: Any, path: Path) -> Iterator[tuple[Path, list[Any]]]:
    if isinstance(value, list):
        yield path, value
    elif isinstance(value, dict):
        for key, member in value.items():
            if _plain(key) not in _NOT_RECORDS:
                yield from _lists(member, (*path, key))


def _plain(key: str) -> str:
    return re.sub(r"[\W_]", "", key).lower()
