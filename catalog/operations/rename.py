"""Giving a table or a column its new name."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Annotated

from msgspec.structs import astuple

from catalog.graph.refs import by_id, find
from catalog.graph.view import View
from catalog.model import ids
from catalog.model.errors import BadInput, Refused, UnknownRef
from catalog.model.findings import Finding, FindingCode
from catalog.model.graph import Node
from catalog.model.kinds import NodeKind
from catalog.operations.arguments import Author, DryRun, Reason
from catalog.operations.correcting import Corrected, plan_correction
from catalog.operations.registry import change
from catalog.questions.history.revisions import pruning
from catalog.questions.listings import columns_of
from catalog.questions.stewardship import last_declared, owners_to_keep
from catalog.sources.corrections.action import written
from catalog.sources.corrections.actions.rename import Rename
from catalog.store.collections import FINDINGS
from catalog.store.cut import cut_of
from catalog.store.overlay import Overlay
from catalog.store.protocol import Write


class Renamed(Corrected, frozen=True):
    """What a rename did or, in a dry run, would do."""

    broken: Annotated[list[Finding], "Each place in which a reader still uses an old name."]


@change()
def rename(
    view: View,
    old: Annotated[str, "The table or `table.column`, even if it has left the catalog."],
    new: Annotated[str, "Its new name, even if no source declares that yet."],
    *,
    reason: Reason,
    by: Author = None,
    dry_run: DryRun = False,
) -> tuple[Write, Renamed]:
    """Say that a table or column was renamed, so that it keeps its owners, marks and history."""
    then, node = last_declared(view, old)
    if node.kind is NodeKind.DATASET:
        new_id, name = _new_table(view, node, new)
        aliases = set(node.aliases) - {new_id, *node.formerly}
        owners = tuple(dict.fromkeys(owners_to_keep(then, node, new_id)))
        columns = tuple(_renamed_columns(then, node))
        action = Rename(node.id, new_id, name, tuple(sorted(aliases)), owners, columns)
    elif tables := node.kind is NodeKind.COLUMN and by_id(view, ids.dataset_of(node.id)):
        new_id, name = _new_column(view, tables[0], new)
        was, now = (f"{tables[0]}#{ids.column_part(each)}" for each in (node.id, new_id))
        action = Rename(was, now, name)
    else:
        raise BadInput(f"{written(node)} is neither a table nor a column of one")
    _check_is_new(node, new_id)
    write, done = plan_correction(view, action, by=by, reason=reason, dry_run=dry_run)
    if node.placeholder and (cut := cut_of(view.reader)).before:
        done.notes.append(f"{pruning(cut)} If it left before then, its owners are not kept.")
    after = Overlay(view.reader, write)
    broken = FINDINGS.scan(after, FindingCode.RENAMED_REFERENCE, new_id).values()
    return write, Renamed(*astuple(done), list(dict.fromkeys(broken)))  # type: ignore[call-arg]


def _new_table(view: View, old: Node, text: str) -> tuple[str, str]:
    """Its id and name. What the text leaves out, such as the schema, stays as it was."""
    if ids.is_id(folded := ids.fold(text.strip())):
        new_id, name = folded, ids.default_name(folded).rpartition(".")[2]
    elif (parts := ids.split_name(text)) and all(parts):
        server, slash, dotted = ids.key_of(old.id).rpartition("/")
        kept = dotted.split(".")[: -len(parts)]
        new_id = f"dataset:{server}{slash}{'.'.join([*kept, ids.key_of(ids.dataset(*parts))])}"
        name = parts[-1]
    else:
        raise BadInput("the new name cannot be blank")
    if ids.kind_of(new_id) is not NodeKind.DATASET:
        raise BadInput(f"{old.id} is a table, and {new_id} is not")
    for ref in (new_id, text):
        with suppress(UnknownRef):
            found = find(view, ref, kinds=[NodeKind.DATASET])
            if new_id in found.formerly and found.id != old.id:
                raise Refused(f"{new_id} is a former name of {found.id}, and still finds it.")
            # An old name finds the table itself, and then it is being renamed back.
            if found.id != old.id and not found.placeholder:
                return found.id, found.name
    return new_id, name


def _renamed_columns(view: View, table: Node) -> Iterator[tuple[str, str]]:
    for column in columns_of(view, [table.id])[table.id]:
        former = sorted(set(map(ids.default_name, column.formerly)))
        yield from ((each, column.name) for each in former)


def _new_column(view: View, table_id: str, text: str) -> tuple[str, str]:
    table, _, name = text.strip().rpartition("#" if "#" in text else ".")
    if not (name := ids.unquoted(name)):
        raise BadInput("the new name cannot be blank")
    if table and find(view, table.replace("column:", "dataset:", 1)).id != table_id:
        raise BadInput(f"a column is renamed within its table, {table_id}, and {text} is not there")
    return ids.column(table_id, name), name


def _check_is_new(old: Node, new_id: str) -> None:
    if new_id == old.id:
        raise Refused(f"It is {new_id} already.")
    for claim in old.claims:
        if claim.renamed_from == new_id and not (claim.evidence and claim.evidence.at):
            raise Refused(
                f"The source '{claim.source}' says that {new_id} became {old.id}. "
                "Rename it back there, and sync."
            )
