"""Retiring a source, which a token may do by the source's name and not by its role."""

from typing import Annotated

from msgspec.structs import replace

from catalog.graph.view import View
from catalog.model.access import Role, Token
from catalog.model.errors import UnknownRef
from catalog.operations.registry import Arguments, change
from catalog.questions.freshness import marking
from catalog.store import collections
from catalog.store.protocol import Write
from catalog.sync.merges import move_runs
from catalog.sync.plan import SyncReport, plan_forget


def _as_token_may(token: Token, arguments: Arguments) -> Arguments:
    token.check_source(arguments["source"])
    return {**arguments, "by_steward": token.may_mark}


@change(role=Role.VIEWER, authorize=_as_token_may, command=None, graphql=False)
def forget(
    view: View,
    source: Annotated[str, "A name that `sources` lists."],
    *,
    by_steward: Annotated[bool, "It may take back corrections. A server decides this."] = True,
) -> tuple[Write, SyncReport]:
    """Retire a source. What only it declared leaves the graph; marks and history stay."""
    reader = view.reader
    if not (known := collections.source_collection(source).one(reader, source)):
        raise UnknownRef(source, list(collections.SOURCES.scan(reader)))
    write, report = plan_forget(reader, known, by_steward=by_steward)
    move_runs(reader, write)
    return write, replace(report, notes=marking.keep_flags(reader, write))
