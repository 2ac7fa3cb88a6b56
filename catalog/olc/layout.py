"""Finds the files of a mesh, and gives each contract its system and domain."""

import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from catalog.model.errors import BadInput
from catalog.model.findings import Finding, FindingCode, Severity
from catalog.olc.contract import Contract
from catalog.olc.loaded import ContractFile, Home
from catalog.olc.placeholders import Variables
from catalog.olc.registry import DEFAULT_ENVIRONMENT, Domain, System, load_domain, load_system
from catalog.olc.validation import closest, did_you_mean, finding_at
from catalog.olc.yaml_file import TextFile, parse, read_text

SUFFIXES = (".yaml", ".yml")
_DOMAIN_FILES = ("_domain.yaml", "_domain.yml")
_SYSTEM_FILES = ("_system.yaml", "_system.yml")
REGISTRY_FILES = (*_DOMAIN_FILES, *_SYSTEM_FILES)
_OTHER_TOOLS_FILES = re.compile(r"(?:lineage|mkdocs|(?:docker-)?compose(?:\.\w+)?)\.ya?ml")
_OTHER_TOOLS_FOLDERS = ("node_modules", "site-packages", "__pycache__", "__MACOSX")
_OTHER_TOOLS_KEYS = frozenset({"openapi", "swagger", "asyncapi", "apiVersion"})
_CONTRACT_KEYS = frozenset({"info", "model"})
_TOP_LEVEL_KEY = re.compile(r"""(?:^|\r)["']?([\w.-]+)["']?[ \t]*:(?=\s|$)""", re.MULTILINE)
_ODCS_KEY = re.compile(
    r"""(?:^|\r)["']?(kind|apiVersion)["']?[ \t]*:[ \t]*["']?([\w./-]*)""", re.MULTILINE
)
_TOP_LEVEL_ITEM = re.compile(r"^- ", re.MULTILINE)


@dataclass
class Layout:
    """A mesh with its registries parsed, and its contracts only read."""

    location: Path
    root: Path  # the folder to which file names are relative
    environment: str
    domains: list[Domain] = field(default_factory=list)
    systems: list[System] = field(default_factory=list)
    contracts: list[ContractFile] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)  # on files, not on what is in them

    def has_all_of(self, system: System) -> bool:
        """False if only one of the system's contracts, or one of its folders, was asked for."""
        return system.document.file.path.is_relative_to(self.location)


def survey(
    path: str | os.PathLike[str],
    environment: str | None,
    variables: Mapping[str, str] | None,
    *,
    hide_secrets: bool = False,
) -> Layout:
    given = {name: str(value) for name, value in (variables or {}).items()}
    return _Survey(Path(path), environment, Variables(given, hide_secrets=hide_secrets)).run()


