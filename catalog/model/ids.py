"""Node ids: a kind, a colon, and parts that are case-folded, unquoted and escaped.

>>> dataset("Marketplace", "`Silver_Trips`")
'dataset:marketplace.silver_trips'
>>> consumer(None, "dashboard", "Cost / Revenue")
'consumer:-/dashboard/cost %2f revenue'
>>> consumer("Power BI", "semantic-model", "Daily KPIs")
'consumer:power_bi/semantic_model/daily kpis'
"""

import re
import unicodedata
from functools import lru_cache
from urllib.parse import unquote

from catalog.model.kinds import NodeKind
from catalog.model.platforms import canonical, snake_case

MISSING = "-"

# These make one request to a WFS. Any other parameter, such as a filter, is part of its address.
WFS_REQUEST_PARAMETERS = {
    *("service", "request", "version", "acceptversions", "typename", "typenames", "srsname"),
    *("outputformat", "resulttype", "count", "maxfeatures", "startindex", "sortby"),
}

_KINDS = {kind.prefix[:-1]: kind for kind in NodeKind}
_COLUMN = NodeKind.COLUMN.prefix
_QUOTES = {"`": "`", '"': '"', "[": "]"}
_RESERVED = re.compile(r"[%/#\x00-\x1f\x7f]")
# Bounded, or each of many unclosed brackets would be followed to the end of the text.
_DOTTED_PART = re.compile(r'(?:`[^`]*`|"[^"]*"|\[[^\]]{0,255}+\]|\$\{[^}]{0,255}+\}|[^.])+')
_EMAIL = re.compile(r"[^@\s<>]+@[^@\s<>][^@\s<>.]*\.[^@\s<>]+")


@lru_cache(maxsize=4096)
def fold(text: str) -> str:
    """The one case rule: two names are the same when they fold to the same text."""
    return text.lower() if text.isascii() else unicodedata.normalize("NFC", text.casefold())


def unquoted(text: str) -> str:
    """A name without the SQL quotes around it."""
    text = text.strip()
    if len(text) > 1 and _QUOTES.get(text[0]) == text[-1] and text[-1] not in text[1:-1]:
        return text[1:-1]
    return text


def split_name(name: str) -> list[str]:
    """The unquoted parts of a dotted table name. A dot inside quotes does not split.

    >>> split_name('`my.catalog`.sales."Orders"')
    ['my.catalog', 'sales', 'Orders']
    """
    return [unquoted(part) for part in quoted_parts(name)]


def quoted_parts(name: str) -> list[str]:
    return _DOTTED_PART.findall(name)


@lru_cache(maxsize=65_536)
def part(text: str | None) -> str:
    """One part of an id."""
    name = fold(unquoted(text or ""))
    if name == MISSING:
        return "%2d"
    return _RESERVED.sub(lambda match: f"%{ord(match[0]):02x}", name) or MISSING


def dataset(*parts: str | None) -> str:
    """A table: `domain.table` in a mesh, `schema.table` when raw.

    Other numbers of parts make aliases: `dataset(None, table)` is the bare name, and
    `dataset(catalog, schema, table)` is a physical address.
    """
    return "dataset:" + ".".join([part(each).replace(".", "%2e") for each in parts])


def external_dataset(namespace: str, name: str) -> str:
    """A table that OpenLineage or dbt reports, known by where it lives."""
    return _slashed("dataset", namespace, name)


def column(table_id: str, name: str) -> str:
    """A column of a Dataset or a Source."""
    return f"column:{key_of(table_id)}#{part(name)}"


def column_at(table_id: str, escaped_name: str) -> str:
    """As `column`, for a name that is already a part of an id."""
    return f"column:{key_of(table_id)}#{escaped_name}"


def column_part(column_id: str) -> str:
    """A column's name, as its id has it."""
    return column_id.rpartition("#")[2]


def dataset_of(node_id: str) -> str:
    """For a Dataset's column, the Dataset's id. Any other id is returned as it is."""
    if not node_id.startswith(_COLUMN):
        return node_id
    return "dataset:" + node_id[len(_COLUMN) :].rpartition("#")[0]


def at_table(node_id: str, table_id: str) -> str:
    """For a Dataset's column, the column of that name in another table; else that table."""
    return table_id if dataset_of(node_id) == node_id else column_at(table_id, column_part(node_id))


def contract(dataset_id: str) -> str:
    return f"contract:{key_of(dataset_id)}"


def file(sha256: str) -> str:
    return _slashed("source", "file", sha256)


def source(type_: str | None, domain: str | None, system: str | None, name: str) -> str:
    return _slashed("source", type_, domain, system, name)


def consumer(platform: str | None, type_: str | None, name: str) -> str:
    """Teams write `Power BI`, `powerbi` and `power_bi`, and mean the same."""
    platform, type_ = platform and canonical(platform), type_ and snake_case(type_)
    return _slashed("consumer", platform, type_, name)


def analysis(uuid: str) -> str:
    return _slashed("analysis", uuid)


def insight(uuid: str) -> str:
    return _slashed("insight", uuid)


def page(uuid: str) -> str:
    return _slashed("page", uuid)


def user(email: str) -> str:
    return _slashed("user", email)


def group(name: str) -> str:
    return _slashed("group", name)


def principal(owner: str) -> str:
    """An owner as people write one: an email address is a User, anything else a Group."""
    return user(owner) if is_email(owner) else group(owner)


def domain(name: str) -> str:
    return _slashed("domain", name)


def system(domain_name: str | None, name: str) -> str:
    return _slashed("system", domain_name, name)


def run(uuid: str) -> str:
    return _slashed("run", uuid)


def job(namespace: str, name: str) -> str:
    return _slashed("job", namespace, name)


def is_email(text: str) -> bool:
    return _EMAIL.fullmatch(text.strip()) is not None


def is_id(text: str) -> bool:
    prefix, colon, _ = text.partition(":")
    return bool(colon) and prefix in _KINDS


def kind_of(node_id: str) -> NodeKind:
    return _KINDS[node_id.partition(":")[0]]


def key_of(node_id: str) -> str:
    """An id without its kind."""
    return node_id.partition(":")[2]


def default_name(node_id: str) -> str:
    """The last part of an id, for a node to which no source gave a name."""
    key = key_of(node_id)
    dotted = kind_of(node_id) in (NodeKind.DATASET, NodeKind.CONTRACT) and "/" not in key
    return unquote(re.split(r"[.]" if dotted else r"[/#]", key)[-1])


def _slashed(prefix: str, *parts: str | None) -> str:
    return f"{prefix}:" + "/".join(map(part, parts))
