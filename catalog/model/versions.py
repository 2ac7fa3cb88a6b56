"""Whether a run has seen a table's latest version, where all that it recorded may be a time."""

from collections.abc import Iterable

from catalog.model import ids
from catalog.model.graph import Claimed, Node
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


def inputs_read(table: Node) -> list[tuple[str, InputVersion]]:
    """Each input and its version, the last writer's last: several jobs may fill one table."""
    last = table.props.get("input_versions", {})
    if len(table.claims) == 1:
        return list(last.items())
    writers = [claim.props for claim in table.claims if "version" in claim.props]
    writers.sort(key=lambda props: props["version"]["at"])
    earlier = (each for props in writers for each in props.get("input_versions", {}).items())
    return [*earlier, *last.items()]


def build_of(claims: Iterable[Claimed]) -> str | None:
    prints = (each.props.get("logic", {}).get("fingerprints") for each in claims)
    return next((each["build"] for each in prints if each and "build" in each), None)


def may_have_other_contract(table: Node) -> bool:
    """Whether its rows may be those of another contract than the one that is synced."""
    if table.props.get("details", {}).get("contract_changed"):
        return True
    version = table.props.get("version")
    synced = version and build_of(table.claims)
    return bool(version and synced and version.get("built_by", [synced]) != [synced])
