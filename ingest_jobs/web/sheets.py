"""One tab of a Google Sheet, as CSV."""

import re
from dataclasses import dataclass
from typing import Self
from urllib.parse import parse_qsl

import httpx

from catalog.model.errors import BadInput
from ingest_jobs.web.client import Client, Rejected, Reply, parse_url

_ID = re.compile(r"[\w-]{20,}", re.ASCII)
_PATH = re.compile(r"/spreadsheets(?:/u/\d+)?/d/(e/)?([\w-]+)", re.ASCII)
_HOW_TO_SHARE = "Share it with anyone who has the link, or pass an OAuth token with --bearer-env"


@dataclass(frozen=True)
class Tab:
    sheet_id: str
    gid: str | None  # None is the first tab
    csv_url: httpx.URL

    @classmethod
    def of(cls, link: str, gid: str | int | None = None) -> Self:
        """From a link as a browser shows it, a published link, or a sheet's id."""
        if _ID.fullmatch(link):
            link = f"https://docs.google.com/spreadsheets/d/{link}"
        url = parse_url(link)
        if not (found := _PATH.search(url.path)):
            raise BadInput(
                "This is not a link to a Google Sheet, which has /spreadsheets/d/ in it."
            )
        # As the user moves between tabs, only the fragment is sure to follow.
        pasted = dict(url.params) | dict(parse_qsl(url.fragment))
        tab = pasted.get("gid") if gid is None else str(gid)
        if (tab is None and "sheet" in pasted) or not (tab or "0").isdecimal():
            raise BadInput("A tab is chosen by its number: open it, and copy the gid in its link.")
        is_published, sheet_id = found.groups()
        action, params = (
            ("pub", {"output": "csv", "single": "true"})
            if is_published
            else ("export", {"format": "csv"})
        )
        params |= {
            k: v for k, v in {"gid": tab, "resourcekey": pasted.get("resourcekey")}.items() if v
        }
        path = f"/spreadsheets/d/{is_published or ''}{sheet_id}/{action}"
        return cls(sheet_id, tab, url.copy_with(path=path, params=params, fragment=None))


def download(client: Client) -> Reply:
    try:
        reply = client.get(client.url)
    except Rejected as error:
        explanations = {
            400: "the sheet has no such tab. Check the gid",
            401: f"the sheet is private. {_HOW_TO_SHARE}",
            403: f"the sheet is private. {_HOW_TO_SHARE}",
            404: "there is no such sheet",
        }
        if (status := error.reply.status) not in explanations:
            raise
        raise client.rejection(error.reply, f"status {status}: {explanations[status]}") from None
    if reply.is_html or "html" in reply.headers.get("content-type", ""):
        cause = (
            f"the reply is a web page, not CSV, so the sheet is probably private. {_HOW_TO_SHARE}"
        )
        raise client.rejection(reply, cause)
    return reply
