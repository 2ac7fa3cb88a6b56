"""Watches, by which people hear of nodes that they do not own."""

from collections.abc import Iterator

from msgspec.structs import replace

from catalog.graph.refs import by_id, find
from catalog.graph.view import View
from catalog.model import ids, time
from catalog.model.errors import BadInput, Refused, UnknownRef
from catalog.model.kinds import NodeKind
from catalog.model.records import Watch
from catalog.questions.responsibility import OWNABLE
from catalog.store.collections import WATCHES, key
from catalog.store.protocol import Write


def all_watches(view: View) -> dict[str, Watch]:
    """By their keys, each with the id that its node has now. The node may be gone."""

    def followed(watch: Watch) -> Watch:
        found = by_id(view, watch.node)
        return replace(watch, node=found[0]) if len(found) == 1 else watch

    def read() -> dict[str, Watch]:
        stored = WATCHES.scan(view.reader)
        view.nodes(watch.node for watch in stored.values())
        return {own_key: followed(watch) for own_key, watch in stored.items()}

    return view.once("watches", read)


def watchers(view: View) -> Iterator[tuple[str, str]]:
    """Each watched node's id, with that of a principal who watches it."""
    for watch in all_watches(view).values():
        yield watch.node, principal_of(view, watch.by)


def principal_of(view: View, name: str) -> str:
    """The id of a person or team, whether or not the catalog knows them."""
    written = ids.fold(name) if ids.is_id(ids.fold(name)) else ids.principal(name)
    found = view.once(("principal", written), lambda: by_id(view, written))
    return found[0] if len(found) == 1 else written


def plan_watch(view: View, ref: str, by: str, column: str | None) -> tuple[Write, Watch]:
    node, write = find(view, ref, column), Write()
    if node.kind not in (*OWNABLE, NodeKind.COLUMN):
        raise BadInput(f"{node.id} is no step of a walk; watch a table, column or reader")
    for earlier in _watches_of(view, by).values():
        if earlier.node == node.id:
            return write, earlier
    watch = Watch(node.id, by, time.now())
    WATCHES.put(write, key(node.id, ids.principal(by)), watch)
    return write, watch


def plan_unwatch(view: View, ref: str, by: str, column: str | None) -> tuple[Write, Watch]:
    """A watch outlives its node, and can still be ended by that node's id or name."""
    own, write = _watches_of(view, by), Write()
    try:
        meant = find(view, ref, column).id
    except UnknownRef:
        meant = ids.fold(ref)
    ended = {k: it for k, it in own.items() if meant in (it.node, ids.default_name(it.node))}
    if not ended:
        raise Refused(f"{by} does not watch {meant}.")
    for own_key in ended:
        WATCHES.remove(write, own_key)
    return write, ended.popitem()[1]


def _watches_of(view: View, by: str) -> dict[str, Watch]:
    return {
        k: it for k, it in all_watches(view).items() if ids.principal(it.by) == ids.principal(by)
    }
