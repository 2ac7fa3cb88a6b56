"""Short ways to declare fields, each with its description, and the types for paging."""

from collections.abc import Callable, Sequence
from typing import Annotated, Any, Generic, TypeVar, cast

import strawberry

from catalog.graph.paging import MAX_PAGE_SIZE, Page
from catalog.model.props import PROPERTIES

T = TypeVar("T")
Item = TypeVar("Item")
Method = TypeVar("Method", bound=Callable[..., object])

First = Annotated[int, strawberry.argument(description=f"The page size, up to {MAX_PAGE_SIZE}.")]
After = Annotated[str | None, strawberry.argument(description="The last page's `endCursor`.")]


def argument(description: str) -> Any:
    return strawberry.argument(description=description)


def described(description: str) -> Any:
    """A field whose value is given when the object is made."""
    return strawberry.field(description=description)


def resolved(description: str, name: str | None = None) -> Callable[[Method], Method]:
    """A field that a method works out."""
    return cast(Callable[[Method], Method], strawberry.field(description=description, name=name))


def prop(name: str, default: object = None, *, description: str | None = None) -> Any:
    """A field read from a node's properties, described as in `Props` unless a type knows more."""
    description = description or PROPERTIES[name].description

    def resolve(root: Any) -> Any:
        return root.batch.node(root.id).props.get(name, default)

    return strawberry.field(resolver=resolve, description=description)


@strawberry.type(description="Where a page stands in its list.")
class PageInfo:
    has_next_page: bool = described("Whether the list goes on.")
    end_cursor: str | None = described(
        "Pass as `after` for the next page. Fails with REVISION_CHANGED if a sync came between."
    )


@strawberry.type(description="One page of a list.")
class Connection(Generic[T]):
    total_count: int = described("The exact length of the whole list.")
    nodes: list[T] = described("The items of this page.")
    page_info: PageInfo = described("Whether and how the list goes on.")
    corrected: str | None = strawberry.field(
        default=None, description="Of `search`: the text used, if nothing has the one given."
    )


def connection(page: Page[Item], convert: Callable[[Sequence[Item]], list[T]]) -> Connection[T]:
    info = PageInfo(has_next_page=page.has_next, end_cursor=page.end_cursor)
    nodes, corrected = convert(page.items), getattr(page, "corrected", None)
    return Connection(total_count=page.total, nodes=nodes, page_info=info, corrected=corrected)
