"""Whether a run has seen a table's latest version, where all that it recorded may be a time."""

from catalog.model import ids
from catalog.model.props import Version

_AS_OF = "as of "


def as_of(moment: str, version: str | None = None) -> str:
    """An entry of `input_versions` for a run elsewhere, which need not know our versions.

    >>> as_of("2026-03-31T10:00:00.000000Z", "17")
    'as of 2026-03-31T10:00:00.000000Z 17'
    """
    return f"{_AS_OF}{moment} {version or ''}".rstrip()


def has_seen(read: str, latest: Version) -> bool:
    """Versions decide where both sides name one, since two runs can share one tick of the clock."""
    if not read.startswith(_AS_OF):
        return read == latest["id"]
    moment, _, version = read.removeprefix(_AS_OF).partition(" ")
    named_by_its_writer = latest.get("run") != ids.run(latest["id"])
    if version == latest["id"] or (version and named_by_its_writer):
        return version == latest["id"]
    return latest["at"] <= moment
