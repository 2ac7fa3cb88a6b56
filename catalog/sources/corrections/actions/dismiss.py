"""Saying that a likely rename was none."""

from catalog.model.claims import Evidence, Unit
from catalog.sources.corrections.action import Action


class Dismiss(Action, frozen=True):
    dismiss: str  # the id of the node that the finding is about

    def summary(self) -> str:
        return f"dismissed the likely rename to {self.dismiss}"

    def claims(self, evidence: Evidence) -> Unit:
        """None, as the finding follows from none."""
        return Unit()


ACTION = Dismiss
