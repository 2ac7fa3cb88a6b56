"""Breached SLOs and unhealthy sources, which are incidents once for each change of state."""

from collections.abc import Iterator

from catalog.graph.view import View
from catalog.model import time
from catalog.model.kinds import NodeKind
from catalog.model.records import Health, SourceState
from catalog.notify.incidents import Cause, Incident, cause_at
from catalog.notify.records import Conditions
from catalog.notify.routes import Topic
from catalog.questions.freshness.slo_checks import SloCheck, SloState, checks_of
from catalog.questions.freshness.slos import table_checks
from catalog.questions.responsibility import OWNABLE
from catalog.questions.runs import recent_runs
from catalog.store.collections import SOURCES


def current_conditions(view: View) -> Conditions:
    return Conditions(
        {table: _breached(checks) for table, checks in _checks(view).items()},
        {name: source.health for name, source in SOURCES.scan(view.reader).items()},
    )


def slo_incidents(view: View, known: Conditions, last_check: str) -> Iterator[Incident]:
    """Updates `known`."""
    checks, now = _checks(view), time.now()
    breaches, recoveries = [], []
    for table in known.breaches.keys() - checks.keys():
        del known.breaches[table]
    for table, found in sorted(checks.items()):
        was = known.breaches.get(table)
        if was is None:
            was = _breached(found) and _breached_at(view, table, last_check)
        # A breach that can no longer be judged is not over.
        unknown = {_name(it) for it in found if it.state is SloState.UNKNOWN}.intersection(was)
        known.breaches[table] = sorted({*_breached(found), *unknown})
        if new := [it for it in found if it.state is SloState.BREACHED and _name(it) not in was]:
            text = "; ".join(f"{it.objective} is breached: {it.message}" for it in new)
            breaches.append(cause_at(view, table, text))
        elif was and not known.breaches[table]:
            recoveries.append(cause_at(view, table, "no service level is breached any longer"))
    yield Incident(now, Topic.SLO, now, breaches)
    yield Incident(now, Topic.SLO, now, recoveries, cleared=True)


def source_incidents(view: View, known: Conditions, failed: list[SourceState]) -> list[Incident]:
    """Updates `known`. `failed` are the queued failures, which may be over by now."""
    sources, now, found = SOURCES.scan(view.reader), time.now(), []
    for source in (*failed, *sources.values()):
        health = source.health
        if health is not known.sources.get(source.name, Health.OK):
            key, cause = f"{source.name} {source.last_attempt} {health}", _of_source(view, source)
            found.append(Incident(key, Topic.SOURCE, now, [cause], cleared=health is Health.OK))
        known.sources[source.name] = health
    for name in known.sources.keys() - sources.keys():
        del known.sources[name]
    return found


def _of_source(view: View, source: SourceState) -> Cause:
    """It affects what it declares, of which the catalog's knowledge is ageing."""
    what = {
        Health.OK: "syncs again",
        Health.OVERDUE: "is overdue",
        Health.FAILING: f"is failing: {source.error}",
    }[source.health]
    nodes = view.nodes(each for kind in OWNABLE for each in view.reader.ids(kind))
    declared = (each for each, node in nodes.items() if source.name in node.sources)
    since = None if source.health is Health.OK else source.last_success
    return Cause(None, f"the source {source.name} {what}", dict.fromkeys(declared), since)


def _checks(view: View) -> dict[str, list[SloCheck]]:
    return table_checks(view, view.reader.ids(NodeKind.DATASET))


def _breached_at(view: View, table: str, moment: str) -> list[str]:
    """For a table that is new to us: a breach that it arrived with belongs to the past."""
    props = view.node(table).props
    runs = [run for run in recent_runs(view, [table])[table] if run.finished_at <= moment]
    return _breached(checks_of(props["slo"], runs, moment, props.get("freshness")))


def _breached(checks: list[SloCheck]) -> list[str]:
    return sorted({_name(each) for each in checks if each.state is SloState.BREACHED})


def _name(check: SloCheck) -> str:
    return f"{check.objective}.{check.setting}"
