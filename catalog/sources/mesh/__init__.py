"""Contracts: a mesh, a folder of them, or one."""

from dataclasses import dataclass
from pathlib import Path

from catalog.model.claims import Claims
from catalog.model.kinds import Precedence, SourceKind
from catalog.sources.discovery import discover_in
from catalog.sources.interface import Context, SourceType, option


@dataclass(frozen=True)
class Settings:
    mesh: Path = option("A mesh, a folder of contracts, or one contract.")


def read(settings: Settings, context: Context) -> Claims:
    from catalog.sources.mesh.reader import read_mesh

    return read_mesh(settings.mesh, environment=context.environment, variables=context.variables)


SOURCE = SourceType(
    SourceKind.MESH, Precedence.CONTRACT, Settings, read, discover=discover_in(__name__)
)
