"""Editing every node that a pattern matches, now or later."""

from catalog.model.claims import Evidence, NodeClaim, Rule, Unit
from catalog.model.patterns import Pattern
from catalog.sources.corrections.action import checked_text
from catalog.sources.corrections.values import MAX_NAME_LENGTH, Values


class Match(Values, frozen=True):
    match: str

    def summary(self) -> str:
        return f"edited all that matches {self.match} ({self.described()})"

    def claims(self, evidence: Evidence) -> Unit:
        pattern, unit = checked_text(self.match, "pattern", MAX_NAME_LENGTH), Unit()
        props, tags, owners = self.checked(Pattern.of(pattern).kind, unit)
        unit.rule = Rule(pattern, evidence, props, tags, owners)
        unit.nodes += (NodeClaim(each, placeholder=True) for each in owners)
        return unit


ACTION = Match
