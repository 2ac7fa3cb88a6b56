"""Finds consumers that promise fresher data than the tables behind them do."""

import re
from collections.abc import Iterator

from catalog.graph.view import View
from catalog.model.findings import CheckCode, Finding, Severity
from catalog.model.graph import Node
from catalog.model.kinds import Direction, EdgeKind, NodeKind
from catalog.olc.slo import minutes

_DAY = 24 * 60
_CADENCES = {
    **dict.fromkeys(("realtime", "real-time", "real time", "streaming", "continuous"), 0),
    "hourly": 60,
    **dict.fromkeys(("daily", "nightly"), _DAY),
    "weekly": 7 * _DAY,
    "monthly": 31 * _DAY,
    "quarterly": 92 * _DAY,
    **dict.fromkeys(("yearly", "annually"), 366 * _DAY),
}
_CADENCE = re.compile(rf"@?({'|'.join(_CADENCES)})\b")
_LEAD_IN = re.compile(r"\A(?:every|within|under|<=?|≤)\s*")


def promised_minutes(text: str) -> float | None:
    """
    >>> [promised_minutes(t) for t in ("daily 06:00 UTC", "< 4h", "every hour", "99.9%")]
    [1440, 240.0, 60.0, None]
    """
    text = text.strip().lower()
    if cadence := _CADENCE.match(text):
        return _CADENCES[cadence[1]]
    amount = _LEAD_IN.sub("", text)
    return minutes(f"1 {amount}" if amount.isalpha() else amount)


def consumer_sla_findings(view: View) -> Iterator[Finding]:
    consumers = view.nodes(view.reader.ids(NodeKind.CONSUMER)).values()
    promising = [each for each in consumers if each.props.keys() & {"sla", "refresh"}]
    parents = _parents(view, {each.id for each in promising})
    for consumer in promising:
        tables = _nearest_with_slo(view, consumer, parents)
        promises = {"sla": consumer.props.get("sla"), "refresh": consumer.props.get("refresh")}
        for key, text in promises.items():
            if text and tables:
                yield from _compared(consumer, key, text, tables)


def _compared(consumer: Node, key: str, text: str, tables: dict[str, float]) -> Iterator[Finding]:
    def finding(code: str, severity: Severity, rest: str, *involved: str) -> Finding:
        claim = next(each for each in consumer.claims if key in each.props)
        place = claim.props.get("file"), claim.props.get("line")
        message = f"{consumer.name} has {key} '{text}', {rest}"
        return Finding(code, severity, message, consumer.id, *place, involved, claim.source)

    if (promised := promised_minutes(text)) is None:
        rest = "which is no duration, so was not compared with the freshness of its tables"
        yield finding(CheckCode.UNREADABLE_SLA, Severity.INFO, rest)
        return
    for table, delay in tables.items():
        if promised < delay:
            rest = f"but {table} may be up to {delay:g} minutes old"
            yield finding(CheckCode.SLA_TIGHTER_THAN_SLO, Severity.WARNING, rest, table)


def _parents(view: View, frontier: set[str]) -> dict[str, list[str]]:
    """The way upstream from each of these nodes, as far as the first tables that have an SLO."""
    parents: dict[str, list[str]] = {}
    while frontier:
        parents |= {each: [] for each in frontier}
        links = view.reader.links(frontier, [EdgeKind.SERVES, EdgeKind.FEEDS], Direction.UPSTREAM)
        for link in sorted(links):
            parents[link.end].append(link.start)
        met = view.nodes(link.start for link in links)
        frontier = {each for each in met if _max_delay(met[each]) is None} - parents.keys()
    return parents


def _nearest_with_slo(
    view: View, consumer: Node, parents: dict[str, list[str]]
) -> dict[str, float]:
    met, seen = [consumer.id], {consumer.id}
    for node_id in met:
        new = [each for each in dict.fromkeys(parents.get(node_id, ())) if each not in seen]
        met += new
        seen.update(new)
    return {each: delay for each in met if (delay := _max_delay(view.node(each))) is not None}


def _max_delay(node: Node) -> float | None:
    delay: float | None = node.props.get("slo", {}).get("freshness", {}).get("max_delay_minutes")
    return delay
