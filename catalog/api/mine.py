"""One person's part of the catalog."""

from catalog.api.fields import Connection
from catalog.api.graph import Gap, Node
from catalog.api.ownership import Holding
from catalog.api.records import Record, asked, at
from catalog.model import records
from catalog.questions import mine


class Watch(Record):
    record: records.Watch
    watched: Node | None = at(lambda it: it.node, "The node; null if it has left the catalog.")


class Concern(Record):
    record: mine.Concern


class Mine(Record):
    """The answer to `mine`."""

    record: mine.Person
    attention: Connection[Concern] = asked(mine.attention_of, "The most urgent first.")
    holdings: Connection[Holding] = asked(mine.holdings_of, "What they answer for.")
    watches: Connection[Watch]
    gaps: list[Gap] = asked(mine.gaps_of, "What this answer cannot know.")
