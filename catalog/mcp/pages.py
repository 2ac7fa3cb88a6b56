"""Cuts an answer to a size that an assistant can read, and says in it what was left out."""

from base64 import urlsafe_b64decode, urlsafe_b64encode
from hashlib import blake2b
from typing import Any

from msgspec import DecodeError, Struct, json

from catalog.model.errors import BadInput, Refused
from catalog.operations.shapes import Shape

CURSOR_PREFIX = "list:"  # An operation that pages by itself has cursors of its own.
_OWNER = {"principal", "contacts"}

Place = tuple[str | int, ...]


class _Cursor(Struct, array_like=True):
    place: Place
    offset: int
    digest: str  # of the whole list, so that its pages are never of two revisions

    @classmethod
    def read(cls, text: str) -> "_Cursor":
        try:
            return json.decode(urlsafe_b64decode(text.removeprefix(CURSOR_PREFIX)), type=cls)
        except (DecodeError, ValueError):
            raise BadInput("`after` is not a cursor that this tool gave") from None

    def __str__(self) -> str:
        return CURSOR_PREFIX + urlsafe_b64encode(json.encode(self)).decode()


def page_of(answer: Shape, size: int, after: str | None) -> Shape:
    """At most `size` items of each list, at any depth. With a cursor, the next of that one list.

    `partial` has the exact total of each list that was cut, and its next cursor.
    """
    pager = _Pager(size)
    if after is None:
        body = {key: pager.cut(value, (key,)) for key, value in answer.items()}
    else:
        cursor = _Cursor.read(after)
        items = _at(answer, cursor.place)
        if not isinstance(items, list) or _digest(items) != cursor.digest or cursor.offset < 0:
            raise Refused("The answer has changed since the last page. Ask again with no `after`.")
        body = {_name(cursor.place): pager.cut_list(items, cursor.place, cursor.offset)}
    is_whole = not (pager.partial or answer.get("hasNextPage"))
    return {"whole": is_whole, **({"partial": pager.partial} if pager.partial else {}), **body}


class _Pager:
    def __init__(self, size: int) -> None:
        self._size = size
        self.partial: list[Shape] = []

    def cut(self, value: Any, place: Place) -> Any:
        """Leaves out keys with no value, and details of a hit that `owners` and `path` give."""
        if isinstance(value, dict):
            held = {key: item for key, item in value.items() if item not in (None, [], {})}
            if "owners" in place and "principal" in held and held.keys() <= _OWNER:
                return held["principal"]["id"]
            if "evidence" in held and ("via" in place or "route" in place):
                is_corrected = any("by" in each for each in held.pop("evidence"))
                held |= {"corrected": True} if is_corrected else {}
            return {key: self.cut(item, (*place, key)) for key, item in held.items()}
        return self.cut_list(value, place, 0) if isinstance(value, list) else value

    def cut_list(self, items: list[Any], place: Place, start: int) -> list[Any]:
        end = min(start + self._size, len(items))
        if end - start < len(items):
            part: Shape = {"list": _name(place), "total": len(items), "from": start + 1, "to": end}
            if isinstance(items[0], dict) and "certain" in items[0]:
                part["onlyPossible"] = sum(not each["certain"] for each in items)
            if end < len(items):
                part["after"] = str(_Cursor(place, end, _digest(items)))
            self.partial.append(part)
        return [self.cut(items[index], (*place, index)) for index in range(start, end)]


def _at(value: Any, place: Place) -> Any:
    try:
        for step in place:
            value = value[step]
    except (LookupError, TypeError):
        return None
    return value


def _name(place: Place) -> str:
    return ".".join(map(str, place))


def _digest(items: list[Any]) -> str:
    """By ids where there are any, since ages and the like change from one call to the next."""
    keys = [each.get("id", each) if isinstance(each, dict) else each for each in items]
    return blake2b(json.encode(keys), digest_size=6).hexdigest()
