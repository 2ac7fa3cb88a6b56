"""A file of findings that a team has accepted for now, so that only new ones fail a check."""

import re
from collections import Counter
from collections.abc import Iterable
from pathlib import Path, PurePath
from uuid import uuid4

from msgspec import DecodeError, Struct, json

from catalog.model.errors import BadInput, IncompatibleFormat
from catalog.model.findings import Finding
from catalog.olc.yaml_file import read_text

FORMAT = 1

_POSITION = re.compile(r"\[\d+\]")
_SUGGESTION = re.compile(r"; did you mean .*", re.DOTALL)


class Entry(Struct, frozen=True, order=True):
    """A finding without what an unrelated edit moves: its line, its folder, its place in a list."""

    code: str
    node: str
    file: str
    message: str

    @classmethod
    def of(cls, finding: Finding) -> "Entry":
        message = _POSITION.sub("[]", _SUGGESTION.sub("", finding.message))
        return cls(finding.code, finding.node or "", PurePath(finding.file or "").name, message)


class _Stamp(Struct):
    format: int


class _Baseline(_Stamp):
    findings: list[Entry]


def not_in(baseline: Counter[Entry], findings: Iterable[Finding]) -> list[Finding]:
    """An entry covers one finding, so a second one just like it is still new."""
    unused, new = baseline.copy(), []
    for finding in findings:
        if unused[entry := Entry.of(finding)]:
            unused[entry] -= 1
        else:
            new.append(finding)
    return new


def read_baseline(path: Path) -> Counter[Entry]:
    if not path.exists():
        raise BadInput("there is no such baseline; --update-baseline writes one", file=path)
    text = read_text(path, str(path))
    try:
        if (found := json.decode(text, type=_Stamp).format) > FORMAT:
            raise IncompatibleFormat(str(path), found, FORMAT)
        return Counter(json.decode(text, type=_Baseline).findings)
    except DecodeError as error:
        raise BadInput(f"this is not a baseline: {error}", file=path) from None


def write_baseline(path: Path, findings: Iterable[Finding]) -> None:
    if path.exists():
        read_baseline(path)  # Whatever we cannot read is not ours to replace.
    content = json.format(json.encode(_Baseline(FORMAT, sorted(map(Entry.of, findings)))))
    draft = path.with_name(f".{uuid4().hex}.draft")
    try:
        draft.write_bytes(content + b"\n")
        draft.replace(path)
    except OSError as error:
        draft.unlink(missing_ok=True)
        raise BadInput(f"cannot be written: {error.strerror}", file=path) from error
