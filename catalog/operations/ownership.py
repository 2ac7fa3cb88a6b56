"""Who answers for what."""

from collections.abc import Collection, Sequence
from typing import Annotated

from catalog.graph.refs import PRINCIPALS, find
from catalog.graph.view import View
from catalog.model import ids
from catalog.model.graph import Node
from catalog.model.kinds import NodeKind
from catalog.operations.arguments import Ref
from catalog.operations.registry import lazy_question
from catalog.operations.shapes import Shape, as_json, fields, listed, shape
from catalog.questions import responsibility
from catalog.questions.answers import Answerable, who_answers
from catalog.questions.filters import Domains, Filter, Layers, Matching
from catalog.questions.owners import Ownership
from catalog.questions.portfolio import Portfolio


@shape(Answerable)
def _answerable(it: Answerable) -> Shape:
    return fields(it, "ties") | {"owners": as_json(it.ties)}


@lazy_question(who_answers, json=lambda chain: as_json(chain[0]) | {"upstream": as_json(chain[1:])})
def owners(
    view: View,
    ref: Ref,
    *,
    upstream: Annotated[bool, "Also for everything that it comes from."] = False,
) -> list[tuple[str, int]]:
    """Who answers for a node, and why."""
    return responsibility.chain_of(view, find(view, ref), upstream=upstream)


def _owned(ties: list[Ownership]) -> Shape:
    held = [{"node": tie.node, "kind": ids.kind_of(tie.node)} | as_json(tie) for tie in ties]
    return {"total": len({tie.node for tie in ties}), "owned": held}


def _ties(view: View, portfolio: Portfolio) -> list[Ownership]:
    return portfolio.ties(view)


@lazy_question(_ties, command="owned", json=_owned)
def responsibilities(
    view: View,
    principal: Annotated[str, "A person's email or name, or a group's name."],
    *,
    only: Annotated[Filter | None, "Which of it to list."] = None,
) -> Portfolio:
    """All that a person or group owns, created or verified."""
    return Portfolio(find(view, principal, kinds=PRINCIPALS), only or Filter())


def _nodes(view: View, node_ids: Sequence[str]) -> list[Node]:
    return list(view.nodes(node_ids).values())


@lazy_question(_nodes, json=listed("nodes"))
def unowned(
    view: View,
    kinds: Annotated[Collection[NodeKind], "Only nodes of these kinds."] = (),
    *,
    domains: Domains = (),
    layers: Layers = (),
    matching: Matching = None,
) -> Sequence[str]:
    """What nobody answers for."""
    only = Filter(domains=domains, layers=layers, matching=matching)
    found = responsibility.unowned(view, kinds or responsibility.OWNABLE)
    return found if only == Filter() else only.apply(view, list(found))
