"""The `tags` facet, which has keys and values, as the catalog's tags and PII flags."""

import re
from collections.abc import Iterable

from catalog.model.props import Props
from catalog.sources.openlineage.events import Tag

_PII = re.compile(r"(?<!non.)(?<!not.)(?<!no.)(?<![a-z])pii(?![a-z])(?!.free)")
_NEGATIONS = ("false", "no", "0", "none", "null")


def is_pii(tag: Tag) -> bool:
    """
    >>> [is_pii(Tag(*each)) for each in (("PII", "email"), ("class", "pii"), ("pii", "false"))]
    [True, True, False]
    """
    value = _value(tag).lower()
    in_key = _PII.search(tag.key.lower()) and value not in _NEGATIONS
    return bool(in_key or _PII.search(value))


def tag_props(tags: Iterable[Tag]) -> Props:
    """A tag that says `pii=false` clears nothing: another source may know better."""
    props, tags = Props(), list(tags)
    if tags:
        props["tags"] = sorted(set(map(_text, tags)))
    if any(map(is_pii, tags)):
        props["pii"] = True
    return props


def _value(tag: Tag) -> str:
    return "" if tag.value is None else str(tag.value).strip()


def _text(tag: Tag) -> str:
    value = _value(tag)
    return tag.key if value.lower() in ("", "true", tag.key.lower()) else f"{tag.key}={value}"
