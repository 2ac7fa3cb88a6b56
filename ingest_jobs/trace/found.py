"""The origins that one branch of a trace has reached, each with its certainty."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from msgspec import structs

from ingest_jobs.trace.answer import Certainty, Origin
from ingest_jobs.trace.history import Clue


@dataclass
class Found:
    origins: dict[tuple[str, str], Origin] = field(default_factory=dict)
    notes: dict[str, None] = field(default_factory=dict)
    unknown: bool = False

    @classmethod
    def nothing_known(cls, why: str) -> "Found":
        return cls(notes={why: None}, unknown=True)

    def add(self, origins: Iterable[Origin]) -> None:
        for new in origins:
            old = self.origins.get((new.node, new.table), new)
            best = min(old, new, key=lambda o: (o.joined, list(Certainty).index(o.certainty)))
            parts = tuple(sorted({*old.parts, *new.parts}))
            self.origins[new.node, new.table] = structs.replace(best, parts=parts)

    def include(self, other: "Found") -> None:
        self.add(other.origins.values())
        self.notes |= other.notes
        self.unknown |= other.unknown

    def at_best(self, certainty: Certainty, why: str) -> "Found":
        origins = {
            key: structs.replace(each, certainty=Certainty.weakest([each.certainty, certainty]))
            for key, each in self.origins.items()
        }
        return Found(origins, {why: None} | self.notes, self.unknown)

    def among_others(self, why: str, clues: Sequence[Clue] = ()) -> "Found":
        """As a superset, unless there is one candidate, or preserved stamps name each of them."""
        origins = list(self.origins.values())
        sources = [origin.source for origin in origins]
        stamped = {name for clue in clues for name in (clue.source, clue.source.split("!")[0])}
        named = len(set(sources)) == len(sources) and stamped.issuperset(sources)
        only = len(origins) == 1 and not origins[0].joined
        if origins and not self.unknown and (only or named):
            return self
        return self.at_best(Certainty.SUPERSET, why)

    def joined(self) -> "Found":
        origins = {key: structs.replace(o, joined=True) for key, o in self.origins.items()}
        return replace(self, origins=origins)
