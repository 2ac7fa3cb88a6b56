"""Finds the tables and files that a contract reads."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from catalog.model.claims import Ref
from catalog.model.errors import BadInput
from catalog.olc import neighbours, references
from catalog.olc.contract import Link
from catalog.olc.mesh import LoadedContract, Mesh
from ingest_jobs.contracts import landing
from ingest_jobs.contracts.options import RunOptions
from ingest_jobs.contracts.places import at
from ingest_jobs.contracts.plan import Plan, table_of
from ingest_jobs.sql import Table


@dataclass(frozen=True)
class Source:
    """The contract's source or one of its links: a table, or else some files."""

    field: str
    link: Link | None = None
    table: Table | None = None
    place: Path | None = None
    files: Sequence[Path] = ()
    passed_over: Sequence[Path] = ()
    format: str | None = None

    @property
    def name(self) -> str:
        return str(self.table or self.place)

    def twins(self, sources: Iterable["Source"]) -> frozenset[str]:
        """The lower-cased names of the links that read this same table."""
        same = (e for e in sources if self.table and e.table and e.table.id == self.table.id)
        return frozenset(each.link.name.lower() for each in same if each.link)


def find_sources(plan: Plan, mesh: Mesh, options: RunOptions) -> list[Source]:
    """The source first, and then the links."""
    loaded, source = plan.loaded, plan.contract.source
    declared = {each.link and each.name: each for each in neighbours.inputs(loaded)}
    found = []
    with at(loaded, "source"):
        if options.input:
            files, others = landing.files_at(options.input, None, None)
            format_ = source.format if source else None
            found.append(Source("source", None, None, options.input, files, others, format_))
        elif source and source.path:
            found.append(_source("source", declared[None], source.path, plan, mesh, options))
        else:
            raise BadInput("the contract names no source. Give it a file with --input")
    for number, link in enumerate(plan.contract.links):
        with at(loaded, place := f"links[{number}]"):
            if not (path := link.table or link.path):
                raise BadInput("give a `path` or a `table`")
            found.append(_source(place, declared[link.name], path, plan, mesh, options))
    return found


def _source(
    field: str, declared: neighbours.Input, path: str, plan: Plan, mesh: Mesh, options: RunOptions
) -> Source:
    link, source = declared.link, plan.contract.source
    if isinstance(declared.node, Ref) and (table := _table(declared.node, path, plan.loaded, mesh)):
        return Source(field, link, table)
    if link:
        format_, pattern = link.type if "type" in link.model_fields_set else None, None
    else:
        assert source is not None
        format_ = source.format or source.type
        pattern = source.pattern or (source.partition.file_pattern if source.partition else None)
    place = landing.locate(path, plan.loaded, mesh.root, options.landing_root)
    may_be_missing = not link and source is not None and source.empty_behavior == "skip"
    if may_be_missing and not landing.exists(place):
        return Source(field, place=place)
    files, others = landing.files_at(place, format_, pattern)
    if link and not files:
        raise BadInput(f"there is no file at {place}")
    return Source(field, link, None, place, files, others, format_)


def _table(ref: Ref, path: str, loaded: LoadedContract, mesh: Mesh) -> Table | None:
    """A table of the mesh, or else of the warehouse. None for a path where no table is stored."""
    tables = list(dict.fromkeys(map(table_of, mesh.resolve(ref))))
    if len(tables) > 1:
        raise BadInput(f"{ref.text} may mean {' or '.join(map(str, tables))}")
    if tables or references.is_location(path):
        return tables[0] if tables else None
    *qualifiers, name = references.table_parts(path)
    own = not qualifiers or loaded.scope.plain_layer(qualifiers[-1]) in references.LAYERS
    return Table(table_of(loaded).schema if own else qualifiers[-1], name)
