"""Watching a node. A server signs a watch with its token's name, so nobody watches for another."""

from typing import Annotated

from catalog.graph.refs import find
from catalog.graph.view import View
from catalog.model.access import Role
from catalog.model.records import Watch
from catalog.notify.watches import all_watches, plan_unwatch, plan_watch, principal_of
from catalog.operations.arguments import Author, Column, Ref
from catalog.operations.registry import change, question
from catalog.store.protocol import Write
from ingest_jobs.user import current_user


@change(role=Role.VIEWER)
def watch(view: View, ref: Ref, *, by: Author = None, column: Column = None) -> tuple[Write, Watch]:
    """Be notified of whatever affects a node, as its owners are."""
    return plan_watch(view, ref, by or current_user(), column)


@change(role=Role.VIEWER)
def unwatch(
    view: View, ref: Ref, *, by: Author = None, column: Column = None
) -> tuple[Write, Watch]:
    """Stop watching a node."""
    return plan_unwatch(view, ref, by or current_user(), column)


@question()
def watches(
    view: View,
    ref: Annotated[str | None, "Only those of this node."] = None,
    *,
    watcher: Annotated[str | None, "Only this person's."] = None,
) -> list[Watch]:
    """Who watches what."""
    only = watcher and principal_of(view, watcher)
    node_id = find(view, ref).id if ref else None
    found = (it for it in all_watches(view).values() if node_id in (None, it.node))
    return [it for it in found if only in (None, principal_of(view, it.by))]
