"""The distinct findings: in reading order, by the node that they concern, and counted by area."""

import re
from collections import Counter, defaultdict
from hashlib import blake2b

from msgspec import json

from catalog.model.areas import CATALOG, parent_of
from catalog.model.findings import Finding, reading_order
from catalog.model.kinds import NodeKind
from catalog.store.collections import FINDINGS, key
from catalog.store.protocol import Write
from catalog.store.summary.change import AFTER, BEFORE, Change
from catalog.store.summary.records import FINDINGS_IN_ORDER, FINDINGS_ON, subject_of

_FINDING = key(FINDINGS.name, "")
_HAVE_COLUMNS = (NodeKind.DATASET, NodeKind.SOURCE, NodeKind.CONSUMER)
_CONTROL = re.compile(r"[\x00-\x1f]")
_LONGEST_IN_A_KEY = 600


def count_findings(change: Change) -> None:
    written = {each: it for each, it in change.write.records.items() if each.startswith(_FINDING)}
    steps: defaultdict[str, Counter[Finding]] = defaultdict(Counter)
    for side, values in (
        (BEFORE, change.reader.records(written) if written else {}),
        (AFTER, written),
    ):
        for value in filter(None, values.values()):
            finding = json.decode(value, type=Finding)
            steps[_subject(finding)][finding] += side
    before, after = change.areas.values()
    moved = (each for each in {*before, *after} if before.get(each) != after.get(each))
    if not (subjects := {*steps, *map(subject_of, moved)}):
        return
    stored = FINDINGS_ON.get(change.reader, subjects)
    old = {each: Counter(dict(stored.get(each, ()))) for each in {*stored, *steps}}
    new = {each: found + steps.get(each, Counter()) for each, found in old.items()}
    for subject in steps:
        _save(change.out, subject, old[subject], new[subject])

    held = {
        side: {finding: _holders(finding) for found in by_subject.values() for finding in found}
        for side, by_subject in ((BEFORE, old), (AFTER, new))
    }
    areas = change.areas_with(set().union(*held[BEFORE].values(), *held[AFTER].values()))
    for side, findings in held.items():
        for finding, holders in findings.items():
            inner = next(filter(None, map(areas[side].get, holders)), CATALOG)
            for area in {CATALOG, parent_of(inner), inner}:
                change.tallies[area, "findings", finding.severity.value] += side


def _save(out: Write, subject: str, old: Counter[Finding], new: Counter[Finding]) -> None:
    for finding in old.keys() - new.keys():
        FINDINGS_IN_ORDER.remove(out, _place(finding))
    for finding in new.keys() - old.keys():
        FINDINGS_IN_ORDER.put(out, _place(finding), finding)
    if new:
        FINDINGS_ON.put(out, subject, sorted(new.items(), key=lambda each: _place(each[0])))
    else:
        FINDINGS_ON.remove(out, subject)


def _subject(finding: Finding) -> str:
    return subject_of(finding.node) if finding.node else _in_a_key(f"/{finding.file}")


def _holders(finding: Finding) -> list[str]:
    """A finding on a column counts for its table, whose kind the column's id does not say."""
    if finding.node and finding.node.startswith(NodeKind.COLUMN.prefix):
        return [kind.prefix + subject_of(finding.node) for kind in _HAVE_COLUMNS]
    return [finding.node] if finding.node else []


def _place(finding: Finding) -> str:
    severity, file, line, code, message = reading_order(finding)
    digest = blake2b(json.encode(finding), digest_size=8).hexdigest()
    return key(severity, _in_a_key(file), line, _in_a_key(code), _in_a_key(message), digest)


def _in_a_key(text: str) -> str:
    return _CONTROL.sub(" ", text[:_LONGEST_IN_A_KEY])
