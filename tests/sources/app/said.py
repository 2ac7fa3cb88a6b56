"""Claims as plain values that are easy to compare."""

from msgspec import json

from catalog.model.claims import ColumnRef, DeferredUnit, Ref
from catalog.sources.app.reader import read_app


class Said:
    def __init__(self, location):
        self.claims = read_app(location)
        units = [
            u.build() if isinstance(u, DeferredUnit) else u for u in self.claims.units.values()
        ]
        self.text = json.encode(units).decode()
        self.nodes = {node.id: node for unit in units for node in unit.nodes}
        self.edges = [edge for unit in units for edge in unit.edges]
        self.findings = [finding for unit in units for finding in unit.findings]
        self.codes = sorted(finding.code for finding in self.findings)

    def pairs(self, kind):
        return set(self.evidence(kind))

    def evidence(self, kind):
        return {(_id(e.start), _id(e.end)): e.evidence for e in self.edges if e.kind == kind}


def _id(end):
    if isinstance(end, ColumnRef):
        return f"{_id(end.table)}#{end.column}"
    return end.otherwise.id if isinstance(end, Ref) else end
