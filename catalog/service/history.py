"""What changed, and the catalog as it was."""

from collections.abc import Callable
from typing import TYPE_CHECKING, TypeVar

from catalog.graph.paging import Page
from catalog.graph.view import View
from catalog.model.errors import BadInput, Refused
from catalog.model.records import Revision
from catalog.questions.answers import Answerable, who_answers
from catalog.questions.history.log import Log, log_of
from catalog.questions.history.moments import When
from catalog.questions.history.past import PastReader, as_of, find_ever, find_then, now_in
from catalog.questions.history.revisions import Point, known_point_at, revisions
from catalog.store.protocol import Reader, Store, Write

if TYPE_CHECKING:
    from catalog.service.catalog import Catalog

T = TypeVar("T")


class History:
    """A `when` is a date, a datetime, a revision's number, or text such as `3d` or `tuesday`.

    A time with no offset is UTC.
    """

    def __init__(self, catalog: "Catalog") -> None:
        self._catalog = catalog

    def log(
        self,
        ref: str | None = None,
        *,
        column: str | None = None,
        upstream: bool = False,
        since: When | None = None,
        until: When | None = None,
    ) -> Log:
        """What happened, the latest first. `ref` may name a node that no longer exists."""
        if column and not ref:
            raise BadInput("a column needs its table")

        def question(view: View) -> Log:
            start = find_ever(view, ref, column) if ref else None
            return log_of(view, start, upstream=upstream, since=since, until=until)

        return self._catalog.read(question)

    def revisions(self, *, first: int = 50, after: str | None = None) -> Page[Revision]:
        """The syncs that changed something, the latest first."""
        return self._catalog.read(lambda view: revisions(view, first, after))

    def owners(
        self, ref: str, at: When, *, upstream: bool = False
    ) -> tuple[Point, list[Answerable]]:
        """Who answered for a node then, and how `at` was understood."""

        def question(view: View) -> tuple[Point, list[Answerable]]:
            past, point = as_of(view, at)
            return point, who_answers(past, find_then(past, ref), upstream=upstream)

        return self._catalog.read(question)

    def at(self, when: When) -> "Catalog":
        """The catalog as it was, to ask any question of. A day means its end."""
        catalog = self._catalog
        point = catalog.read(lambda view: known_point_at(view.reader, when, now_in(view)))
        return type(catalog)(catalog.home, store=_PastStore(catalog.store, point))


class _PastStore:
    def __init__(self, store: Store, point: Point) -> None:
        self._store = store
        self._point = point

    def read(self, question: Callable[[Reader], T], timeout: float | None = None) -> T:
        return self._store.read(lambda reader: question(PastReader(reader, self._point)), timeout)

    def write(self, plan: Callable[[Reader], tuple[Write, T]]) -> T:
        raise Refused(f"Revision {self._point.revision} is in the past, and cannot be changed.")

    def close(self) -> None:
        """The store is the present catalog's to close."""
