"""How a table that another tool names by where it lives becomes a table of the catalog."""

import re
from collections.abc import Sequence

from msgspec import Struct

from catalog.model import ids
from catalog.model.secrets import HIDDEN, redact

_LOGIN = re.compile(rf"(?<=://)(?:[^\s/?#@]*:)?{re.escape(HIDDEN)}@")


class NamespaceRule(Struct, frozen=True):
    """In `namespace`, a name that starts with `prefix` is ours once that `becomes` other text."""

    namespace: str
    prefix: str = ""
    becomes: str = ""


def without_login(namespace: str) -> str:
    """Two logins to one server reach the same tables.

    >>> without_login("postgres://etl:hunter2@db.example.com:5432")
    'postgres://db.example.com:5432'
    """
    return _LOGIN.sub("", redact(namespace))


def mapped_id(rules: Sequence[NamespaceRule], namespace: str, name: str) -> str | None:
    """The id that the first matching rule gives a table. Folders count as dotted parts.

    >>> mapped_id([NamespaceRule("s3://lake", "tables/")], "s3://lake", "/tables/Sales/orders")
    'dataset:sales.orders'
    """
    place, name = _comparable(namespace), ids.fold(name).lstrip("/")
    for rule in rules:
        prefix = ids.fold(rule.prefix).lstrip("/")
        if _comparable(rule.namespace) == place and name.startswith(prefix):
            parts = ids.split_name((rule.becomes + name.removeprefix(prefix)).replace("/", "."))
            if parts:
                return ids.dataset(*parts) if len(parts) > 1 else ids.dataset(None, *parts)
    return None


def _comparable(namespace: str) -> str:
    return ids.fold(without_login(namespace)).rstrip("/")
