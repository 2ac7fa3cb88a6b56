"""The hits of a search."""

from catalog.api.fields import PageInfo
from catalog.api.graph import Node
from catalog.api.records import Record, at
from catalog.api.roots import ROOTS, Root
from catalog.operations import browse
from catalog.questions.search import Hits


class SearchHits(Record, omit=["has_next", "end_cursor"]):
    """One page of the nodes that a search finds."""

    record: Hits
    total_count: int = at("total", "The exact number of hits.")
    nodes: list[Node] = at("items", "Those of this page, the best first.")
    page_info: PageInfo = at(
        lambda it: PageInfo(has_next_page=it.has_next, end_cursor=it.end_cursor),
        "Whether and how the list goes on.",
    )


ROOTS[browse.search] = Root(returns=SearchHits, defaults={"first": 20})
