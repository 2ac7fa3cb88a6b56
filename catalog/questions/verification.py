"""When a file was last checked. The graph has only since when that result has stood."""

from typing import Any

from msgspec.structs import replace

from catalog.graph.view import View
from catalog.model.graph import Node
from catalog.model.kinds import SourceKind
from catalog.store.collections import SOURCES, STATES


def with_last_check(view: View, node: Node) -> Node:
    """In its `verification`, `at` is the latest check and `since` the first with that result."""
    if not (known := node.props.get("verification")):
        return node
    at = max(known["at"], view.per_commit("last checks", lambda: _times(view)).get(node.id, ""))
    verification = known | {"at": at, "since": known["at"]}
    return replace(node, props=node.props | {"verification": verification})


def _times(view: View) -> dict[str, str]:
    ledgers = [it.name for it in SOURCES.scan(view.reader).values() if it.kind == SourceKind.LEDGER]
    states: dict[str, Any] = STATES.get(view.reader, ledgers)
    return dict(sorted(pair for it in states.values() for pair in it.get("checked", {}).items()))
