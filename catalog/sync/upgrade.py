"""Brings a stored catalog up to this release: first its format, and then its graph.

Each step is one transaction, and looks at the versions once it is the only writer. So a killed
upgrade goes on from its last complete step, and of two that start together one does the work.
"""

import zlib
from collections.abc import Callable, Iterator
from functools import partial

from msgspec.structs import replace

from catalog.model.errors import Unavailable
from catalog.model.kinds import Direction
from catalog.store import contents, encoding
from catalog.store.encoding import Decoder
from catalog.store.protocol import FORMAT, LINKER, Reader, State, Write
from catalog.store.upkeep import CURRENT_VERSIONS, Rewrite, Upkeep, Versions
from catalog.sync.format_1 import EDGE_PASSES, Format1Decoder
from catalog.sync.rebuild import plan_relinking

Progress = Callable[[str, int, int], None]
"""Called with what is being worked on, how much of it is done, and how much there is."""

OpenReader = Callable[[Decoder], Reader]


def upgrade(store: Upkeep, progress: Progress) -> None:
    try:
        store.rewrite(partial(_migrate, progress))
        store.rewrite(partial(_relink, progress))
    except (ValueError, LookupError, zlib.error) as error:
        raise Unavailable(
            f"The catalog cannot be upgraded, as something in it is damaged ({error!r}). "
            "Run `lineage restore --force` with the last backup."
        ) from error


def _migrate(progress: Progress, found: Versions, open_reader: OpenReader) -> Rewrite | None:
    if found.format == FORMAT:
        return None
    decoder = Format1Decoder()
    reader = open_reader(decoder)
    versions = Versions(FORMAT, found.linker)
    return Rewrite(_in_this_format(reader, decoder, progress), versions, _next(reader.state))


def _in_this_format(reader: Reader, decoder: Format1Decoder, progress: Progress) -> Iterator[Write]:
    """Nodes change in place, so that what users have attached to them in Neo4j stays."""
    batches = list(contents.id_batches(reader))
    total = sum(map(len, batches))
    for what, kinds in (("nodes", None), *(("edges", each) for each in EDGE_PASSES)):
        done = 0
        for batch in batches:
            progress(what, done, total)
            if kinds:
                yield Write(changed_edges=reader.edges(batch, kinds, Direction.DOWNSTREAM))
            else:
                yield Write(changed_nodes=list(reader.nodes(batch).values()))
            done += len(batch)
        progress(what, done, total)
    for records in decoder.records(contents.record_batches(reader)):
        yield Write(records=records)


def _relink(progress: Progress, found: Versions, open_reader: OpenReader) -> Rewrite | None:
    if found.linker == LINKER:
        return None
    reader = open_reader(encoding.CURRENT)
    write, rest = plan_relinking(reader, partial(progress, "claims"))
    return Rewrite([write, rest], CURRENT_VERSIONS, _next(reader.state, write.revision))


def _next(state: State, revision: int | None = None) -> State:
    return replace(state, revision=revision or state.revision, commit=state.commit + 1)
