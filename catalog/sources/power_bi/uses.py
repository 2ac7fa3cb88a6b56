"""How what a value is made from changes as it goes through a query or a formula."""

from collections.abc import Iterable
from itertools import chain

from msgspec.structs import replace

from catalog.sources.bi.logic import with_logic
from catalog.sources.bi.model import ANY, ROWS, Use
from catalog.sql.relation import Derivation, Reveals

Uses = tuple[Use, ...]

_DISTANCE = list(Derivation).index
_CONCEALMENT = list(Reveals).index


def union(*groups: Iterable[Use]) -> Uses:
    return tuple(dict.fromkeys(chain(*groups)))


def through(uses: Iterable[Use], how: Derivation, reveals: Reveals = Reveals.VALUE) -> Uses:
    """Once the value has been used in this way. What only decided rows still does just that."""
    return union(
        replace(
            each,
            how=max(each.how, how, key=_DISTANCE),
            reveals=max(each.reveals, reveals, key=_CONCEALMENT),
            expression=None,
        )
        if each.how.gives_value and each.name != ROWS
        else each
        for each in uses
    )


def doubted(uses: Iterable[Use], reason: str | None) -> Uses:
    """Linking takes an optional column that exists for certain, so its table stands in for it."""

    def possible(use: Use) -> Use:
        if use.optional:
            return replace(use, name=ANY if use.of else use.name, doubt=reason, optional=False)
        return use if use.doubt or use.name == ROWS else replace(use, doubt=reason)

    return union(map(possible, uses) if reason else uses)


def untraced(reason: str) -> Use:
    """Stands for whatever is read, where not even its table is known."""
    return Use(ANY, None, Derivation.COMPUTED, reason)


def is_untraced(use: Use) -> bool:
    return use.name == ANY and use.of is None and use.table is None


def settled(uses: Iterable[Use]) -> list[Use]:
    """Each column once, by the use that is surest and reveals the most."""
    best: dict[object, Use] = {}
    for each in sorted(with_logic(uses), key=_weakness):
        kept = best.setdefault((each.of, each.table, each.name.casefold()), each)
        if each.how.gives_value and not kept.how.gives_value:
            best.setdefault((each.of, each.table, each.name.casefold(), "value"), each)
    return [e for e in best.values() if e.of or e.table or e.name not in (ANY, ROWS)]


def _weakness(use: Use) -> tuple[bool, bool, bool, int, int]:
    order = _CONCEALMENT(use.reveals), _DISTANCE(use.how)
    return bool(use.doubt), use.optional, not use.how.gives_value, *order
