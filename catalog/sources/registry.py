"""Every kind of source that `lineage sync` can be given: ours, and other packages'."""

import os
import sys
from collections.abc import Callable, Iterator
from functools import cache, partial
from hashlib import blake2b
from importlib import import_module
from importlib.metadata import EntryPoint, entry_points, version
from io import FileIO
from typing import Any

from catalog.model.errors import Unavailable
from catalog.sources.interface import Option, SourceType

ENTRY_POINTS = "lineage.sources"

# The folders of this package that export a `SOURCE`, in the order in which they are synced.
_BUILT_IN = (
    "mesh",
    "app",
    "dbt",
    "database",
    "scripts",
    "openlineage",
    "query_history",
    "power_bi",
    "corrections",
    "superset",
    "tableau",
    "looker",
)
# The options of `sync` itself, and of every entry in lineage.yaml.
_RESERVED = {
    *("name", "env", "environment", "set", "variables", "force", "dry_run", "progress"),
    *("json", "as_json", "home", "help", "overdue_after", "host"),
}


@cache
def source_types() -> dict[str, SourceType[Any]]:
    """Each kind, by the setting that selects it. Importing one does not import its reader."""
    found = [import_module(f"catalog.sources.{name}").SOURCE for name in _BUILT_IN]
    for entry in sorted(entry_points(group=ENTRY_POINTS), key=lambda entry: entry.name):
        found.append(_loaded(entry, found))
    return {each.key: each for each in found}


def options() -> dict[str, Option]:
    """The settings of all kinds. Kinds share one that has the same name, such as a dialect."""
    first: dict[str, Option] = {}
    for kind in source_types().values():
        for option in kind.options:
            first.setdefault(option.name, option)
    return first


def _loaded(entry: EntryPoint, others: list[SourceType[Any]]) -> SourceType[Any]:
    def refusal(cause: str) -> Unavailable:
        return Unavailable(f"The source plugin '{entry.name}' ({entry.value}) {cause}.")

    try:
        kind = entry.load()
    except (ImportError, AttributeError) as error:
        raise refusal(f"cannot be loaded: {error}") from error
    if not isinstance(kind, SourceType):
        raise refusal("is not a SourceType")
    if kind.name in {"ledger", *(other.name for other in others)}:
        raise refusal(f"has the name of another kind, '{kind.name}'")
    theirs = {option.name: option.type for other in others for option in other.options}
    taken = _RESERVED | {other.key for other in others}
    for option in kind.options:
        shared = option.name != kind.key and theirs.get(option.name) == option.type
        if option.name in taken or (option.name in theirs and not shared):
            raise refusal(f"has a setting whose name is taken, '{option.name}'")
    return kind


def reader_version(function: Callable[..., object]) -> str:
    """Changes with the code of this package, of the SQL parser, or of the function's package."""
    while isinstance(function, partial):
        function = function.func
    return _code_digest(function.__module__.partition(".")[0])


@cache
def _code_digest(package: str) -> str:
    digest = blake2b(version("sqlglot").encode(), digest_size=12)
    for name in sorted({"catalog", package}):
        module = sys.modules.get(name)
        files = sorted(file for each in getattr(module, "__path__", ()) for file in _code_in(each))
        for file in files or filter(os.path.isfile, [getattr(module, "__file__", None) or ""]):
            with FileIO(file) as code:
                digest.update(code.read())
    return digest.hexdigest()


def _code_in(root: str) -> Iterator[str]:
    """Every sync and load lists these files, and `Path.rglob` takes several times as long."""
    for folder, folders, names in os.walk(root):
        folders[:] = (each for each in folders if each != "__pycache__")
        yield from (folder + os.sep + name for name in names if name.endswith(".py"))
