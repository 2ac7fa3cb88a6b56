"""Names that need no quotes in SQL, and never two alike."""

import re
import unicodedata
from collections.abc import Callable, Container, Hashable, Mapping
from itertools import count
from typing import TypeVar

Key = TypeVar("Key", bound=Hashable)

_WORD_BREAK = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")


def snake_case(text: str) -> str:
    """Never starts with `_`, which marks the columns that we add, and never holds `__`.

    >>> [snake_case(name) for name in ("msPlayed", "Post URL", "@id", "Straße", "%")]
    ['ms_played', 'post_url', 'id', 'straße', 'unnamed']
    """
    words = _WORD_BREAK.sub("_", unicodedata.normalize("NFC", text))
    return re.sub(r"[\W_]+", "_", words).strip("_").lower() or "unnamed"


def distinct(
    wanted: Mapping[Key, str], precedence: Callable[[Key], tuple[object, ...]]
) -> dict[Key, str]:
    """Of the keys that want one name, the first by `precedence` has it; the rest are numbered."""
    given: dict[str, Key] = {}
    for key in sorted(wanted, key=precedence):
        name = wanted[key]
        given[_numbered(name, {*given, *wanted.values()}) if name in given else name] = key
    return {key: name for name, key in given.items()}


def _numbered(name: str, taken: Container[str]) -> str:
    return next(each for number in count(2) if (each := f"{name}_{number}") not in taken)
