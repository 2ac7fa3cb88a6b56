"""A dbt project, as its manifest.json describes it."""

from dataclasses import dataclass
from pathlib import Path

from catalog.model.claims import Claims
from catalog.model.kinds import Precedence, SourceKind
from catalog.sources.interface import Context, SourceType, option


@dataclass(frozen=True)
class Settings:
    dbt: Path = option("A dbt manifest.json, or its project.", metavar="MANIFEST")


def read(settings: Settings, context: Context) -> Claims:
    from catalog.sources.dbt.reader import read_dbt
    from catalog.sources.dbt.renames import with_renames

    return with_renames(read_dbt(settings.dbt, context.namespaces, context.host), context.state)


SOURCE = SourceType(SourceKind.DBT, Precedence.TRANSFORMATION, Settings, read)
