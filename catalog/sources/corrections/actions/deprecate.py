"""Saying from when a table or a column should not be used."""

from datetime import date

from catalog.model.claims import Evidence, Override, Unit
from catalog.model.errors import BadInput
from catalog.model.kinds import NodeKind
from catalog.model.props import Props
from catalog.sources.corrections.action import Action, kind_of, reference


class Deprecate(Action, frozen=True):
    deprecate: str
    day: date  # In YAML, `on` means true.
    use: str | None = None  # blank takes an earlier one away

    def summary(self) -> str:
        use = f", for {self.use}" if self.use else ""
        return f"deprecated {self.deprecate} from {self.day}{use}"

    def claims(self, evidence: Evidence) -> Unit:
        node, props = reference(self.deprecate), Props(deprecation_date=self.day.isoformat())
        if kind_of(node) not in (NodeKind.DATASET, NodeKind.COLUMN):
            raise BadInput(f"{self.deprecate} is neither a table nor a column")
        if self.use is not None:
            props["replacement"] = self.use
        return Unit(overrides=[Override(node, props, evidence)])


ACTION = Deprecate
