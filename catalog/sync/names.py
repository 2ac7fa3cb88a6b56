"""The index by which references find their tables, before and after a sync."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import partial
from typing import Any, TypeVar

from msgspec import Struct, field, json

from catalog.model import consumers, ids
from catalog.model.address import Address
from catalog.model.claims import NodeClaim, Ref, Rename
from catalog.model.kinds import NodeKind, Precedence
from catalog.model.matching import Matcher, index_keys, keys_read
from catalog.model.resolve import Provider, last_of
from catalog.store.collections import NAMES, Layout, Name, StoredUnit
from catalog.store.protocol import Reader, Write

_DATASET = NodeKind.DATASET.prefix
_TABLES = (_DATASET, NodeKind.SOURCE.prefix)

ANY_SCHEMA = "at:*."  # starts the names that list tables by their last name alone
HELD = "held"  # a column's rename counts even while a source declares the old name

T = TypeVar("T")

_counter: Callable[[], dict[Any, int]] = partial(defaultdict, int)  # A Counter is slow to make.


class Meaning(Struct):
    """What one id or alias resolves to. The counters are reference counts of claims."""

    providers: dict[Provider, int] = field(default_factory=_counter)
    columns: dict[str, int] = field(default_factory=_counter)
    renamed_columns: dict[tuple[str, ...], int] = field(default_factory=_counter)
    complete: int = 0
    layouts: dict[Layout, int] = field(default_factory=_counter)

    @classmethod
    def of(cls, record: Name) -> "Meaning":
        providers, renamed = dict(record.providers), dict(record.renamed_columns)
        return cls(providers, record.columns, renamed, record.complete, dict(record.layouts))

    @property
    def has_stars(self) -> bool:
        return any(each.has_stars for each in self.layouts)

    def current_column(self, name: str, table_id: str) -> str:
        """A column's name, as its id has it, after all its renames.

        A name that is declared is in use, unless a steward has renamed it.
        """

        def renamed_to(old: str) -> str | None:
            renames = [each for each in self.renamed_columns if each[0] == old]
            held = [each for each in renames if HELD in each[2:]]
            new = {each[1] for each in held or renames}
            in_use = not held and ids.column_at(table_id, old) in self.columns
            return new.pop() if len(new) == 1 and not in_use else None

        return last_of(name, renamed_to) if self.renamed_columns else name

    def plus(self, change: "Meaning") -> "Meaning":
        return Meaning(
            _sum(self.providers, change.providers),
            _sum(self.columns, change.columns),
            _sum(self.renamed_columns, change.renamed_columns),
            self.complete + change.complete,
            _sum(self.layouts, change.layouts),
        )

    def links_alike(self, other: "Meaning") -> bool:
        return (
            self.providers.keys() == other.providers.keys()
            and self.columns.keys() == other.columns.keys()
            and self.renamed_columns.keys() == other.renamed_columns.keys()
            and self.layouts.keys() == other.layouts.keys()
            and bool(self.complete) == bool(other.complete)
        )


def _sum(counts: dict[T, int], change: dict[T, int]) -> dict[T, int]:
    if not change:
        return counts
    return {
        each: count
        for each in counts | change
        if (count := counts.get(each, 0) + change.get(each, 0)) > 0
    }


_NO_RECORD = Name()
_NOTHING = Meaning.of(_NO_RECORD)  # shared, and never changed


def matcher(meaning: Callable[[str], Meaning]) -> Matcher:
    return Matcher(lambda name: meaning(name).providers, lambda name: meaning(name).columns)


class NameIndex:
    """The name index. It loads records lazily, and buffers the changes to them."""

    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        self._before: dict[str, Meaning] = {}
        self._after: dict[str, Meaning] = {}
        self._watchers: dict[str, set[str]] = {}
        self._rewatched: set[str] = set()
        self.onward: dict[str, set[str]] = {}  # the names that each stored one leads to
        self.changed: set[str] = set()  # in what they mean

    def before(self, name: str) -> Meaning:
        if name not in self._before:
            self.load([name])
        return self._before[name]

    def after(self, name: str) -> Meaning:
        return self._after.get(name) or self.before(name)

    def load(self, names: Iterable[str]) -> None:
        """Fetch these names, and those that they lead to, in a few batches."""
        wanted = set(names).difference(self._before)
        while wanted:
            stored = NAMES.get(self._reader, wanted)
            for name in wanted:
                record = stored.get(name)
                self._before[name] = Meaning.of(record) if record else _NOTHING
                self._watchers[name] = set(record.watchers if record else ())
            # Few of the tables that share only their last name matter to any one of them.
            leading = (name for name in stored if not name.startswith(ANY_SCHEMA))
            onward = {name: onward_names(self._before[name].providers) for name in leading}
            self.onward |= onward
            wanted = set().union(*onward.values()).difference(self._before)

    def redefine(self, old: Iterable[StoredUnit], new: Iterable[StoredUnit]) -> set[str]:
        """Replace what the old units declare by what the new do; return the units affected."""
        changes: defaultdict[str, Meaning] = defaultdict(Meaning)
        for units, sign in ((old, -1), (new, 1)):
            for stored in units:
                _count_declarations(stored, sign, changes)
        self.load(changes)
        affected: set[str] = set()
        for name, change in changes.items():
            self._after[name] = self._before[name].plus(change)
            if not self._after[name].links_alike(self._before[name]):
                self.changed.add(name)
                affected |= self._watchers[name]
        return affected

    def rewatch(self, unit_key: str, before: set[str], after: set[str]) -> None:
        for name in before ^ after:
            self._watchers[name] ^= {unit_key}
            self._rewatched.add(name)

    def save(self, write: Write) -> None:
        redefined = {name for name, after in self._after.items() if after != self._before[name]}
        for name in redefined | self._rewatched:
            meaning = self.after(name)
            record = Name(
                sorted(meaning.providers.items()),
                dict(sorted(meaning.columns.items())),
                sorted(meaning.renamed_columns.items()),
                sorted(self._watchers[name]),
                meaning.complete,
                sorted(meaning.layouts.items(), key=json.encode),
            )
            if record == _NO_RECORD:
                NAMES.remove(write, name)
            else:
                NAMES.put(write, name, record)


def onward_names(providers: Collection[Provider]) -> set[str]:
    names = {name for each in providers for name in (each.node, *each.same_as)}
    return names.union(*map(keys_read, {at for each in providers for at in each.addresses}))


def names_of(ref: Ref) -> Iterator[str]:
    yield from (*ref.tries, ref.otherwise.id)
    for address in (*ref.addresses, *ref.otherwise.addresses, *ref.search_path):
        yield from sorted(keys_read(address))


def names_used(stored: StoredUnit) -> Iterator[str]:
    """The names that a unit declares or looks up, so that one batch can load them all."""
    for claim in stored.unit.nodes:
        if keys := consumers.keys_of(claim, stored.precedence):
            yield from (claim.id, *keys, *map(consumers.declared_key, keys))
        if claim.aliases or claim.same_as or claim.id.startswith(_DATASET):
            yield from (claim.id, *claim.aliases, *claim.same_as)
            yield from (key for each in claim.addresses for key in keys_read(each))
    for table in stored.tables:
        if isinstance(table, Ref):
            yield from names_of(table)
        elif table.startswith(_TABLES):
            yield table
    for rename in stored.unit.renames:
        yield from (ids.dataset_of(rename.old), ids.dataset_of(rename.new), *rename.aliases)


def _lists_every_column(table: NodeClaim, precedence: Precedence) -> bool:
    logic = table.props.get("logic", {})
    is_known = "fingerprints" in logic or precedence is Precedence.DATABASE
    return (is_known and not logic.get("keeps_undeclared")) or precedence is Precedence.LEDGER


def _placeholders_with_addresses(stored: StoredUnit) -> Iterable[NodeClaim]:
    """A reference is matched as a declaration is, so two spellings make one placeholder."""
    claims = stored.unit.nodes + [each.otherwise for each in stored.tables if type(each) is Ref]
    located = [each for each in claims if each.addresses]
    declared = {each.id for each in located if not each.placeholder}
    return {(e.id, e.addresses): e for e in located if e.id not in declared}.values()


def _count_addresses(
    claim: NodeClaim, precedence: Precedence, sign: int, changes: defaultdict[str, Meaning]
) -> None:
    for address in claim.addresses:
        for key in index_keys(address):
            changes[key].providers[Provider(claim.id, precedence, addresses=(address,))] += sign


def _count_consumer(
    claim: NodeClaim, provider: Provider, sign: int, changes: defaultdict[str, Meaning]
) -> None:
    is_named = consumers.is_named(claim, provider.precedence)
    keys = map(consumers.declared_key, provider.same_as) if is_named else provider.same_as
    names = {claim.id, *claim.aliases, *keys}
    if claim.props.get("traced"):
        changes[claim.id].complete += sign * _lists_every_column(claim, provider.precedence)
        anonymous = Provider(consumers.ANY_TRACED, Precedence.PLACEHOLDER)
        changes[consumers.ANY_TRACED].providers[anonymous] += sign
    elif claim.name:
        names.add(consumers.name_key(claim.name))
    for name in names:
        changes[name].providers[provider] += sign


def _layouts(stored: StoredUnit) -> Iterator[tuple[str, Layout]]:
    """Of the tables that SQL can name, where a claim gives all their columns in order."""
    if not (tables := [each for each in stored.unit.nodes if each.layout or each.addresses]):
        return
    placed: defaultdict[str, list[tuple[int, str]]] = defaultdict(list)
    for claim in stored.unit.nodes:
        if "position" in claim.props and "dataset" in claim.props and not claim.placeholder:
            name = claim.name or ids.default_name(claim.id)
            placed[claim.props["dataset"]].append((claim.props["position"], name))
    for claim in tables:
        if claim.layout:
            yield claim.id, Layout(stored.precedence, claim.layout, has_stars=True)
        elif placed[claim.id] and _lists_every_column(claim, stored.precedence):
            names = tuple(name for _, name in sorted(placed[claim.id]))
            yield claim.id, Layout(stored.precedence, names)


def _count_declarations(stored: StoredUnit, sign: int, changes: defaultdict[str, Meaning]) -> None:
    for table_id, layout in _layouts(stored):
        changes[table_id].layouts[layout] += sign
    for claim in _placeholders_with_addresses(stored):
        _count_addresses(claim, Precedence.PLACEHOLDER, sign, changes)
        own = Provider(claim.id, Precedence.PLACEHOLDER, addresses=claim.addresses)
        changes[claim.id].providers[own] += sign
    for claim in stored.unit.nodes:
        if claim.placeholder:
            continue
        if claim.addresses:
            _count_addresses(claim, stored.precedence, sign, changes)
        if table := claim.props.get("dataset"):
            changes[table].columns[claim.id] += sign
        if keys := consumers.keys_of(claim, stored.precedence):
            _count_consumer(claim, Provider(claim.id, stored.precedence, keys), sign, changes)
            continue
        own_name = [claim.id] if claim.id.startswith(_DATASET) else []
        if own_name and _lists_every_column(claim, stored.precedence):
            changes[claim.id].complete += sign
        for name in {*own_name, *claim.aliases}:
            at = claim.addresses if name == claim.id else ()
            provider = Provider(claim.id, stored.precedence, claim.same_as, addresses=at)
            changes[name].providers[provider] += sign
    for rename in stored.unit.renames:
        _count_rename(rename, stored.precedence, sign, changes)


def _count_rename(
    rename: Rename, precedence: Precedence, sign: int, changes: defaultdict[str, Meaning]
) -> None:
    if (table := ids.dataset_of(rename.old)) != rename.old:
        names = ids.column_part(rename.old), ids.column_part(rename.new)
        held = (HELD,) if precedence is Precedence.CORRECTION else ()
        changes[table].renamed_columns[*names, *held] += sign
        return
    at = rename.evidence.at or ""
    for name in {rename.old, *rename.aliases}:
        changes[name].providers[Provider(rename.new, precedence, (), True, at=at)] += sign
    if address := Address.from_id(rename.old):  # for those who spell it in another way
        for key in index_keys(address):
            changes[key].providers[Provider(rename.old, precedence, (), True, (address,), at)] += (
                sign
            )
