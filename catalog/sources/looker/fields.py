"""The fields that a view declares, and those of them that an explore offers."""

from collections.abc import Callable, Iterable, Iterator

from catalog.sources.looker.blocks import FIELDS, Block

_TIMEFRAMES = (
    *("raw", "time", "time_of_day", "hour", "hour_of_day", "minute", "second", "date", "week"),
    *("day_of_week", "day_of_week_index", "day_of_month", "day_of_year", "week_of_year"),
    *("month", "month_num", "month_name", "quarter", "quarter_of_year", "year"),
    *("fiscal_month_num", "fiscal_quarter", "fiscal_quarter_of_year", "fiscal_year"),
)
_INTERVALS = ("second", "minute", "hour", "day", "week", "month", "quarter", "year")


def fields_of(view: Block) -> dict[str, Block]:
    """By name, in lower case. A dimension group gives one for each timeframe or interval."""
    return {name.lower(): each for each in view.all(*FIELDS) for name in _names(each)}


def _names(field: Block) -> Iterable[str]:
    if field.get("type") == "duration":
        return (f"{each}s_{field.name}" for each in field.lists.get("intervals", _INTERVALS))
    if field.kind == "dimension_group" or field.get("type") == "time":
        frames = field.lists.get("timeframes", _TIMEFRAMES)
        return (field.name if each == "yesno" else f"{field.name}_{each}" for each in frames)
    return [field.name]


def qualified(name: str, alias: str) -> str:
    name = name.strip().lower()
    return name if "." in name else f"{alias}.{name}"


def selected(
    names: list[str], alias: str, every: dict[str, Block], view: Callable[[str], Block | None]
) -> set[str]:
    """Which of `every` field a list of fields, sets and exclusions means."""
    expanding: set[str] = set()

    def expand(names: list[str], alias: str) -> set[str]:
        kept = {key for each in names if not each.startswith("-") for key in one(each, alias)}
        gone = {key for each in names if each.startswith("-") for key in one(each[1:], alias)}
        only_excludes = names and all(each.startswith("-") for each in names)
        return (set(every) if only_excludes else kept) - gone

    def one(name: str, alias: str) -> Iterator[str]:
        owner, _, own = (key := qualified(name, alias)).partition(".")
        if name.upper() == "ALL_FIELDS*":
            yield from every
        elif not own.endswith("*"):
            groups = (k for k, e in every.items() if e.name == own and k.startswith(f"{owner}."))
            yield from [key] if key in every else groups
        elif found := view(owner):
            sets = [each for each in found.all("set") if each.name.lower() == own[:-1]]
            if not sets:  # `view.ALL_FIELDS*`, or a set in a file that is missing
                yield from (each for each in every if each.startswith(f"{owner}."))
            elif key not in expanding:
                expanding.add(key)
                yield from expand(sets[-1].lists.get("fields", []), owner)
                expanding.remove(key)

    return expand(names, alias)
