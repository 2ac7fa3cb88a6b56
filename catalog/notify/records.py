"""What senders store. None of it holds a URL or a key, and no cached answer depends on it."""

from typing import Annotated

from msgspec import Struct
from msgspec.structs import replace

from catalog.model.records import Health
from catalog.store.collections import BOOKKEEPING, RecordCollection

LISTED = 100


class MessageCause(Struct, frozen=True):
    node: str | None
    name: str | None
    text: str
    since: str | None


class MessageNode(Struct, frozen=True):
    id: str
    kind: str
    name: str
    doubt: str | None  # why it is only possibly affected


class Message(Struct, frozen=True, rename="camel"):
    """One incident for one audience. Lists may be cut; counts are exact. Users' text is raw."""

    type: str  # the topic, with `.cleared` for an all-clear
    at: str
    title: str
    owners: list[str]  # and watchers; none if it is for everybody
    causes: list[MessageCause]
    cause_count: int
    affected: list[MessageNode]  # theirs, reports and insights first
    affected_count: int
    affected_by_kind: dict[str, int]
    possible_count: int
    total_affected_count: int  # whoever owns them
    unowned_count: int
    gaps: list[str]
    gap_count: int
    link: str


class Delivery(Struct, frozen=True):
    """A message that is yet to reach one destination."""

    id: str
    route: str  # `Destination.key`
    via: str  # `Destination.label`
    address: str | None  # the mailbox, where a route leaves that to the owner
    message: Message
    queued_at: str
    attempts: int = 0
    retry_at: str = ""
    error: str | None = None
    leased_by: str | None = None
    leased_until: str = ""

    @property
    def to(self) -> str:
        return self.address or ", ".join(self.message.owners) or "everybody"


class Undelivered(Struct, frozen=True):
    """Something of which people should have been told, and will not be."""

    at: Annotated[str, "When, in ISO 8601 and UTC."]
    title: Annotated[str, "The incident."]
    reason: Annotated[str, "Why they were not told."]
    node_count: Annotated[int, "How many affected nodes have nobody to tell."] = 0
    node_ids: Annotated[tuple[str, ...], "The first 100 of those."] = ()  # All are stored.
    unreached: Annotated[tuple[str, ...], "Their owners and watchers, whom no route reached."] = ()

    @property
    def shown(self) -> "Undelivered":
        return replace(self, node_ids=self.node_ids[:LISTED])


class Conditions(Struct):
    """What the periodic checks last found."""

    breaches: dict[str, list[str]] = {}  # every table with an SLO → the settings that it misses
    sources: dict[str, Health] = {}


DELIVERIES = RecordCollection(f"{BOOKKEEPING}delivery", Delivery, readable=True)  # time, number
UNDELIVERED = RecordCollection(f"{BOOKKEEPING}undelivered", Undelivered, readable=True)  # time, id
CONDITIONS = RecordCollection(f"{BOOKKEEPING}conditions", Conditions, packed=True)