class _Survey:
    def __init__(self, path: Path, environment: str | None, given: Variables) -> None:
        location = Path(os.path.realpath(path))
        if not os.path.exists(location):  # noqa: PTH110 (pathlib raises on some paths)
            raise BadInput("no such file or folder", file=path)
        if location.name.lower() in REGISTRY_FILES:
            path, location = path.parent, location.parent
        self._typed = path
        self._is_folder = location.is_dir()
        root = location if self._is_folder else location.parent
        self._layout = Layout(location, root, environment or DEFAULT_ENVIRONMENT)
        self._given = given
        self._homes: dict[Path, Home] = {}
        self._real_folder = cache(os.path.realpath)
        self._entries = cache(self._list)

    def run(self) -> Layout:
        layout = self._layout
        paths = list(self._walk(layout.root, set())) if self._is_folder else [layout.location]
        self._home_of(layout.root)
        for path in paths:
            if path.name.lower() in REGISTRY_FILES:
                self._home_of(path.parent)
        for home in dict.fromkeys(self._homes.values()):
            layout.contracts += self._registered(home)
        registered = {self._identity(each.file.path) for each in layout.contracts}
        for path in paths:
            if path.name.lower() not in REGISTRY_FILES and self._identity(path) not in registered:
                self._add_unregistered(path)
        has_registry = any(path.name.lower() in REGISTRY_FILES for path in paths)
        if not (layout.contracts or has_registry):
            raise BadInput(
                "there is no contract, _system.yaml or _domain.yaml here", file=self._typed
            )
        if odcs := [each for each in layout.contracts if is_odcs(each.file)]:
            from catalog.olc.odcs.contracts import read_odcs

            tables, findings = read_odcs(odcs)
            layout.contracts = [*(e for e in layout.contracts if not is_odcs(e.file)), *tables]
            layout.findings += findings
        layout.contracts.sort(key=lambda each: each.file.name)
        layout.findings += _duplicate_systems(layout.systems)
        return layout

    def _walk(self, folder: Path, seen: set[str]) -> Iterator[Path]:
        """Follows links, and enters each real folder once."""
        if (real := self._real_folder(folder)) in seen:
            return
        seen.add(real)
        for entry in self._entries(folder):
            if entry.name.startswith(".") or entry.name in _OTHER_TOOLS_FOLDERS:
                continue
            if entry.is_symlink() and not os.path.exists(entry):  # noqa: PTH110
                if entry.name.lower().endswith(SUFFIXES) or "." not in entry.name:
                    raise BadInput("this link leads nowhere", file=self._shown(folder / entry.name))
            elif entry.is_dir():
                yield from self._walk(folder / entry.name, seen)
            elif entry.name.lower().endswith(SUFFIXES):
                yield folder / entry.name

    def _list(self, folder: Path) -> list[os.DirEntry[str]]:
        try:
            with os.scandir(folder) as entries:
                return sorted(entries, key=lambda entry: (entry.is_symlink(), entry.name))
        except OSError as error:
            raise BadInput(f"cannot be read: {error.strerror}", file=self._shown(folder)) from error

    def _home_of(self, folder: Path) -> Home:
        """From the nearest registries at or above a folder, looking no higher than a checkout."""
        if folder not in self._homes:
            environment = self._layout.environment
            domain_file = self._registry_file(folder, _DOMAIN_FILES)
            if domain_file or self._is_top(folder):
                domain = self._add_domain(domain_file) if domain_file else None
                home = Home(domain, None, self._given, environment)
            else:
                home = self._home_of(folder.parent)
            if system_file := self._registry_file(folder, _SYSTEM_FILES):
                system = load_system(parse(system_file), home.domain, self._given, environment)
                self._layout.systems.append(system)
                home = Home(home.domain, system, self._given, environment)
            self._homes[folder] = home
        return self._homes[folder]

    def _is_top(self, folder: Path) -> bool:
        """A system that is a checkout of its own still has its domain in the folder above."""
        if folder.parent == folder:
            return True
        is_checkout = os.path.lexists(folder / ".git") and self._layout.root.is_relative_to(folder)
        return is_checkout and not any(os.path.lexists(folder / each) for each in _SYSTEM_FILES)

    def _add_domain(self, file: TextFile) -> Domain:
        self._layout.domains.append(load_domain(parse(file), self._given))
        return self._layout.domains[-1]

    def _registry_file(self, folder: Path, names: tuple[str, ...]) -> TextFile | None:
        if folder.is_relative_to(self._layout.root):
            found = [each.name for each in self._entries(folder) if each.name.lower() in names]
        else:  # a folder above may be one that we can enter but not list
            found = [name for name in names if os.path.lexists(folder / name)]
        if len(found) > 1:
            raise BadInput(f"it has both {' and '.join(found)}; keep one", file=self._shown(folder))
        return self._read(folder / found[0]) if found else None

    def _registered(self, home: Home) -> Iterator[ContractFile]:
        if (system := home.system) is None:
            return
        folder, whole = system.document.file.path.parent, self._layout.has_all_of(system)
        for index, entry in enumerate(system.settings.contracts):
            path = Path(os.path.normpath(folder / entry.path.replace("\\", "/")))
            if not (whole or path.is_relative_to(self._layout.location)):
                continue
            if not os.path.lexists(path):
                raise system.document.error(("contracts", index, "path"), _gone(entry.path, path))
            yield ContractFile(self._read(path), home, entry)

    def _add_unregistered(self, path: Path) -> None:
        file = self._read(path)
        if is_odcs(file) or _may_be_contract(file.text):
            self._layout.contracts.append(ContractFile(file, self._home_of(path.parent)))
        elif not self._is_folder:
            raise BadInput("this is not a contract: it has no 'info' or 'model'", file=file.shown)
        elif not _OTHER_TOOLS_FILES.fullmatch(path.name):
            message = "this YAML file is not a contract, and was passed over"
            self._layout.findings.append(
                Finding(FindingCode.NOT_A_CONTRACT, Severity.INFO, message, file=file.name, line=1)
            )

    def _read(self, path: Path) -> TextFile:
        name, shown = self._relative(path), self._shown(path)
        return TextFile(path, name, shown, read_text(path, shown))

    def _relative(self, path: Path) -> str:
        inside = str(path).removeprefix(f"{self._layout.root}{os.sep}")
        name = os.path.relpath(path, self._layout.root) if inside == str(path) else inside
        return os.fsencode(name).decode(errors="backslashreplace").replace(os.sep, "/")

    def _shown(self, path: Path) -> str:
        typed_root = self._typed if self._is_folder else self._typed.parent
        return os.path.normpath(f"{typed_root}/{self._relative(path)}")

    def _identity(self, path: Path) -> tuple[str, str]:
        folder, name = os.path.split(path)
        return self._real_folder(folder), name


