"""One contract before and after, and where in the files a difference between them is written."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from catalog.model import ids
from catalog.olc.loaded import LoadedContract
from catalog.olc.yaml_file import Document, FieldPath
from catalog.review.diff.changes import Change, ChangeCode

Setting = tuple[str, ...]


@dataclass(frozen=True)
class Pair:
    old: LoadedContract
    new: LoadedContract

    def of_table(
        self, code: ChangeCode, what: str, path: FieldPath, doubt: str | None = None
    ) -> Change:
        return self.written_in(self.new.document, code, what, path, doubt)

    def of_column(self, code: ChangeCode, name: str, what: str, path: FieldPath) -> Change:
        table, message = self.old.dataset_id, f"{self.new.table}.{name}: {what}"
        place = self.new.file, self.new.line_of(path)
        return Change(code, ids.column(table, name), message, *place, table)

    def of_setting(self, code: ChangeCode, what: str, *paths: Setting) -> Change:
        """A setting may be inherited, so it is placed in the nearest file where it differs."""
        olds = _levels(self.old)
        for level, document in _levels(self.new).items():
            for path in (spelt for each in paths for spelt in self._spellings(each)):
                was = olds[level].value_at(path) if level in olds else None
                if document.value_at(path) != was:
                    inherited = "" if level == "contract" else f" (inherited from its {level})"
                    return self.written_in(document, code, what + inherited, path)
        return self.of_table(code, what, paths[0])

    def written_in(
        self,
        document: Document,
        code: ChangeCode,
        what: str,
        path: FieldPath,
        doubt: str | None = None,
    ) -> Change:
        place = document.file.name, document.line_of(path)
        return Change(code, self.old.dataset_id, f"{self.new.table}: {what}", *place, doubt=doubt)

    def _spellings(self, path: Setting) -> Iterator[Setting]:
        """A registry may give a setting for one layer, or for all."""
        depth = 2 if path[0] == "slo" else 1
        for layer in filter(None, (self.new.layer, "_all")):
            yield (*path[:depth], layer, *path[depth:])
        yield path


def differences(old: Any, new: Any, path: Setting = ()) -> Iterator[tuple[Setting, Any, Any]]:
    """Each innermost setting that differs, with both values. A list is one value."""
    if old == new:
        return
    if all(isinstance(each, Mapping | None) for each in (old, new)):
        old, new = old or {}, new or {}
        for key in {**old, **new}:
            yield from differences(old.get(key), new.get(key), (*path, key))
    else:
        yield path, old, new


def _levels(loaded: LoadedContract) -> dict[str, Document]:
    holders = {"contract": loaded, "system": loaded.home.system, "domain": loaded.home.domain}
    return {level: holder.document for level, holder in holders.items() if holder}
