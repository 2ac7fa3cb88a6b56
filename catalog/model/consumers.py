"""When a report that a BI tool describes is one that a contract or an exposure names.

Each lists itself in the name index under its URLs, and under its platform and name. The two sides
have separate entries and each reads only the other's, as thousands of charts may share a name.

>>> url_key("https://BI.example.com/reports/7/?tab=2#top") == url_key("http://bi.example.com/reports/7")
True
"""

import re
from collections.abc import Iterator

from catalog.model import ids
from catalog.model.claims import NodeClaim
from catalog.model.kinds import NodeKind, Precedence
from catalog.model.platforms import snake_case
from catalog.model.resolve import Providers

ANY_TRACED = "consumer:traced"  # in the name index for as long as any BI tool's item is

_CONSUMER = NodeKind.CONSUMER.prefix
_NAMERS = (Precedence.CONTRACT, Precedence.TRANSFORMATION)
# A model, its report and a chart on it often have one name. Any other type means a dashboard.
_FAMILIES = {
    **dict.fromkeys(("semantic_model", "model", "dataset", "data_source", "explore"), "model"),
    **dict.fromkeys(("chart", "visual", "sheet", "worksheet", "look", "tile"), "chart"),
    **{each: each for each in ("page", "view", "workbook")},
}
_URL = r"(?s)(?:\w+://)?([^?#]*)(?:#(/[^?]*))?[^?]*\??([^#]*).*"
_IDENTIFYING = r"(?:^|&)((?:slice_?|report_?|dashboard_?)?id=[^&]*)"


def url_key(url: str) -> str:
    """Without what varies between links to one report, such as its filters."""
    path, route, query = re.findall(_URL, ids.fold(url.strip()))[0]
    place = "?".join([(path.rstrip("/") + route).rstrip("/"), *re.findall(_IDENTIFYING, query)])
    return ids.consumer(None, "url", place[:500])


def name_key(name: str) -> str:
    """By which a REF finds a report that is shown under its tool's name for it."""
    return ids.consumer(None, "named", name[:500])


def declared_key(key: str) -> str:
    """Where a contract's or an exposure's report is listed, in place of this key."""
    return f"{key}#declared"


def keys_of(claim: NodeClaim, precedence: Precedence) -> tuple[str, ...]:
    """Empty for a consumer that is never joined, such as a job."""
    props = claim.props
    if claim.placeholder or not (props.get("traced") or is_named(claim, precedence)):
        return ()
    family = _FAMILIES.get(snake_case(ids.fold(props.get("type", ""))), "dashboard")
    name = (props.get("title") or claim.name or "").replace("_", " ")  # dbt's have no spaces.
    name = name or ids.key_of(claim.id).rpartition("/")[2]
    named = ids.consumer(props.get("platform"), f"any {family}", name[:500])
    return (*([url_key(props["url"])] if "url" in props else ()), *claim.same_as, named)


def is_named(claim: NodeClaim, precedence: Precedence) -> bool:
    return claim.id.startswith(_CONSUMER) and precedence in _NAMERS


def same_consumers(node_id: str, providers: Providers) -> list[str]:
    """The ids of one report: first that which it keeps, the most authoritative, last the tool's."""
    if not (traced := _traced_as(node_id, providers)):
        return [node_id]
    namers = {
        (each.precedence.rank, each.node)
        for key in _keys(traced, providers)
        for each in providers(declared_key(key))
        if _traced_as(each.node, providers) == traced
    }
    return [*dict.fromkeys(node for _, node in sorted(namers)), traced]


def namesakes(node_id: str, providers: Providers) -> list[str]:
    """The tool's items that a declared report could be, if there are several."""
    return [] if _traced_as(node_id, providers) else next(_matches(node_id, providers), [])


def _traced_as(node_id: str, providers: Providers) -> str | None:
    """The tool's item that has this id, or else the only one with its URL, or else its name."""
    return next((found[0] for found in _matches(node_id, providers) if len(found) == 1), None)


def _matches(node_id: str, providers: Providers) -> Iterator[list[str]]:
    for key in (node_id, *_keys(node_id, providers)):
        if found := {e.node for e in providers(key) if e.same_as and e.precedence not in _NAMERS}:
            yield sorted(found)


def _keys(node_id: str, providers: Providers) -> list[str]:
    """Those of URLs come first."""
    keys = {key for each in providers(node_id) if each.node == node_id for key in each.same_as}
    return sorted(keys, key=lambda key: (not key.startswith("consumer:-/url/"), key))
