"""The records of the summary, and how to read them."""

import re
from collections.abc import Collection
from enum import StrEnum

from msgspec import Struct

from catalog.model import ids
from catalog.model.findings import Finding
from catalog.model.kinds import NodeKind
from catalog.store.collections import RecordCollection
from catalog.store.protocol import Reader
from catalog.store.search import Place

# The keys of all the collections below lie between these two.
LOW, HIGH = "summary-", "summary."

WORD = re.compile(r"[^\W\d_]{3,40}")


class Tally(Struct, omit_defaults=True):
    """The counts of one area, or of the whole catalog."""

    parts: dict[str, int] = {}  # the members of each area within it
    kinds: dict[str, int] = {}
    layers: dict[str, int] = {}  # of its Datasets; "" for those in none
    # The flow edges to and from an area beside it or, beyond its parent, beside that.
    outflows: dict[str, int] = {}
    inflows: dict[str, int] = {}
    findings: dict[str, int] = {}  # by severity
    unowned: dict[str, int] = {}  # by kind, in the whole catalog only
    listed: dict[str, int] = {}  # the length of a list that nothing else gives, likewise


class Listed(StrEnum):
    """The lists of nodes. An entry's key ends with the node's id."""

    MEMBERS = "members"  # outer area, inner area
    UNOWNED = "unowned"  # kind
    DECISIONS = "decisions"  # when it was made
    WITH_SLO = "slo"
    BEHIND = "behind"  # why it may have missed a change; a node can have several entries
    UNVERSIONED = "unversioned"  # it has runs, and no claim gives it a version
    PII = "pii"
    LIKE_PII = "like-pii"  # by its name
    UNDECLARED = "undeclared"
    OPAQUE = "opaque"  # its logic cannot be traced


TALLIES = RecordCollection("summary-tally", Tally, readable=True)  # area
LISTS = RecordCollection("summary-list", int, readable=True)  # list, its own parts, node
WORDS = RecordCollection("summary-word", int, readable=True)  # word → how often it occurs
# a common word, or its start → how many nodes of each kind have it in each place
COMMON_WORDS = RecordCollection("summary-common", list[tuple[Place, NodeKind, int]], readable=True)
# `subject_of` → each finding, and how many records hold it
FINDINGS_ON = RecordCollection("summary-findings-on", list[tuple[Finding, int]], readable=True)
# severity, place, digest
FINDINGS_IN_ORDER = RecordCollection("summary-finding", Finding, readable=True)


def tally(reader: Reader, area: str) -> Tally:
    return TALLIES.one(reader, area) or Tally()


def listed(
    reader: Reader, which: Listed, *parts: str, limit: int | None = None, reverse: bool = False
) -> list[str]:
    """The nodes of a list whose keys go on with these parts, in order."""
    prefix = entry(which, *parts)
    found = reader.scan(f"{prefix}\t", f"{prefix}\n", limit, reverse)
    return [each.rpartition("\t")[2] for each, _ in found]


def among(reader: Reader, which: Listed, node_ids: Collection[str]) -> list[str]:
    """Those of the nodes that are in a list whose keys have no other part."""
    found = reader.records([entry(which, each) for each in node_ids]) if node_ids else ()
    return sorted(each.rpartition("\t")[2] for each in found)


def entry(which: Listed, *parts: str) -> str:
    return "\t".join((LISTS.name, which, *parts))


def subject_of(node_id: str) -> str:
    """What a table, its contract and its columns share, as the key to their findings."""
    name = ids.key_of(node_id)
    return name.rpartition("#")[0] if node_id.startswith(NodeKind.COLUMN.prefix) else name


def words_in(text: str) -> list[str]:
    """The runs of letters that are worth correcting.

    >>> words_in("Silver_Orders2.id")
    ['silver', 'orders']
    """
    return WORD.findall(ids.fold(text))
