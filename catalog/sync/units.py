"""Turns a source's units into what the store keeps, building only those that changed."""

from collections.abc import Callable, Generator, Mapping
from contextlib import closing
from hashlib import blake2b

from msgspec import ValidationError, json
from msgspec.structs import force_setattr, replace

from catalog.model import ids
from catalog.model.claims import Claims, ColumnRef, DeferredUnit, NodeClaim, Ref, Unit
from catalog.model.errors import BadInput, LimitExceeded
from catalog.model.kinds import EdgeKind, NodeKind, Precedence

MAX_ID_BYTES = 2_000  # Neo4j indexes about 8 kB, and a record's key may hold several ids.
WORTH_FORKING = 500  # deferred units

Progress = Callable[[int, int], None]


def digest(content: bytes) -> str:
    return blake2b(content, digest_size=12).hexdigest()


class Units:
    """The units of one sync.

    `spellings` maps the id of a User or Group to the id that it is another spelling of. `salt`
    names the code that builds deferred units, so that an upgrade builds them again. Units that
    read the store as they are built must not be built in `parallel`, which forks.
    """

    def __init__(
        self,
        claims: Claims,
        spellings: Mapping[str, str] | None = None,
        salt: str = "",
        *,
        parallel: bool = True,
    ) -> None:
        self._parallel = parallel
        self._units = claims.units
        self._precedence = claims.precedence
        self._spellings = spellings or {}
        self._host = claims.host
        self._built: dict[str, Unit] = {}
        context = json.encode([salt, claims.precedence, sorted(self._spellings.items())])
        context += (claims.host or "").encode()
        self.fingerprints = {
            name: digest(context + _content(unit)) for name, unit in claims.units.items()
        }

    def changed_since(
        self, manifest: Mapping[str, str], progress: Progress | None = None
    ) -> dict[str, Unit]:
        names = [name for name, new in self.fingerprints.items() if manifest.get(name) != new]
        unbuilt = [name for name in names if name not in self._built]
        with closing(self._ahead(unbuilt)) as ahead:
            for done, name in enumerate(unbuilt, 1):
                deferred = isinstance(self._units[name], DeferredUnit)
                self._built[name] = self._build(name, next(ahead, None) if deferred else None)
                if progress:
                    progress(done, len(unbuilt))
        return {name: self._built[name] for name in names}

    def _ahead(self, names: list[str]) -> Generator[bytes | None, None, None]:
        deferred = [unit for name in names if isinstance(unit := self._units[name], DeferredUnit)]
        if self._parallel and len(deferred) >= WORTH_FORKING:
            from catalog.sync.parallel_parse import built_ahead

            yield from built_ahead(deferred)

    def _build(self, name: str, encoded: bytes | None) -> Unit:
        unit = self._units[name]
        try:
            encoded = encoded or json.encode(
                unit.build() if isinstance(unit, DeferredUnit) else unit
            )
            # The next sync takes these claims back as it reads them from the store.
            as_stored = json.decode(encoded, type=Unit)
        except (ValidationError, UnicodeError) as error:
            raise BadInput(f"its claims cannot be stored: {error}", file=name) from error
        _check_ids(name, as_stored)
        _check_corrections(name, as_stored, self._precedence)
        _share_refs(as_stored)
        if self._host:
            _put_on(self._host, as_stored)
        return _respelled(as_stored, self._spellings) if self._spellings else as_stored


def _content(unit: Unit | DeferredUnit) -> bytes:
    return unit.fingerprint.encode() if isinstance(unit, DeferredUnit) else json.encode(unit)


def _check_ids(name: str, unit: Unit) -> None:
    used = {each for claim in unit.nodes for each in (claim.id, *claim.aliases, *claim.same_as)}
    used.update(name for each in unit.renames for name in (each.old, each.new, *each.aliases))
    for table in unit.tables():
        used.update([table] if isinstance(table, str) else (*table.tries, table.otherwise.id))
    for node_id in used:
        if not ids.is_id(node_id) or not (node_id.isprintable() or min(node_id) >= " "):
            raise BadInput(f"{node_id[:200]!r} is not a node's id", file=name)
        if len(node_id.encode()) > MAX_ID_BYTES:
            raise LimitExceeded(
                f"{name}: the id {node_id[:80]}… is over the limit of {MAX_ID_BYTES} bytes"
            )


def _check_corrections(name: str, unit: Unit, precedence: Precedence) -> None:
    kinds = {edge.kind for edge in unit.edges}
    marked = [it for edge in unit.edges if (it := edge.evidence).kind or it.denies or it.by]
    if EdgeKind.DENIED in kinds or any(each.kind for each in marked):
        raise BadInput("to deny an edge, claim it with `Evidence(denies=True)`", file=name)
    corrects = unit.overrides or unit.rule or any(each.denies for each in marked)
    if corrects and precedence is not Precedence.CORRECTION:
        raise BadInput("only a correction may deny an edge or override a value", file=name)
    signed = (each.by for each in (*marked, *(rename.evidence for rename in unit.renames)))
    if precedence is not Precedence.CORRECTION and (unit.correction or any(signed)):
        raise BadInput("only a correction may say that a steward made it", file=name)
    if unit.correction:
        from catalog.sources.corrections.action import checked_author, checked_reason

        checked_author(unit.correction.by), checked_reason(unit.correction.reason)
    if unit.rule and not {each.id for each in unit.nodes}.issuperset(unit.rule.owners):
        raise BadInput("a rule's owners must be nodes of its unit", file=name)
    for old, new in ((each.old, each.new) for each in unit.renames):
        tables = ids.kind_of(old) is ids.kind_of(new) is NodeKind.DATASET
        columns = old != ids.dataset_of(old) == ids.dataset_of(new) != new
        if old == new or not (tables or columns):
            cause = "a rename is from a table to another, or from a column to another of its table"
            raise BadInput(f"{old} cannot be renamed to {new}: {cause}", file=name)


def _share_refs(unit: Unit) -> None:
    """Decoding gives each column its own copy of its table's Ref, and a first sync holds all."""
    known: dict[str, Ref] = {}
    for edge in unit.edges:
        for end in (edge.start, edge.end):
            if isinstance(end, ColumnRef) and isinstance(end.table, Ref):
                first = known.setdefault(end.table.text, end.table)
                if first == end.table:
                    force_setattr(end, "table", first)


def _put_on(host: str, unit: Unit) -> None:
    refs = [each for each in unit.tables() if isinstance(each, Ref)]
    located: list[NodeClaim | Ref] = [*unit.nodes, *refs, *(each.otherwise for each in refs)]
    for each in located:
        force_setattr(each, "addresses", tuple(at.on(host) for at in each.addresses))
    for ref in refs:
        force_setattr(ref, "search_path", tuple(at.on(host) for at in ref.search_path))


def _respelled(unit: Unit, spellings: Mapping[str, str]) -> Unit:
    nodes = [
        NodeClaim(spellings[claim.id], None, claim.props, (claim.id,))
        if claim.id in spellings
        else claim
        for claim in unit.nodes
    ]
    edges = [
        replace(
            edge,
            start=spellings.get(edge.start, edge.start)
            if isinstance(edge.start, str)
            else edge.start,
            end=spellings.get(edge.end, edge.end) if isinstance(edge.end, str) else edge.end,
        )
        for edge in unit.edges
    ]
    rule = unit.rule and replace(
        unit.rule, owners=tuple(spellings.get(each, each) for each in unit.rule.owners)
    )
    return replace(unit, nodes=nodes, edges=edges, rule=rule)
