"""The JSON that `--json` prints. Its keys are those of the GraphQL API."""

from typing import Any

from msgspec import to_builtins

from catalog.model.findings import Finding
from catalog.model.graph import Edge, Node
from catalog.model.records import SourceState
from catalog.questions.answers import Hit, Lineage
from catalog.questions.owners import Ownership, email_of
from catalog.questions.responsibility import Notification

Shape = dict[str, Any]


def camel(record: object) -> Shape:
    """A record's own keys in camelCase. Keys inside its values may be users', and stay."""
    fields = getattr(record, "__struct_fields__", None)
    items = {name: getattr(record, name) for name in fields} if fields else to_builtins(record)
    return {_camel_case(key): value for key, value in items.items()}


def node(it: Node) -> Shape:
    return {"id": it.id, "kind": it.kind, "name": it.name}


def full_node(it: Node) -> Shape:
    identity = {"placeholder": it.placeholder, "aliases": it.aliases, "sources": it.sources}
    return node(it) | identity | camel(it.props)


def edge(it: Edge) -> Shape:
    return {"from": it.start, "to": it.end, "kind": it.kind, "evidence": it.evidence}


def principal(it: Node) -> Shape:
    return node(it) | {"email": email_of(it)}


def ownership(it: Ownership) -> Shape:
    return {
        "principal": principal(it.principal),
        "role": it.role,
        "reason": it.reason,
        "inheritedFrom": it.inherited_from and it.inherited_from.id,
        "through": it.through and it.through.id,
        "inferred": it.inferred,
        "path": [edge(each) for each in it.path],
    }


def finding(it: Finding) -> Shape:
    return camel(it)


def source(it: SourceState) -> Shape:
    return camel(it) | {"health": it.health}


def notification(it: Notification) -> Shape:
    return {
        "ownersToNotify": [
            {
                "principal": principal(owner.principal),
                "contacts": owner.contacts,
                "affectedCount": len(owner.affected),
            }
            for owner in it.owners
        ],
        "ownersWithoutContact": [each.id for each in it.without_contact],
        "unowned": it.unowned,
    }


def lineage(answer: Lineage, *, with_paths: bool = False) -> Shape:
    def with_path(it: Hit) -> Shape:
        return _hit(it) | {"path": [edge(each) for each in answer.path(it.id)]}

    return {
        "start": node(answer.start),
        "revision": answer.revision,
        "total": answer.total,
        "counts": answer.counts,
        "filteredOut": answer.filtered_out,
        "hits": [with_path(it) if with_paths else _hit(it) for it in answer.hits],
        **notification(answer.notify),
        "gaps": [camel(gap) for gap in answer.gaps],
    }


def _hit(it: Hit) -> Shape:
    table = it.node.props.get("dataset")
    return {
        **node(it.node),
        **({"dataset": table} if table else {}),
        "depth": it.depth,
        "certain": it.certain,
        **({"doubt": it.doubt} if it.doubt else {}),
        **({"loaded": it.loaded} if it.loaded else {}),
        "orderingOnly": it.ordering_only,
        "owners": list(dict.fromkeys(owner.principal.id for owner in it.owners)),
        "via": edge(it.via),
    }


def _camel_case(key: str) -> str:
    first, *rest = key.split("_")
    return first + "".join(word.title() for word in rest)
