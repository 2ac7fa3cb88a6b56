"""Tracks each masked column's salt or key, and refuses to mix or compare two."""

import os
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import product
from pathlib import Path

from catalog.model.errors import Refused
from catalog.model.masks import Mask
from ingest_jobs import salts
from ingest_jobs.contracts.frames import Frame
from ingest_jobs.contracts.masking import Masking, Origin, key_of, origin_of, origins_held
from ingest_jobs.contracts.writes import Target

_ADOPT = (
    f"If it is the one in {salts.SALT_VARIABLE}, or there was none and that is unset, "
    "run `lineage salts --adopt`. Otherwise rebuild with --full-refresh"
)


@dataclass(frozen=True)
class Salting:
    """Tracks one run's salts and keys by their ids, and columns by their lower-cased names."""

    home: Path
    upstream: Mapping[Origin, str]
    adopted: str | None
    unsalted: Collection[str]  # the columns whose kept rows an earlier release hashed with no salt

    def salt(self, column: str) -> str:
        stays = column.lower() in self.unsalted and not os.environ.get(salts.SALT_VARIABLE)
        return "" if stays else salts.current_salt(self.home)

    def applied(self, column: str, strategy: str) -> str | None:
        """What a column gets if this run masks it."""
        if strategy == Mask.HASH:
            return salts.id_of(self.salt(column))
        needs_key = strategy in (Mask.ENCRYPT, Mask.TOKENIZE)
        return salts.id_of(os.environ.get(salts.KEY_VARIABLE, "")) if needs_key else None

    def of_new(self, masking: Masking, rows: Frame, masked: Mapping[str, str]) -> dict[str, str]:
        """`rows` are not yet masked, and are to be as `masked` says."""
        found = {}
        for name, strategy in masked.items():
            held = [e for e in origins_held(rows, name) if masking.upstream.get(e) == strategy]
            ids = [self.upstream.get(each) for each in held]
            if strategy != masking.arrived(rows, name):
                ids.append(self.applied(name, strategy))
            if only := one_of(ids, f"{name} would mix values"):
                found[name.lower()] = only
        return found

    def of_table(
        self, target: Target, remasked: Mapping[str, str], new: Iterable[Mapping[str, str]]
    ) -> dict[str, str]:
        """Those of a table once its kept rows are `remasked`, and `new` rows have joined them."""
        ids = defaultdict(list)
        for name, strategy in target.masked.items() if target.rows else ():
            ids[name.lower()] = [salts.recorded(target.last, name, strategy, self.adopted)]
        for name, strategy in remasked.items():
            ids[name] = [self.applied(name, strategy)]
        for name, each in (pair for part in new for pair in part.items()):
            ids[name].append(each)
        mixes = "the stored and the new rows of {}.{} would mix values"
        found = {name: one_of(ids[name], mixes.format(target.table, name)) for name in ids}
        return {name: each for name, each in found.items() if each}

    def check_comparisons(
        self, rows: Frame, masked: Mapping[Origin, str], rules: Iterable[Collection[str]]
    ) -> Iterator[str]:
        """Refuses all that may compare two salts or keys, and warns of unrecorded ones.

        `rules` are the columns of each rule that reads more than one column or table.
        """
        met = defaultdict(set)
        for each in rows.lineage.conditions:
            met[each.expression].add(origin_of(each))
        for name in (name for name in rows.visible if not rows.is_copy(name)):
            met[name] |= set(map(origin_of, rows.inputs_of(name)))
        groups = list(met.values())
        salted = {column for _, column in self.upstream}
        salted |= {n.lower() for n in rows.visible if self.upstream.keys() & origins_held(rows, n)}
        if rows.doubt or any(salted.intersection(map(str.lower, each)) for each in rules):
            groups.append(set(self.upstream))  # which of them meet was not traced
        for group, mask in product(groups, (Mask.HASH, Mask.TOKENIZE)):
            origins = {each for each in group if each in self.upstream and masked[each] == mask}
            named = " and ".join(sorted(map(key_of, origins)))
            salt = one_of(map(self.upstream.get, origins), f"{named} may be compared, as values")
            if salt == salts.UNRECORDED and len({table for table, _ in origins}) > 1:
                yield f"{named} match only if they have one salt, which was not recorded."


def one_of(ids: Iterable[str | None], what: str) -> str | None:
    """The one salt or key among these. `what` says where several would meet."""
    found = sorted(set(filter(None, ids)))
    if len(found) < 2:
        return found[0] if found else None
    if salts.UNRECORDED in found:
        raise Refused(f"{what} whose salt was not recorded with others. {_ADOPT}")
    raise Refused(
        f"{what} of different salts or keys ({', '.join(found)}), which never match. Set "
        f"{salts.SALT_VARIABLE} and {salts.KEY_VARIABLE} as they were, or rebuild with "
        "--full-refresh; `lineage salts` lists the columns"
    )
