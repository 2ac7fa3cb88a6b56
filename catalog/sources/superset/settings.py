"""The flags of `sync --superset`."""

from dataclasses import dataclass
from pathlib import Path

from catalog.sources.interface import option

KIND = "superset"


@dataclass(frozen=True)
class Settings:
    superset: str = option(
        "Superset's URL, an export, or a folder of exports.", metavar="PATH_OR_URL", url=True
    )
    drop_unseen: bool = option("Take what the login no longer sees as dropped.", default=False)

    @property
    def export(self) -> Path | None:
        return None if "://" in str(self.superset) else Path(self.superset).expanduser()

    @property
    def location(self) -> str:
        """Without a login or a query."""
        if self.export:
            return str(self.export.resolve())
        scheme, _, rest = self.superset.strip().partition("://")
        return f"{scheme}://{rest.rpartition('@')[2].partition('?')[0].rstrip('/')}"
