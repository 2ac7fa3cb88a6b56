"""Finds the node that a user means by an id, a qualified name or a bare name."""

from collections.abc import Collection
from difflib import SequenceMatcher
from functools import cache

from catalog.graph.subgraph import is_consumer, is_dataset, is_table
from catalog.graph.view import View
from catalog.model import consumers, ids
from catalog.model.address import Address
from catalog.model.errors import AmbiguousRef, BadInput, UnknownRef
from catalog.model.graph import Node
from catalog.model.kinds import Direction, EdgeKind, NodeKind
from catalog.model.matching import Matcher, is_physical
from catalog.model.platforms import canonical
from catalog.model.resolve import Provider
from catalog.store.collections import NAMES, Name
from catalog.sync.names import Meaning, matcher

PRINCIPALS = (NodeKind.USER, NodeKind.GROUP)

# A contract has its table's name, and that name means the table.
_NAMEABLE = tuple(kind for kind in NodeKind if kind is not NodeKind.CONTRACT)
_SUGGESTIONS = 3
_ALIKE_ENOUGH = 0.6


def find(
    view: View, ref: str, column: str | None = None, kinds: Collection[NodeKind] = _NAMEABLE
) -> Node:
    """The one node that `ref` names, or its `column`. `kinds` narrows what a name may mean."""
    found = _candidates(view, ref.strip(), kinds)
    if not found:
        raise UnknownRef(ref, _suggestions(view, ref, kinds))
    if len(found) > 1 and column is not None:  # A report often has the name of its model.
        having = view.reader.links(found, [EdgeKind.HAS_COLUMN], Direction.DOWNSTREAM)
        found = sorted({link.start for link in having}) or found
    if len(found) > 1:
        raise AmbiguousRef(ref, found)
    return view.node(found[0]) if column is None else _column_of(view, found[0], column)


def by_id(view: View, node_id: str) -> list[str]:
    """The node with this id, or else those that have it as an alias."""
    if view.nodes([node_id]):
        return [node_id]
    if node_id.startswith(NodeKind.CONSUMER.prefix):  # Its platform may be spelt in another way.
        platform, slash, rest = ids.key_of(node_id).partition("/")
        if found := _consumers(view, f"consumer:{canonical(platform)}{slash}{rest}"):
            return found
    table_key, hash_sign, column = ids.key_of(node_id).partition("#")
    if hash_sign and ids.kind_of(node_id) is NodeKind.COLUMN:
        tables = _answering(view, NodeKind.DATASET.prefix + table_key)
        tables = tables or _consumers(view, NodeKind.CONSUMER.prefix + table_key)
        return list(view.nodes(_current_column(view, table, column) for table in tables))
    return _answering(view, node_id)


def _candidates(view: View, text: str, kinds: Collection[NodeKind]) -> list[str]:
    folded = ids.fold(text)
    if ids.is_id(folded) and (found := by_id(view, folded)):
        return found
    found = _by_name(view, text, kinds)
    # A consumer that lists `orders.id` makes a placeholder of that name, which is not meant.
    if NodeKind.COLUMN in kinds and all(map(_is_unknown_column, view.nodes(found).values())):
        table, _, column = text.rpartition("#" if "#" in text else ".")
        tables = _tables(view, table) if table else []
        columns = (_current_column(view, each, ids.part(column)) for each in tables)
        return list(view.nodes(columns)) or _fields(view, table, column) or found
    return found


def _is_unknown_column(node: Node) -> bool:
    return node.placeholder and node.kind is NodeKind.COLUMN


def _by_name(view: View, text: str, kinds: Collection[NodeKind]) -> list[str]:
    if NodeKind.DATASET in kinds and (tables := _tables(view, text)):
        return tables
    keys = {ids.fold(text), ids.part(text)}
    found = set(view.nodes(kind.prefix + key for kind in kinds for key in keys))
    found.update(view.reader.named(ids.unquoted(text)))
    found.update(_answering(view, ids.principal(text)))
    if NodeKind.CONSUMER in kinds and not found:
        found.update(_consumers(view, consumers.name_key(text)))
    return sorted(each for each in found if ids.kind_of(each) in kinds)


def _tables(view: View, text: str) -> list[str]:
    if "://" in text:
        scheme, _, rest = text.partition("://")
        host, _, name = rest.partition("/")
        return _at(view, Address.from_openlineage(f"{scheme}://{host}", name))
    parts = ids.split_name(text.removeprefix("table:"))
    if len(parts) == 1:
        named = (each for each in view.reader.named(parts[0]) if each.startswith("dataset:"))
        found = sorted({*named, *_answering(view, ids.dataset(None, parts[0]))})
        return found or _at(view, Address(table=parts[0]))
    found = by_id(view, ids.dataset(*parts))
    if len(parts) in (2, 3) and all(map(is_physical, found)):
        database, schema, table = ["", *parts][-3:]
        found = sorted(_at(view, Address("", "", database, schema, table))) or found
    found = found or _in_any_namespace(view, parts)
    # The first of three parts may be any catalog, but a domain's name means that domain alone.
    if found or len(parts) != 3 or view.nodes([ids.domain(parts[0])]):
        return found
    return by_id(view, ids.dataset(*parts[1:]))


