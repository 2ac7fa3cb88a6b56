"""Schema-evolution rules, as dlt defines them."""

from dataclasses import asdict, dataclass
from enum import StrEnum

from catalog.model.errors import BadInput


class EvolutionRule(StrEnum):
    EVOLVE = "evolve"
    FREEZE = "freeze"
    DISCARD_ROW = "discard_row"
    DISCARD_VALUE = "discard_value"


@dataclass(frozen=True)
class Evolution:
    """What to do with a new table, a new column, and a value of another type than its column's.

    A rule left unset stays as the connector's last successful run had it, at first `evolve`.
    """

    tables: str | None = None
    columns: str | None = None
    data_type: str | None = None

    def __post_init__(self) -> None:
        for subject, rule in asdict(self).items():
            if rule is not None and rule not in list(EvolutionRule):
                raise BadInput(
                    f"'{rule}' is not a rule for {subject}. Use {', '.join(EvolutionRule)}."
                )

    def over(self, earlier: dict[str, str]) -> dict[str, str]:
        return {
            subject: str(rule or earlier.get(subject, EvolutionRule.EVOLVE))
            for subject, rule in asdict(self).items()
        }
