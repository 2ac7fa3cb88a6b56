"""Names for people, and for programs that accept fewer characters than our ids hold."""

import re
from collections import Counter
from collections.abc import Mapping
from hashlib import sha256
from urllib.parse import unquote

from catalog.model import ids

_LONGEST = 120


def shown(table_id: str) -> str:
    """`domain.table`. A placeholder whose id is only a way to search for a table has its name.

    >>> shown("dataset:sales.orders"), shown("dataset:-.orders"), shown("dataset:a.b.bronze.orders")
    ('sales.orders', 'orders', 'orders')
    """
    key = ids.key_of(table_id)
    is_qualified = "/" in key or (key.count(".") < 3 and not key.startswith(f"{ids.MISSING}."))
    return unquote(key) if is_qualified else ids.default_name(table_id)


def plain(text: str, also: str = "") -> str:
    """ASCII letters, digits, underscores and the characters in `also`.

    >>> plain("Cost / Revenue")
    'Cost_Revenue'
    """
    return re.sub(rf"[^A-Za-z0-9_{re.escape(also)}]+", "_", text)[:_LONGEST] or "_"


def distinct(wanted: Mapping[str, str]) -> dict[str, str]:
    """Each id's wanted name, with a hash of the id wherever several want the same."""
    uses = Counter(wanted.values())
    return {
        node_id: name if uses[name] == 1 else f"{name}_{sha256(node_id.encode()).hexdigest()[:8]}"
        for node_id, name in wanted.items()
    }
