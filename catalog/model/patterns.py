"""Patterns that name many nodes: `sales.*`, `*#*email`, `consumer:power_bi/*`."""

import re
from collections.abc import Callable
from fnmatch import translate
from typing import NamedTuple

from catalog.model import ids
from catalog.model.errors import BadInput
from catalog.model.kinds import NodeKind


class Pattern(NamedTuple):
    kind: NodeKind
    matches: Callable[[str], object]  # given any id

    @classmethod
    def of(cls, text: str) -> "Pattern":
        """With no kind before it, it is the end of a table's id, from any dot or slash on.

        >>> bool(Pattern.of("Public.*#*mail").matches("column:postgres/shop.public.users#email"))
        True
        """
        table, hash_sign, column = ids.fold(text.strip()).partition("#")
        if not table or (hash_sign and not column):
            raise BadInput(f"the pattern {text[:200]!r} names no table or column")
        whole = ids.is_id(table)
        kind = NodeKind.COLUMN if column else ids.kind_of(table) if whole else NodeKind.DATASET
        key = (ids.key_of(table) if whole else table) + hash_sign + column
        globs = [key] if whole else [key, f"*[./]{key}"]
        return cls(kind, re.compile("|".join(translate(kind.prefix + e) for e in globs)).match)
