"""The catalog from above."""

from strawberry import ID

from catalog.api.fields import Connection, resolved
from catalog.api.graph import KindCount
from catalog.api.records import Record, at, page_of
from catalog.questions import areas


class LayerCount(Record):
    """How many tables are in one layer."""

    record: tuple[str | None, int]
    layer: str | None = at(lambda pair: pair[0], "The layer; null for tables in none.")
    count: int = at(lambda pair: pair[1], "How many.")


class Area(Record):
    record: areas.Area
    id: ID
    counts: list[KindCount]
    layers: list[LayerCount]


class AreaFlow(Record):
    record: areas.AreaFlow
    start: ID
    end: ID


class Areas(Record):
    record: areas.Areas

    @resolved("The largest first.")
    def areas(self) -> Connection[Area]:
        return page_of(Area, self.batch.view, self.record.areas)
