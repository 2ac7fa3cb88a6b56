"""Pages of records, and the count that shows whether they are all there."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from catalog.model.errors import LimitExceeded, RunFailed
from ingest_jobs import exact_json
from ingest_jobs.web.client import Client, Reply
from ingest_jobs.web.envelope import reported_error

MAX_PAGES = 100_000


@dataclass(frozen=True)
class Page:
    source: str  # its URL, without credentials
    records: Sequence[Any]
    total: int | None = None  # of all pages, if the server says


def json_body(client: Client, reply: Reply) -> Any:
    """Raises `Rejected` unless the reply is JSON that reports no error."""
    if reply.is_html:
        raise client.rejection(reply, "the reply is a web page, not JSON. It may be a sign-in page")
    try:
        body = exact_json.loads(reply.body)
    except ValueError as error:
        cause = client.credentials.scrub(str(error))
        raise client.unreadable(reply, f"the reply is not valid JSON ({cause})") from None
    if (reported := reported_error(body)) is not None:
        what = f"the server sent an error with status {reply.status}"
        if reported is body:  # it names no error, and may hold records too
            raise client.unreadable(reply, what)
        raise client.rejection(reply, what, exact_json.dumps(reported))
    return body


class Tally:
    """What has been received, against what the server says there is."""

    def __init__(self, advice: str, total: int | None = None) -> None:
        self.total = total
        self.received = 0
        self.pages = 0
        self.overlap = 0  # records with an id that an earlier page also had, unchanged
        self._advice = advice
        self._highest_total = 0
        self._sources: dict[int, str] = {}
        self._identified: set[int] = set()

    @property
    def reached_total(self) -> bool:
        return self.received - self.overlap == self.total

    def has_seen(self, page: Page) -> bool:
        return _fingerprint(page.records) in self._sources

    def add(self, page: Page) -> None:
        if self.has_seen(page):
            raise RunFailed(
                f"{page.source}: the server repeated the page that it sent for "
                f"{self._sources[_fingerprint(page.records)]}. {self._advice}"
            )
        self.pages += 1
        if self.pages > MAX_PAGES:
            raise LimitExceeded(
                f"{page.source}: more than {MAX_PAGES:,} pages. Ask for larger ones."
            )
        # Past the end, some servers say that the total is 0.
        if page.total is not None and (page.records or self.total is None):
            self.total = page.total
            if page.total > len(page.records):  # or it may count only this page
                self._highest_total = max(self._highest_total, page.total)
        if page.records:
            self._sources[_fingerprint(page.records)] = page.source
        identified = [_fingerprint(record) for record in page.records if _has_id(record)]
        self.overlap += sum(each in self._identified for each in identified)
        self._identified.update(identified)
        self.received += len(page.records)

    def finish(self, source: str) -> list[str]:
        """Fails on a short count, and returns what else the user should know of it."""
        distinct = self.received - self.overlap
        if self.total is not None and distinct < self.total:
            repeats = f" and {self.overlap:,} repeats" if self.overlap else ""
            raise RunFailed(
                f"{source}: the server says that there are {self.total:,} records, but sent "
                f"{distinct:,}{repeats}. {self._advice}"
            )
        notes = []
        if self.overlap:
            notes.append(f"{self.overlap:,} records were on more than one page. All were kept.")
        if self.pages > 1 and self.total is not None and self.total < self._highest_total:
            notes.append(
                f"The server's total fell from {self._highest_total:,} to {self.total:,} during "
                "the run, so records may have moved between pages and been missed."
            )
        if self.total is None:
            notes.append("The server gives no total, so the count could not be checked.")
        elif distinct > self.total:
            notes.append(f"The server gave a total of {self.total:,}, but sent {distinct:,}.")
        return notes


def _has_id(record: Any) -> bool:
    return isinstance(record, dict) and record.get("id") is not None


def _fingerprint(value: Any) -> int:
    return hash(exact_json.dumps(value))
