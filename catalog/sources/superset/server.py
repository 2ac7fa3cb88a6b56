"""Reads a running Superset. Its listings give ids and owners, and its exports all the rest."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from uuid import UUID

from catalog.model.errors import BadInput, RunFailed, Unavailable
from catalog.sources.superset.assets import Asset, Json, listed, mapping
from catalog.sources.superset.export import read_exports
from catalog.sources.superset.session import Session, json_of
from ingest_jobs.web.client import Rejected

PAGE_SIZE = 100  # the most that Superset gives, unless it is set otherwise
_BATCH_SIZE = 25  # of one export, which holds all that its assets depend on
_ATTEMPTS = 3
# In the order of export, each with the column to sort by and the path of its page.
_RESOURCES = {
    "dashboard": ("dashboard_title", "superset/dashboard/{}/"),
    "chart": ("slice_name", "explore/?slice_id={}"),
    "dataset": ("table_name", "explore/?datasource_type=table&datasource_id={}"),
}


@dataclass(frozen=True)
class Snapshot:
    assets: list[Asset]
    sees_all: bool  # Superset hides from other logins than an Admin's, and does not say what


class _ChangedError(Exception):
    """Something was added, moved or deleted during the reading."""


def read_server(address: str) -> Snapshot:
    with Session(address) as session:
        try:
            for _ in range(_ATTEMPTS):
                try:
                    return Snapshot(_assets(session), _is_admin(session))
                except _ChangedError as error:
                    changed = error
        except RunFailed as error:
            raise Unavailable(f"{error} Nothing was changed.") from None
        raise Unavailable(
            f"{session.url}: in {_ATTEMPTS} attempts, its {changed} could not be read in full: "
            "they kept changing, or the login may not export them. Nothing was changed."
        )


def _assets(session: Session) -> list[Asset]:
    """Nothing is missed, even if a deletion and an addition shifted the pages and left the count.

    Each listing has as many ids as its last page counted, and all are found afterwards.
    """
    rows = {
        kind: _listing(session, f"{kind}/", "id", f",order_column:{order},order_direction:asc")
        for kind, (order, _) in _RESOURCES.items()
    }
    emails = _emails(session, (row for each in rows.values() for row in each.values()))
    found: dict[tuple[str, int | UUID | None], Asset] = {}
    for kind, (_, page) in _RESOURCES.items():
        wanted = [number for number in rows[kind] if (kind, number) not in found]
        for start in range(0, len(wanted), _BATCH_SIZE):
            for asset in _export(session, kind, wanted[start : start + _BATCH_SIZE]):
                its_kind, asset.file = type(asset).__name__.lower(), None
                found[its_kind, asset.number if its_kind in _RESOURCES else asset.uuid] = asset
        for number, row in rows[kind].items():
            if (kind, number) not in found:
                raise _ChangedError(f"{kind}s")
            found[kind, number].url = f"{session.url}{page.format(number)}"
            found[kind, number].owners = [_owner(each, emails) for each in _owners(row)]
    return list(found.values())


def _listing(session: Session, path: str, key: str, order: str = "") -> dict[int, Json]:
    rows: dict[int, Json] = {}
    page = 0
    while True:
        reply = session.fetch(path, f"(page:{page},page_size:{PAGE_SIZE}{order})")
        count, result = map(json_of(reply).get, ("count", "result"))
        is_listing = isinstance(count, int) and isinstance(result, list)
        if not (is_listing and all(isinstance(mapping(e).get(key), int) for e in result or ())):
            raise Unavailable(f"{reply.source}: the answer is not one of Superset's listings.")
        before, page = len(rows), page + 1
        rows |= {each[key]: each for each in result or ()}
        if len(rows) == count:
            return rows
        if len(rows) == before:
            raise _ChangedError(path.strip("/").rpartition("/")[2].removesuffix("s") + "s")


def _export(session: Session, kind: str, numbers: list[int]) -> list[Asset]:
    try:
        reply = session.fetch(f"{kind}/export/", f"!({','.join(map(str, numbers))})")
    except Rejected as error:
        if error.reply.status == 404:
            raise _ChangedError(f"{kind}s") from None
        raise
    with TemporaryDirectory() as folder:
        (file := Path(folder, "export.zip")).write_bytes(reply.body)
        try:
            return read_exports(file)
        except BadInput as error:
            raise Unavailable(str(error).replace(str(file), reply.source)) from None


def _owners(row: Json) -> list[Json]:
    return [mapping(each) for each in listed(row.get("owners"))]


def _emails(session: Session, rows: Iterable[Json]) -> dict[int, str | None]:
    """By user. The listing of datasets has none, and nor have the others in older releases."""
    owners = [each for row in rows for each in _owners(row)]
    known = {each["id"]: each["email"] for each in owners if each.get("email")}
    if all(each["id"] in known for each in owners):
        return known
    users = _listing(session, "dataset/related/owners", "value")
    return {user: mapping(row.get("extra")).get("email") for user, row in users.items()} | known


def _owner(user: Json, emails: dict[int, str | None]) -> str:
    return emails.get(user["id"]) or f"{user.get('first_name', '')} {user.get('last_name', '')}"


def _is_admin(session: Session) -> bool:
    try:
        reply = session.fetch("me/roles/")
    except Rejected as error:
        if error.reply.status in (401, 403, 404):  # Older releases tell only a browser.
            return False
        raise
    return "Admin" in mapping(mapping(json_of(reply).get("result")).get("roles"))