def _in_any_namespace(view: View, parts: list[str]) -> list[str]:
    """The tables that a job's events call by this dotted name."""
    ending = "/" + ids.part(".".join(parts))
    named = view.reader.named(parts[-1]) if parts else ()
    tables = view.nodes(filter(is_dataset, named)).values()
    return sorted(t.id for t in tables if any(n.endswith(ending) for n in (t.id, *t.aliases)))


def _answering(view: View, name: str) -> list[str]:
    return _matcher(view).meant_by(name)


def _consumers(view: View, name: str) -> list[str]:
    """Those with this id or key, under the ids that they have once joined."""

    def providers(name: str) -> list[Provider]:
        return [each for each, _ in _name(view, name).providers]

    claimed = sorted({each.node for each in providers(name)}) or [name]
    return list(view.nodes(consumers.same_consumers(each, providers)[0] for each in claimed))


def _fields(view: View, holder: str, name: str) -> list[str]:
    """The fields, by key or else by the name that is shown, that a consumer has or uses."""
    holders = [holder] if is_consumer(holder) else view.reader.named(holder) if holder else []
    if not (holders := list(filter(is_consumer, holders))):
        return []
    links = view.reader.links(holders, [EdgeKind.HAS_COLUMN], Direction.DOWNSTREAM)
    links = links or view.reader.links(holders, [EdgeKind.USED_BY], Direction.UPSTREAM)
    fields = {link.end if link.kind is EdgeKind.HAS_COLUMN else link.start for link in links}
    keyed = [each for each in fields if ids.column_part(each) == ids.part(name)]
    return sorted(keyed or fields.intersection(view.reader.named(ids.unquoted(name))))


def _at(view: View, address: Address) -> list[str]:
    return list(view.nodes(_matcher(view).find(address)))


def _matcher(view: View) -> Matcher:
    return view.once("matcher", lambda: matcher(cache(lambda name: Meaning.of(_name(view, name)))))


def _name(view: View, name: str) -> Name:
    return view.once(("name", name), lambda: NAMES.one(view.reader, name) or Name())


def _current_column(view: View, table_id: str, escaped_name: str) -> str:
    """A column's id after its renames."""
    column_id = ids.column_at(table_id, escaped_name)
    if view.nodes([column_id]):
        return column_id
    name = Meaning.of(_name(view, table_id)).current_column(escaped_name, table_id)
    return ids.column_at(table_id, name)


def _column_of(view: View, table_id: str, name: str) -> Node:
    column_id = _current_column(view, table_id, ids.part(name))
    if column := view.nodes([column_id]).get(column_id):
        return column
    if is_consumer(table_id) and (fields := _fields(view, table_id, name)):
        if len(fields) > 1:
            raise AmbiguousRef(f"{ids.key_of(table_id)}#{name}", fields)
        return view.node(fields[0])
    links = view.reader.links([table_id], [EdgeKind.HAS_COLUMN], Direction.DOWNSTREAM)
    if not (links or is_table(table_id)):
        raise BadInput(f"{table_id} is not a table, and so has no column '{name}'")
    raise UnknownRef(f"{ids.key_of(table_id)}#{name}", _most_alike(name, [e.end for e in links]))


def _suggestions(view: View, ref: str, kinds: Collection[NodeKind]) -> list[str]:
    """A slip of the finger leaves one end of a name whole, so search for each end."""
    text = ids.fold(ref.strip())[:200]
    name = ids.default_name(text) if ids.is_id(text) else text.rpartition(".")[2] or text
    half = max(2, len(name) // 2)
    pieces = {name[:half], name[-half:], name[: max(2, half // 2)]}
    order = [kind for kind in NodeKind if kind in kinds]
    pool = {each for piece in pieces for each in view.reader.search(piece, order, 0, 300).ids}
    return _most_alike(name, pool)


def _most_alike(name: str, pool: Collection[str]) -> list[str]:
    folded = ids.fold(name)
    likeness = {
        each: SequenceMatcher(None, folded, ids.default_name(each)).ratio() for each in pool
    }
    ranked = sorted(pool, key=lambda each: (-likeness[each], each))
    return [each for each in ranked[:_SUGGESTIONS] if likeness[each] >= _ALIKE_ENOUGH]
