"""What a model file defines, with its includes, constants, refinements and `extends`."""

import posixpath
import re
from collections.abc import Mapping
from dataclasses import replace

from catalog.model.address import Address
from catalog.model.findings import Finding, FindingCode, Severity
from catalog.model.secrets import HIDDEN, is_secret_name
from catalog.sources.looker.blocks import Block
from catalog.sources.looker.discovery import DASHBOARD, MODEL
from catalog.sources.looker.files import Files

_CONSTANT = re.compile(r"@\{(\w+)\}")
_DEEPEST = 8  # constants within constants
_LONGEST = 1 << 20


def model_name(file: str) -> str:
    return posixpath.basename(file)[: -len(MODEL)]


class Definitions:
    """`variables` set constants, and give the URL of a connection by its name."""

    def __init__(
        self, files: Files, file: str, dialect: str | None, variables: Mapping[str, str]
    ) -> None:
        self.name, self.findings = model_name(file), list[Finding]()
        self._files, self._variables = files, variables
        self._own = self._constants(files.manifest(file))
        self._declared: dict[tuple[str, str], Block] = {}
        self._extended: dict[tuple[str, str], Block] = {}
        included = files.included(file, self._patterns)
        parsed = [self._filled(each) for each in included if not each.lower().endswith(DASHBOARD)]
        self._declare([block for each in parsed for block in each.all("view", "explore")])
        connections = [each.get("connection") for each in parsed if each.get("connection")]
        url = variables.get(connections[-1]) if connections else None
        self.server = Address.from_url(url) if url else Address.of(dialect)

    def explores(self) -> list[Block]:
        """Those that can be queried."""
        found = (self.find(kind, name) for kind, name in list(self._declared) if kind == "explore")
        return [each for each in found if each and each.get("extension") != "required"]

    def find(self, kind: str, name: str) -> Block | None:
        """With what it extends. It has the value `lacks` if one of those is missing."""
        key = kind, name.lower()
        if key in self._declared and key not in self._extended:
            own = self._extended[key] = self._declared[key]  # which ends a circle
            whole = Block(kind)
            for parent in own.lists.get("extends", ()):
                found = self.find(kind, parent) or self.missing(kind, parent, own)
                whole = whole.under(found)
            whole.values.pop("extension", None)
            self._extended[key] = whole.under(own)
        return self._extended.get(key)

    def missing(self, kind: str, name: str, user: Block) -> Block:
        """Reports it, and returns a stand-in."""
        reason = f"the {kind} '{name}' is in no file that the model '{self.name}' includes"
        self._report(f"'{user.name}' is incomplete: {reason}", user.file, user.line)
        return Block(kind, name, user.file, user.line, {"lacks": reason})

    def _declare(self, blocks: list[Block]) -> None:
        for block in sorted(blocks, key=lambda each: each.name.startswith("+")):
            name = block.name.removeprefix("+")
            key = block.kind, name.lower()
            if name != block.name:
                old = self._declared.get(key) or self.missing(block.kind, name, block)
                parents = [*old.lists.get("extends", ()), *block.lists.get("extends", ())]
                block = replace(old.under(block), name=name, file=old.file, line=old.line)
                block.lists["extends"] = parents
            self._declared[key] = block

    def _patterns(self, file: str) -> list[str]:
        if file.lower().endswith(DASHBOARD):
            return []
        patterns = self._files.parsed(file).lists.get("include", [])
        for each in patterns:
            may_be_empty = "*" in each and not each.startswith("//")
            if not (may_be_empty or self._files.matching(each, file)):
                self._report(f"It includes '{each}', which is not among the files", file, None)
        return patterns

    def _report(self, message: str, file: str, line: int | None) -> None:
        code = FindingCode.UNREADABLE_METADATA
        finding = Finding(code, Severity.WARNING, f"{message}.", file=file, line=line)
        if finding not in self.findings:
            self.findings.append(finding)

    def _constants(self, manifest: str | None) -> dict[str, str]:
        """A project's own, and the values that it gives those of the projects that it imports."""
        blocks = self._files.parsed(manifest).blocks if manifest else []
        overrides = [each for block in blocks for each in block.all("override_constant")]
        found = {f"!{each.name}": each.get("value") for each in overrides}
        return found | {each.name: each.get("value") for each in blocks if each.kind == "constant"}

    def _filled(self, file: str) -> Block:
        """A constant with no value becomes Liquid, whose output is not known either."""
        constants = self._constants(self._files.manifest(file))
        if constants != self._own:
            constants |= {name[1:]: each for name, each in self._own.items() if name[0] == "!"}
        constants |= self._variables

        def value(found: re.Match[str]) -> str:
            text = constants.get(found[1], f"{{{{ @{found[1]} }}}}").replace('\\"', '"')
            return HIDDEN if is_secret_name(found[1]) else text

        def filled(text: str) -> str:
            for _ in range(_DEEPEST if "@{" in text else 0):
                text = _CONSTANT.sub(value, text) if len(text) < _LONGEST else text
            return text

        def walked(block: Block) -> Block:
            values = {key: filled(each) for key, each in block.values.items()}
            lists = {key: list(map(filled, each)) for key, each in block.lists.items()}
            return replace(block, values=values, lists=lists, blocks=[*map(walked, block.blocks)])

        return walked(self._files.parsed(file))
