"""LinkedIn's `Content_<start>_<end>_<name>.xlsx`, each of whose sheets has its own layout."""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from pathlib import Path

import pyarrow as pa

from ingest_jobs.causes import excerpt
from ingest_jobs.exports.archive import Member
from ingest_jobs.exports.connector import Found, Note, TableSpec, TextRows, Type
from ingest_jobs.exports.tabular import extracts
from ingest_jobs.files import ReadOptions
from ingest_jobs.names import snake_case

Grid = list[Sequence[str | None]]
Row = dict[str, str | None]

_TYPES: dict[str, Type] = {
    **dict.fromkeys(("date", "post_publish_date", "period_start", "period_end"), "us_date"),
    **dict.fromkeys(("impressions", "engagements", "members_reached"), "integer"),
    **dict.fromkeys(("new_followers", "total_followers"), "integer"),
}
_PERIOD = ("period_start", "period_end")
_DATE = r"\d{1,4}[-/]\d\d?[-/]\d{1,4}"


class _Unexpected(Exception):
    """A sheet whose layout is not the one that its name promises."""


def read_workbook(member: Member, folder: Path) -> Iterator[Found]:
    with extracts(member, folder, ReadOptions(all_text=True, header_row=0)) as found:
        sheets: dict[str, Grid] = {each.sheet or "": [*each.relation.fetchall()] for each in found}
    readers = {title: _SHEETS.get(snake_case(title)) for title in sheets}
    if not any(readers.values()):
        raise member.fault("This is not LinkedIn's analytics: it has no sheet such as ENGAGEMENT.")
    overview = next((sheets[title] for title in sheets if readers[title] is _discovery), [])
    period = _period(overview, member)
    for title, read in readers.items():
        try:
            yield from read(sheets[title], period) if read else [_unknown(title)]
        except _Unexpected as error:
            raise member.fault(f"Sheet {title!r} {error}.") from None


def _unknown(title: str) -> Note:
    return Note(f"Sheet {title!r} is not one that we know, and was not loaded.")


def _period(overview: Grid, member: Member) -> Row:
    """Totals and rankings hold for a period, so it is part of their key."""
    for text in (*(cell or "" for row in overview for cell in row), member.path.name):
        if dates := re.search(rf"({_DATE})\s*[-–_]\s*({_DATE})", text):
            return dict(zip(_PERIOD, dates.groups(), strict=True))
    return {}


def _discovery(grid: Grid, period: Row) -> Iterator[Found]:
    pairs = [[cell for cell in row if cell] for row in grid]
    if any(len(pair) > 2 for pair in pairs):
        raise _Unexpected("is not a list of labels and values")
    totals: Row = {pair[0]: pair[-1] for pair in pairs if len(pair) == 2}
    yield _table("discovery", _PERIOD, [period | totals])


def _engagement(grid: Grid, _: Row) -> Iterator[Found]:
    yield _table("engagement", ("date",), _rows(grid[_header(grid, "date") :]))


def _followers(grid: Grid, _: Row) -> Iterator[Found]:
    start = _header(grid, "date")
    yield _table("followers", ("date",), _rows(grid[start:]))
    for row in grid[:start]:
        label, *values = filter(None, row)
        if len(values) == 1 and (day := re.search(_DATE, label)):
            total: Row = {"date": day[0], "total_followers": values[0]}
            yield _table("follower_totals", ("date",), [total])
        else:
            yield Note("The row " + excerpt(label) + " above the followers was not loaded.")


def _top_posts(grid: Grid, period: Row) -> Iterator[Found]:
    """Two rankings stand side by side. A post that is in only one lacks the other's figure."""
    grid = grid[_header(grid, "post_url") :]
    starts = [at for at, label in enumerate(grid[0]) if snake_case(label or "") == "post_url"]
    posts: dict[str | None, Row] = {}
    for start, end in pairwise([*starts, len(grid[0])]):
        for row in _rows([cells[start:end] for cells in grid]):
            post = posts.setdefault(row["post_url"], dict(period))
            if any(value and post.get(name) not in (None, value) for name, value in row.items()):
                raise _Unexpected(f"has two different rows for the post {row['post_url']}")
            post |= {name: value for name, value in row.items() if value}
    yield _table("top_posts", (*_PERIOD, "post_url"), list(posts.values()))


def _demographics(grid: Grid, period: Row) -> Iterator[Found]:
    header, *body = grid[_header(grid, "percentage") :]
    rows = _rows([("category", *header[1:]), *body])
    yield _table("demographics", (*_PERIOD, "category", "value"), [period | row for row in rows])


def _header(grid: Grid, name: str) -> int:
    for number, row in enumerate(grid):
        if name in (snake_case(cell) for cell in row if cell):
            return number
    raise _Unexpected(f"has no header with '{name.replace('_', ' ')}'")


def _rows(grid: Grid) -> list[Row]:
    header, *body = grid
    names = [snake_case(label or f"column {at}") for at, label in enumerate(header, 1)]
    if len(set(names)) < len(names):
        raise _Unexpected("has two columns with one name")
    rows = (zip(names, header, cells, strict=True) for cells in body if any(cells))
    return [{name: cell for name, label, cell in row if label or cell} for row in rows]


def _table(name: str, key: Sequence[str], rows: list[Row]) -> TextRows:
    labels = dict.fromkeys(label for row in rows for label in row)
    values = pa.Table.from_pylist(rows, pa.schema(dict.fromkeys(labels, pa.string())))
    return TextRows(TableSpec(name, key, mutable=True, types=_TYPES), values)


_SHEETS: dict[str, Callable[[Grid, Row], Iterator[Found]]] = {
    "discovery": _discovery,
    "engagement": _engagement,
    "followers": _followers,
    "top_posts": _top_posts,
    "demographics": _demographics,
    "audience_demographics": _demographics,
}
