"""`check` and `diff`: a folder of contracts, judged against the catalog without changing it."""

from collections import Counter
from collections.abc import Callable, Collection, Mapping
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TypeVar

from msgspec.structs import replace

from catalog.model.errors import BadInput, UnknownValue
from catalog.model.findings import CheckCode, FindingCode, code_of, reading_order
from catalog.olc.registry import DEFAULT_ENVIRONMENT
from catalog.review.checks.baseline import Entry, read_baseline, write_baseline
from catalog.review.checks.folder import check_draft, explains, strict_violations
from catalog.review.checks.report import CheckReport, Coverage, sifted
from catalog.review.diff.blast_radius import DiffReport
from catalog.review.diff.changes import ChangeCode
from catalog.review.diff.contracts import contract_changes, differing, registry_changes
from catalog.review.diff.drafts import diff_drafts
from catalog.review.match_source import Folder
from catalog.review.preview import Draft, Preview, folder_of, read_draft, shown
from catalog.review.versions import find_versions
from catalog.service.session import Session
from catalog.store.collections import FINDINGS, SOURCES
from catalog.store.protocol import Reader
from catalog.store.sqlite import SqliteStore

T = TypeVar("T")
StrPath = str | PathLike[str]


class Governance:
    """Both questions take `name`, `environment` and `variables` as a sync does.

    With `alone`, or where nothing has been synced, the folder is judged by itself.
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
    ) -> CheckReport:
        """The findings that concern a folder, or with `everything` the whole catalog's too."""
        ignored, file = self._ignored(ignore, alone), self._baseline_file(baseline)
        if update_baseline and file is None:
            raise BadInput("say which file to write: --baseline FILE, or check.baseline")
        accepted = read_baseline(file) if file and not update_baseline else Counter[Entry]()
        path = self._usual_folder(name) if mesh is None else Path(mesh)
        draft = self._reader(environment, variables, alone)(path)
        violations = strict_violations(draft) if strict else []
        try:
            folder = folder_of(path.resolve(), [draft])
        except BadInput as error:
            if update_baseline or not explains(violations, error):
                raise
            # Neither ignoring nor a baseline may pass a folder that was not checked.
            note = f"Only the format was checked, since a contract cannot be read: {error}"
            return sifted(violations, (), Counter(), 0, Coverage(None, [], [note]))

        own_name = name or self._configured_name(folder)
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
    ) -> DiffReport:
        """What changed, and what that breaks. A side is a folder, a git ref, or `REF:FOLDER`."""
        read, drafts = self._reader(environment, variables, alone), []
        with TemporaryDirectory(prefix="lineage-diff-") as scratch:
            versions = find_versions(
                str(old), str(new), Path(scratch), path, lambda: self._usual_folder(name)
            )
            for version in versions:
                with version.errors_named():
                    drafts.append(read(version.copy))
                    drafts[-1].contracts()  # so that a fault is raised here
        before, after = drafts
        folder = folder_of(versions[1].location, [after, before])
        own_name = name or self._configured_name(folder)
        edited = differing(before.files, after.files), differing(after.files, before.files)
        changes = list(contract_changes(*edited))
        if before.layout and after.layout:
            compared = next((each.home.environment for each in after.files), DEFAULT_ENVIRONMENT)
            changes += registry_changes(before.layout, after.layout, compared)
        ignored = self._ignored(ignore, alone)
        report = self._ask(
            alone,
            lambda it: diff_drafts(
                Preview(it, folder, own_name), before, after, edited, changes, ignored
            ),
        )
        notes = [*report.coverage.notes, *(note for each in versions for note in each.notes)]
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

    def _ask(self, alone: bool, question: Callable[[Reader], T]) -> T:
        if not alone:
            return self._catalog.store.read(question)
        with TemporaryDirectory() as nowhere:
            return SqliteStore(Path(nowhere, "catalog.sqlite")).read(question)

    def _configured_meshes(self) -> dict[str, Path]:
        return {
            name: entry.settings["mesh"].resolve()
            for name, entry in self._config.entries.items()
            if "mesh" in entry.settings
        }

    def _configured_name(self, folder: Folder) -> str | None:
        meshes = self._configured_meshes()
        return next((name for name, path in meshes.items() if path == folder.location), None)

    def _usual_folder(self, name: str | None) -> Path:
        meshes = self._configured_meshes()
        chosen = [meshes[name]] if name is not None and name in meshes else list(meshes.values())
        if len(chosen) > 1:
            raise BadInput(f"lineage.yaml has several meshes; pass --name {' or '.join(meshes)}")
        return Path(shown(chosen[0])) if chosen else Path()

    def _baseline_file(self, given: StrPath | None) -> Path | None:
        if given is not None:
            return Path(given)
        configured = self._config.check.baseline
        return Path(shown(self._config.folder / configured)) if configured else None
