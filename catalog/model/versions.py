"""Whether a run has seen a table's latest version, where all that it recorded may be a time."""

from catalog.model import ids
from catalog.model.props import AsOf, InputVersion, Version


def as_of(moment: str, version: str | None = None) -> AsOf:
    return AsOf(at=moment, id=version) if version else AsOf(at=moment)


def has_seen(read: InputVersion, latest: Version) -> bool:
    """Versions decide where both sides name one, since two runs can share one tick of the clock."""
    if isinstance(read, str):
        return read == latest["id"]
    named_by_its_writer = latest.get("run") != ids.run(latest["id"])
    if "id" in read and (read["id"] == latest["id"] or named_by_its_writer):
        return read["id"] == latest["id"]
    return latest["at"] <= read["at"]