def is_contract(file: TextFile) -> bool:
    """True only for a file that plainly is one, in either format."""
    keys = set(_TOP_LEVEL_KEY.findall(file.text))
    is_olc = "info" in keys and len(keys & Contract.model_fields.keys()) > 1
    return is_odcs(file) or (is_olc and _may_be_contract(file.text))


def is_odcs(file: TextFile) -> bool:
    """One whose `kind` or `apiVersion` is damaged still counts, and is then refused."""
    if ".odcs." in file.path.name.lower():
        return True
    if "apiVersion" not in file.text and "DataContract" not in file.text:
        return False
    found = dict(_ODCS_KEY.findall(file.text))
    kind, version = found.get("kind"), found.get("apiVersion", "")
    is_another_standard = "/" in version or version.startswith(("v1", "v2"))
    return version.startswith("v3.") or (kind == "DataContract" and not is_another_standard)


def _may_be_contract(text: str) -> bool:
    """False only for a file that is plainly something else.

    An empty, cut or garbled file may be a damaged contract, so it is parsed and refused. To pass
    over it would delete its table from the catalog.
    """
    keys = set(_TOP_LEVEL_KEY.findall(text))
    if not keys:
        return not _TOP_LEVEL_ITEM.search(text)
    if keys & _OTHER_TOOLS_KEYS:
        return False
    known = keys & Contract.model_fields.keys()
    return bool(keys & _CONTRACT_KEYS) or len(known) > len(keys) / 2


def _gone(written: str, path: Path) -> str:
    try:
        close = closest(path.name, sorted(each.name for each in path.parent.iterdir()))
    except (OSError, ValueError):
        close = []
    cause = f"the registered contract {written} is not there; restore it or remove its entry"
    return cause + did_you_mean(close)


def _duplicate_systems(systems: list[System]) -> Iterator[Finding]:
    first_files: dict[str, str] = {}
    for system in systems:
        file = system.document.file.name
        if (first := first_files.setdefault(system.id, file)) != file:
            message = f"{first} declares the system '{system.name}' too; they count as one"
            yield finding_at(
                system.document, "system", FindingCode.DUPLICATE_SYSTEM, message, system.id
            )
