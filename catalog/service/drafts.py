"""Reads a version of any source but a mesh, for `check` and `diff`."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from catalog.model.claims import Claims
from catalog.model.errors import BadInput, UnknownValue
from catalog.model.kinds import SourceKind
from catalog.olc.layout import survey
from catalog.review.preview import Draft
from catalog.service.syncer import Source
from catalog.sources.discovery import Repository
from catalog.sources.interface import Context, SourceType
from catalog.sources.registry import source_types

_SETTING = re.compile(r"^[^#\n]*:", re.MULTILINE)
_DBT_FILES = ("dbt_project.yml", "manifest.json", "manifest.json.gz", "target/manifest.json")
_BI_FILES = {
    "power_bi": (".pbip", ".bim"),
    "tableau": (".twb", ".twbx", ".tds", ".tdsx"),
    "lookml": (".lkml",),
    "superset": (".zip",),
}


def kind_of(
    paths: Sequence[Path], named: str | None, dialect: str | None
) -> SourceType[Any] | None:
    """The kind of source at these paths. None means a mesh: any folder that has a contract."""
    kinds = {key: it for key, it in source_types().items() if it.options[0].is_path}
    found = {named or _guess(each, dialect) for each in paths}
    if len(detected := sorted(filter(None, found))) > 1:
        raise BadInput(
            f"OLD and NEW are of two kinds, {' and '.join(detected)}; --kind can settle it"
        )
    key = next(iter(detected), "mesh").replace("-", "_")
    if key not in kinds:
        raise UnknownValue("kind", key, kinds)
    if dialect and all(each.name != "dialect" for each in kinds[key].options):
        raise BadInput(f"--dialect does not go with the kind '{key}'")
    return None if key == "mesh" else kinds[key]


def _guess(path: Path, dialect: str | None) -> str | None:
    if path.name.endswith((".json", ".json.gz")) and path.is_file():
        return "dbt"
    is_dbt = path.is_dir() and any((path / each).exists() for each in _DBT_FILES)
    tools = [] if is_dbt else _bi_tools(path)
    if dialect and not is_dbt and tools != ["lookml"]:
        return "sql"
    is_sql = path.suffix.lower() == ".sql" or any(path.rglob("*.[sS][qQ][lL]"))
    if tools and (_is_all_exports(path) or not _has_contracts(path, True)):
        if len(found := [*tools, *["sql"] * is_sql]) > 1:
            raise BadInput(f"it holds {' and '.join(found)}; --kind can settle it", file=path)
        return tools[0]
    if not (is_dbt or is_sql):
        return None
    return "mesh" if _has_contracts(path, is_dbt) else "dbt" if is_dbt else "sql"


def _bi_tools(path: Path) -> list[str]:
    """Those whose files `lineage init` would find there."""
    if not path.is_dir():
        return [key for key, endings in _BI_FILES.items() if path.name.lower().endswith(endings)]
    repository = Repository(path)
    searches = ((key, source_types()[key].discover) for key in _BI_FILES)
    return [key for key, discover in searches if discover and any(discover(repository))]


def _is_all_exports(path: Path) -> bool:
    """Superset's files are YAML too, and would pass for contracts."""
    from catalog.sources.superset.export import YAML, roots

    names = [each.relative_to(path).as_posix() for each in Repository(path).files(*YAML)]
    tops = [Path(each) for each in roots(names)]
    return bool(tops) and all(any(map(Path(each).is_relative_to, tops)) for each in names)


def _has_contracts(path: Path, is_dbt: bool) -> bool:
    try:
        layout = survey(path, None, None, hide_secrets=True) if path.is_dir() else None
    except BadInput as error:
        return Path(error.file or "").suffix in (".yaml", ".yml")  # Let the mesh's reader tell.
    if layout is None:
        return False
    # A blank file may be a damaged contract, but is usual among dbt's.
    written = (_SETTING.search(each.file.text) for each in layout.contracts)
    return bool(layout.systems or layout.domains) or not is_dbt or any(written)


@dataclass(frozen=True)
class DraftReader:
    kind: SourceType[Any]
    settings: Mapping[str, Any]  # but for the path
    context: Context
    spellings: Mapping[str, str]

    def read(self, path: Path | None, earlier: Path | None = None, state: Any = None) -> Draft:
        """With the `earlier` version and its `state`, a reader can tell what has been renamed."""
        if path is None:
            return Draft(
                Claims(self.kind.name, {}, precedence=self.kind.precedence), self.spellings
            )
        if self.kind.name == SourceKind.DBT and earlier:
            return self._dbt_as_successor(path, earlier, state)
        settings = self.kind.settings(**{**self.settings, self.kind.key: path})
        claims = Source.of(self.kind, settings, self.context, None).read(state)
        if not isinstance(claims, Claims):
            raise BadInput(f"events of the kind '{self.kind.key}' have no versions to judge")
        return Draft(claims, self.spellings)

    def root(self, location: Path) -> Path:
        """The folder to which its file names are relative."""
        if self.kind.name != SourceKind.DBT:
            return location.parent if location.is_file() else location
        near = (location, *location.parents[:2])
        return next((each for each in near if (each / _DBT_FILES[0]).is_file()), Path.cwd())

    def _dbt_as_successor(self, path: Path, earlier: Path, state: Any) -> Draft:
        from catalog.sources.dbt.environments import move_into
        from catalog.sources.dbt.reader import read_target
        from catalog.sources.dbt.target import load_target

        old = load_target(earlier)
        target, moved = move_into(load_target(path), old)
        notes = []
        if moved:
            notes.append(
                f"NEW was built into other schemas. {moved:,} of its tables were taken for OLD's, "
                "since their own settings are the same."
            )
        if not (old.is_compiled and target.is_compiled):
            notes.append("Not all SQL was compiled, so a change to a macro may have been missed.")
        claims = read_target(target, replace(self.context, state=state))
        return Draft(claims, self.spellings, notes=tuple(notes))
