"""A diff as Markdown, for a comment on a pull request.

Whatever a contract's author wrote is either a plain word or inside a code span, so it cannot
become a link, an image, HTML or a mention.
"""

import re
from collections.abc import Iterator
from itertools import groupby

from catalog.cli import verdicts
from catalog.model.findings import Finding
from catalog.review.diff.blast_radius import Assessed, DiffReport

MAX_CHARACTERS = 60_000  # GitHub refuses a comment of more than 65,536.

_PLAIN_WORD = re.compile(r"[(']?[^\W_]+(?:'[^\W_]+)?[)']?[,.;:]?")
_BLANKS = re.compile(r"[\s\x00-\x1f\x7f-\x9f]+")
_BACKTICKS = re.compile(r"`+")


def markdown(report: DiffReport) -> str:
    lines, room = list(_lines(report)), MAX_CHARACTERS
    for shown, line in enumerate(lines):
        if (room := room - len(line) - 1) < 0:
            cut = f"**{len(lines) - shown:,} more lines do not fit in a comment.**"
            return "\n".join([*lines[:shown], "", f"{cut} `lineage diff --json` has them all."])
    return "\n".join(lines)


def _lines(report: DiffReport) -> Iterator[str]:
    """The most important first, since a long comment is truncated."""
    yield f"## lineage diff: {verdicts.summary(report)}"
    remarks = [verdicts.ignored_in_words(report.ignored), *report.coverage.notes]
    yield from ("", _prose(" ".join(remarks)))
    owners = [
        f"- {_code(each.principal.name)}: {', '.join(map(_code, each.contacts)) or 'no contact'}"
        f" ({len(each.affected):,} affected)"
        for each in report.notify.owners
    ]
    if report.notify.unowned:
        owners.append(f"- No owner ({len(report.notify.unowned):,} affected)")
    yield from _section("Owners to tell", owners)
    yield from _section("What this cannot know", [f"- {_prose(g.message)}" for g in report.gaps])
    for severity, heading in verdicts.HEADINGS.items():
        changes = verdicts.with_severity(report, severity)
        yield from _section(heading, [line for each in changes for line in _change(each)])
    yield from _section(verdicts.INTRODUCED, list(map(_finding, report.introduced)))


def _section(heading: str, lines: list[str]) -> list[str]:
    return ["", f"### {heading}", "", *lines] if lines else []


def _change(change: Assessed) -> Iterator[str]:
    yield _finding(change.finding)
    for name, kind, columns, doubt, owners in verdicts.affected_by(change):
        listed = f": {', '.join(map(_code, columns))}" if columns else ""
        owned = ", ".join(map(_code, owners)) or "no owner"
        how, why = ("Possibly", f", as {_prose(doubt)}") if doubt else ("Affects", "")
        yield f"  - {how} the {_prose(kind)} {_code(name)}{listed} ({owned}){why}"
    if change.breaking and not change.affected:
        yield "  - Nothing is declared downstream of it. There may be readers all the same."


def _finding(finding: Finding) -> str:
    place = verdicts.place_of(finding)
    where = f" at {_code(place)}" if place else ""
    return f"- **{finding.code}**{where}: {_prose(finding.message)}"


def _prose(text: str) -> str:
    words = _BLANKS.sub(" ", text).split()
    runs = groupby(words, key=lambda word: _PLAIN_WORD.fullmatch(word) is not None)
    return " ".join(" ".join(run) if plain else _code(" ".join(run)) for plain, run in runs)


def _code(text: str) -> str:
    text = _BLANKS.sub(" ", text).strip() or " "
    fence = "`" * (1 + max(map(len, _BACKTICKS.findall(text)), default=0))
    return f"{fence} {text} {fence}" if "`" in text else f"`{text}`"
