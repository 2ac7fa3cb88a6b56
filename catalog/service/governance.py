"""`check` and `diff`: a version of a source, judged against the catalog without changing it."""

import dataclasses
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import partial
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TypeVar

from msgspec.structs import replace

from catalog.model.errors import BadInput, UnknownValue
from catalog.model.findings import CheckCode, FindingCode, code_of, reading_order
from catalog.review.checks.baseline import Entry, read_baseline, write_baseline
from catalog.review.checks.folder import check_draft, explains, strict_violations
from catalog.review.checks.report import CheckReport, Coverage, sifted
from catalog.review.diff.blast_radius import DiffReport
from catalog.review.diff.changes import ChangeCode
from catalog.review.diff.claims import claim_changes
from catalog.review.diff.drafts import diff_drafts, mesh_comparison
from catalog.review.preview import Draft, Preview, folder_of, read_draft, shown
from catalog.review.versions import find_versions
from catalog.service.drafts import DraftReader, kind_of
from catalog.service.session import Session
from catalog.store.collections import FINDINGS, SOURCES
from catalog.store.protocol import Reader
from catalog.store.sqlite import SqliteStore

T = TypeVar("T")
StrPath = str | PathLike[str]


class Governance:
    """Checks and compares versions of a source against the catalog, and never changes it.

    A folder is a mesh, a dbt target or SQL scripts, by what it holds.
    """

    def __init__(self, catalog: Session) -> None:
        self._catalog = catalog
        self._config = catalog.config

    def check(
        self,
        mesh: StrPath | None = None,
        *,
        strict: bool = False,
        everything: bool = False,
        ignore: Collection[str] = (),
        baseline: StrPath | None = None,
        update_baseline: bool = False,
        name: str | None = None,
        environment: str | None = None,
        variables: Mapping[str, str] | None = None,
        alone: bool = False,
        kind: str | None = None,
        dialect: str | None = None,
    ) -> CheckReport:
        """The findings that concern a folder, as if it had been synced.

        Args:
            mesh: The folder; by default the one that lineage.yaml names.
            strict: Also validate contracts as their format's schema does.
            everything: Also list the findings in the rest of the catalog.
            ignore: Codes to count, and neither list nor fail on.
            baseline: A file of findings that are accepted for now.
            update_baseline: Accept today's findings, in that file.
            name: The source that the folder is a version of, if that cannot be detected.
            environment: The mesh's environment.
            variables: Values for its placeholders.
            alone: Judge the folder without the catalog, as happens anyway before the first sync.
            kind: A setting of `sync` that takes a path, such as `dbt`; by default it is detected.
            dialect: The dialect of a folder of SQL scripts.
        """
        ignored, file = self._ignored(ignore, alone), self._baseline_file(baseline)
        if update_baseline and file is None:
            raise BadInput("say which file to write: --baseline FILE, or check.baseline")
        accepted = read_baseline(file) if file and not update_baseline else Counter[Entry]()
        path = self._usual_folder(name) if mesh is None else Path(mesh)
        location = path.resolve()
        own_name = name or self._configured_name(location)
        other = self._other_reader([path], kind, dialect, own_name, environment, variables)
        draft = other.read(path) if other else self._reader(environment, variables, alone)(path)
        violations = strict_violations(draft) if strict else []
        try:
            folder = folder_of(location, [draft], other.root(location) if other else None)
        except BadInput as error:
            if update_baseline or not explains(violations, error):
                raise
            # Neither ignoring nor a baseline may pass a folder that was not checked.
            note = f"Only the format was checked, since a contract cannot be read: {error}"
            return sifted(violations, (), Counter(), 0, Coverage(None, [], [note]))

        own_name = own_name or self._configured_name(folder.location)
        found = self._ask(alone, lambda it: check_draft(it, folder, own_name, draft, everything))
        findings = sorted([*violations, *found.findings], key=reading_order)
        if file and update_baseline:
            write_baseline(file, (each for each in findings if each.code not in ignored))
            accepted = read_baseline(file)
        return sifted(findings, ignored, accepted, found.elsewhere, found.coverage)

    def diff(
        self,
        old: StrPath,
        new: StrPath,
        *,
        path: StrPath | None = None,
        ignore: Collection[str] = (),
        name: str | None = None,
        environment: str | None = None,
        variables: Mapping[str, str] | None = None,
        alone: bool = False,
        kind: str | None = None,
        dialect: str | None = None,
    ) -> DiffReport:
        """What changed between two versions, and what that breaks.

        The arguments that are not listed here are those of `check`.

        Args:
            old: A folder, a git ref, or `REF:FOLDER`.
            new: The same, for the version that is proposed.
            path: The folder, for a git ref that names none.
        """
        drafts: list[Draft] = []
        with TemporaryDirectory(prefix="lineage-diff-") as scratch:
            versions = find_versions(
                str(old), str(new), Path(scratch), path, lambda: self._usual_folder(name)
            )
            location, copies = versions[1].location, [it.copy for it in versions if it.copy]
            own_name = name or self._configured_name(location)
            other = self._other_reader(copies, kind, dialect, own_name, environment, variables)
            read = other.read if other else self._reader(environment, variables, alone)
            for version in versions:
                with version.errors_named():
                    if other and drafts:
                        read = partial(
                            other.read, earlier=versions[0].copy, state=drafts[0].claims.state
                        )
                    drafts.append(read(version.copy))
                    drafts[-1].contracts()  # so that a fault is raised here
        before, after = drafts
        folder = folder_of(location, [after, before], other.root(location) if other else None)
        own_name = own_name or self._configured_name(folder.location)
        compare = claim_changes if other else mesh_comparison(before, after)
        ignored = self._ignored(ignore, alone)
        report = self._ask(
            alone,
            lambda it: diff_drafts(Preview(it, folder, own_name), before, after, compare, ignored),
        )
        notes = [*report.coverage.notes, *versions[0].notes, *versions[1].notes, *after.notes]
        return replace(report, coverage=replace(report.coverage, notes=notes))

    def _ignored(self, given: Collection[str], alone: bool) -> set[str]:
        """lineage.yaml's list serves both questions, so each takes the other's codes."""
        valid: set[str] = {*FindingCode, *CheckCode, *ChangeCode}
        named = {code_of(each): "" for each in ([given] if isinstance(given, str) else given)}
        named |= {code_of(each): " in lineage.yaml" for each in self._config.check.ignore}
        if not valid.issuperset(named):
            valid |= {each.code for each in self._ask(alone, FINDINGS.scan).values()}
        for code in sorted(named.keys() - valid):
            raise UnknownValue(f"code to ignore{named[code]}", code, valid)
        return set(named)

    def _reader(
        self, environment: str | None, variables: Mapping[str, str] | None, alone: bool
    ) -> Callable[[Path | None], Draft]:
        sources = self._ask(alone, SOURCES.scan).values()
        held = next((each.environment for each in sources if each.environment), None)
        chosen = environment or self._config.environment or held
        if held not in (None, chosen):
            raise BadInput(
                f"the catalog holds the environment '{held}', not '{chosen}'; "
                f"pass --env {held}, or --no-catalog"
            )
        values = {**self._config.set, **(variables or {})}
        return lambda path: read_draft(path, chosen, values, self._config.spellings)

    def _other_reader(
        self,
        paths: Sequence[Path],
        kind: str | None,
        dialect: str | None,
        name: str | None,
        environment: str | None,
        variables: Mapping[str, str] | None,
    ) -> DraftReader | None:
        """None for a mesh. Settings come from the source's entry, or the only one of its kind."""
        entries = self._config.entries
        entry = entries.get(name or "")
        if not (found := kind_of(paths, kind or (entry.kind.key if entry else None), dialect)):
            return None
        if not name and len(alike := [it for it in entries.values() if it.kind is found]) == 1:
            entry = alike[0]
        settings = (entry.settings if entry else {}) | ({"dialect": dialect} if dialect else {})
        context = self._config.context(environment, variables)
        context = dataclasses.replace(context, host=entry.host if entry else None)
        return DraftReader(found, settings, context, self._config.spellings)

    def _ask(self, alone: bool, question: Callable[[Reader], T]) -> T:
        if not alone:
            return self._catalog.store.read(question)
        with TemporaryDirectory() as nowhere:
            return SqliteStore(Path(nowhere, "catalog.sqlite")).read(question)

    def _configured_paths(self, *kinds: str) -> dict[str, Path]:
        return {
            name: path.resolve()
            for name, entry in self._config.entries.items()
            if isinstance(path := entry.settings.get(entry.kind.key), Path)
            if not kinds or entry.kind.key in kinds
        }

    def _configured_name(self, location: Path) -> str | None:
        paths = self._configured_paths()
        return next((name for name, path in paths.items() if path == location), None)

    def _usual_folder(self, name: str | None) -> Path:
        if named := self._configured_paths().get(name or ""):
            return Path(shown(named))
        paths = self._configured_paths("mesh") or self._configured_paths("dbt", "sql")
        if len(paths) > 1:
            raise BadInput(f"lineage.yaml has several meshes; pass --name {' or '.join(paths)}")
        return next((Path(shown(each)) for each in paths.values()), Path())

    def _baseline_file(self, given: StrPath | None) -> Path | None:
        if given is not None:
            return Path(given)
        configured = self._config.check.baseline
        return Path(shown(self._config.folder / configured)) if configured else None
