"""An incident is some causes of one topic, each with what it reaches."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from msgspec import Struct

from catalog.graph.refs import by_id
from catalog.graph.view import View
from catalog.model.kinds import Direction
from catalog.notify.routes import Topic
from catalog.questions.impact import Reach

Reached = Mapping[str, str | None]
"""Each affected node's id, with why it is only possibly affected."""

_MOST_OF_A_TOPIC = 10  # at one time; more are sent as one


class Cause(Struct, frozen=True):
    node: str | None
    text: str  # follows the node's name
    reached: Reached
    since: str | None = None


class Incident(Struct, frozen=True):
    key: str  # the same whenever it is worked out again
    topic: Topic
    at: str
    causes: list[Cause]
    cleared: bool = False
    earlier: tuple[View, ...] = ()  # these have the nodes that have since left the catalog


def cause_at(view: View, node_id: str, text: str, since: str | None = None) -> Cause:
    """It reaches what `impact` lists. The node may have been renamed or removed since."""
    found = by_id(view, node_id)
    reached: dict[str, str | None] = {}
    for each in found:
        reach = Reach(view, view.node(each), Direction.DOWNSTREAM)
        scheduled = dict.fromkeys(reach.ordering_only(reach.hits), "it is only scheduled after it")
        reached |= {hit: reach.walk.doubts.get(hit) or scheduled.get(hit) for hit in reach.hits}
    return Cause(found[0] if len(found) == 1 else node_id, text, reached, since)


def grouped(incidents: Sequence[Incident]) -> Iterator[Incident]:
    """Joins those with one key, and a flood of one topic. Each goes where its last part was."""
    keys = defaultdict(set)
    for each in incidents:
        keys[each.topic, each.cleared].add(each.key)
    groups: dict[object, list[Incident]] = {}
    for each in incidents:
        is_flood = len(keys[each.topic, each.cleared]) > _MOST_OF_A_TOPIC
        group = each.topic, each.cleared, is_flood or each.key
        groups[group] = [*groups.pop(group, ()), each]
    for parts in groups.values():
        first = parts[0]
        causes = [cause for part in parts for cause in part.causes]
        earlier = tuple(view for part in parts for view in part.earlier)
        if causes:
            yield Incident(first.key, first.topic, first.at, causes, first.cleared, earlier)
