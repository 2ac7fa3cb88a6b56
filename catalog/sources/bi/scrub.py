"""Keeps credentials and embedded rows out of the formulas that are stored."""

import re
from functools import lru_cache

from catalog.model.secrets import HIDDEN, is_secret_name, redact

# Where rows are typed in: Power Query's and DAX's constructors, and SQL's VALUES.
_ROWS = re.compile(
    r"(?:#table|#binary|\bTable\.From(?:Rows|Records|Columns|List)|\bBinary\.FromText|\bDATATABLE)"
    r"\s*(?=\()|\b(?:Json|Csv|Xml)\.Document\s*(?=\(\s*\")|(?=\{\s*[{(]\s*[\"\d])"
    r"|\bVALUES\s*(?=\(\s*(?:[-\d]|NULL\b|N?'[^']*'\s*(?:,|\)\s*,\s*\(\s*N?')))",
    re.IGNORECASE,
)
_TOKEN = re.compile(r"""[({]|[)}](?:\s*,\s*\()?|"[^"]*+"?|'[^']*+'?""")
_QUOTED_SETTING = re.compile(r'(#"([^"]{1,100})"\s*=\s*)"(?:[^"]|"")*+"')
_BEARER = re.compile(r"""(["']bearer\s+)[^\s"']+""", re.IGNORECASE)


@lru_cache(maxsize=256)  # A formula or a reason is on each of its edges.
def scrub(text: str) -> str:
    """A formula, a query or a connection string, as it may be stored.

    >>> scrub('Table.FromRows({{"Ada", 36}}, {"name", "age"}) & Other')
    'Table.FromRows(***) & Other'
    >>> scrub("SELECT * FROM (VALUES ('Ada', 36), ('Bo', 7)) AS people")
    'SELECT * FROM (VALUES (***)) AS people'
    >>> scrub('Web.Contents(url, [Headers=[#"x-api-key"="abc"]])')
    'Web.Contents(url, [Headers=[#"x-api-key"=***]])'
    >>> scrub('"Bearer abc" & [id]')
    '"Bearer ***" & [id]'
    """
    kept, position = [], 0
    while found := _ROWS.search(text, position):
        kept += [text[position : found.end()], f"({HIDDEN})"]
        position = _end_of_brackets(text, found.end())
    text = _BEARER.sub(rf"\1{HIDDEN}", "".join([*kept, text[position:]]))
    return redact(_QUOTED_SETTING.sub(_hidden_if_secret, text))


def _end_of_brackets(text: str, start: int) -> int:
    """Brackets that follow after a comma are more rows."""
    depth = 0
    for token in _TOKEN.finditer(text, start):
        depth += (token[0] in "({") - (token[0] in ")}")
        if not depth:
            return token.end()
    return len(text)


def _hidden_if_secret(setting: re.Match[str]) -> str:
    return setting[1] + HIDDEN if is_secret_name(setting[2]) else setting[0]
