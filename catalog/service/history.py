"""What changed, and the catalog as it was."""

from collections.abc import Callable
from typing import Generic, TypeVar

from catalog.graph.view import View
from catalog.model.errors import Refused
from catalog.operations import history
from catalog.operations.ownership import owners
from catalog.questions.answers import Answerable
from catalog.questions.history.moments import When
from catalog.questions.history.past import PastReader, as_of, find_then, now_in
from catalog.questions.history.revisions import Point, known_point_at
from catalog.service.session import Session
from catalog.store.cut import cut_of
from catalog.store.protocol import Reader, Store, Write

T = TypeVar("T")
Opened = TypeVar("Opened", bound=Session)


class History(Generic[Opened]):
    """The change log, and the catalog as it was.

    A time is a date, a datetime, a revision's number, or text such as `3d` or `tuesday`.

    A time with no offset is UTC.
    """

    log = history.log
    revisions = history.revisions

    def __init__(self, catalog: Opened) -> None:
        self._catalog = catalog
        self.perform = catalog.perform

    @property
    def pruned_before(self) -> str | None:
        """Of the revisions and runs before this time, only those still needed are left."""
        return self._catalog.store.read(cut_of).before or None

    def owners(
        self, ref: str, at: When, *, upstream: bool = False
    ) -> tuple[Point, list[Answerable]]:
        """Who answered for a node at a past time, and the point in history that this was.

        Args:
            ref: The node's id or name at that time.
            at: The time. A day means its end.
            upstream: Also list the owners of all that was upstream of it.
        """

        def question(view: View) -> tuple[Point, list[Answerable]]:
            past, point = as_of(view, at)
            return point, owners.answer(
                past, {"ref": find_then(past, ref).id, "upstream": upstream}
            )

        return self._catalog.read(question)

    def at(self, when: When) -> Opened:
        """The catalog as it was, read-only, to ask any question of.

        Args:
            when: The time. A day means its end.
        """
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
