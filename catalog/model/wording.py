"""Phrases that many messages share."""

from collections.abc import Sequence


def first_few(names: Sequence[str], limit: int, separator: str = ", ") -> str:
    """At most `limit` of the names, and a count of the rest.

    >>> first_few("abcd", 2), first_few("abcd", 2, "; "), first_few("ab", 2)
    ('a, b and 2 more', 'a; b; and 2 more', 'a, b')
    """
    shown = separator.join(names[:limit])
    if len(names) <= limit:
        return shown
    return f"{shown}{' ' if separator == ', ' else separator}and {len(names) - limit:,} more"
