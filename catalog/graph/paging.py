"""Pages of a long answer. A cursor is good for one list, at one revision."""

from base64 import urlsafe_b64decode, urlsafe_b64encode
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Generic, TypeVar
from zlib import crc32

from msgspec import Struct

from catalog.graph.view import View
from catalog.model.errors import BadInput, LimitExceeded, RevisionChanged

T = TypeVar("T")

MAX_PAGE_SIZE = 1_000


class Page(Struct, Generic[T], frozen=True):
    items: Sequence[T]
    total: int
    has_next: bool
    end_cursor: str | None


class Listing(Sequence[T]):
    """A list of known length that is read only as far as it is used, within its request.

    It changes only with the revision. `name` tells it from other lists, for cursors.
    """

    def __init__(self, total: int, head: Callable[[int], Sequence[T]], name: object = None) -> None:
        self._total = total
        self._head = head
        self.name = name

    def __len__(self) -> int:
        return self._total

    def __iter__(self) -> Iterator[T]:
        return iter(self._head(self._total))

    def __getitem__(self, index: Any) -> Any:
        places = range(self._total)[index]
        if isinstance(places, int):
            return self._head(places + 1)[places]
        head = self._head(max(places) + 1) if places else ()
        return [head[each] for each in places]


class Pager:
    """Pages one list. `listing` names it, so that another list's cursor is refused."""

    def __init__(self, view: View, listing: object, first: int, after: str | None) -> None:
        check_size("first", first)
        self.first = first
        self._revision = view.revision
        self._listing = crc32(f"{view.reader.state.catalog}{listing}".encode())
        self.offset = 0 if after is None else self._offset_of(after)

    def cut(self, everything: Sequence[T]) -> Page[T]:
        return self.page(everything[self.offset : self.offset + self.first], len(everything))

    def page(self, items: Sequence[T], total: int) -> Page[T]:
        end = self.offset + len(items)
        cursor = urlsafe_b64encode(f"{self._revision}:{self._listing}:{end}".encode()).decode()
        return Page(items, total, end < total, cursor if items else None)

    def _offset_of(self, cursor: str) -> int:
        try:
            revision, listing, offset = map(int, urlsafe_b64decode(cursor).split(b":"))
        except ValueError:
            raise BadInput("`after` is not a cursor; use an `endCursor`") from None
        if revision != self._revision:
            raise RevisionChanged(revision, self._revision)
        if listing != self._listing or not 0 <= offset < 2**31:
            raise BadInput(
                "`after` is a cursor of another list, of other arguments, or of a list that has "
                "changed since; start again"
            )
        return offset


def check_size(name: str, size: int, limit: int = MAX_PAGE_SIZE) -> None:
    if size < 0:
        raise BadInput(f"`{name}` cannot be negative")
    if size > limit:
        raise LimitExceeded(f"`{name}` is {size}, and the limit is {limit}.")
