"""Fills the placeholders that tools put in SQL, and leaves every line where it was.

>>> filled("SELECT * FROM {{ db }}.${layer}.t", {"DB": "shop"}, None)
'SELECT * FROM shop.unset__layer__.t'
"""

import re
from collections.abc import Mapping

from catalog.model.ids import fold
from catalog.model.secrets import is_secret_name

UNSET = re.compile(r"unset__(\w+?)__", re.IGNORECASE)
# Stands where a template chooses or repeats text, which is not carried out.
LOGIC = "unset__template_logic__"

_NAME = r"[^\W\d][\w.]{0,80}"
_PLACEHOLDER = re.compile(
    r"(?P<comment>\{#.{0,5000}?#\})"
    r"|\{%[-+]?(?P<tag>[^%]{0,2000}(?:%[^}%]{1,2000}){0,20})%\}"
    r"|\{\{-?(?P<jinja>[^{}]{1,2000})\}\}"
    # What a script sets for itself: in psql, sqlcmd, SnowSQL and SQL*Plus
    r"|^[ \t]*(?:\\set|:setvar|!?define)[ \t]+(?P<defined>\w+)[ \t=]+(?P<value>[^\r\n]*)"
    rf"|\$\{{(?:hive\w+:)?(?P<shell>{_NAME})(?::-(?P<default>[^{{}}\n]{{0,200}}))?\}}"
    rf"|\$\((?P<sqlcmd>{_NAME})\)|<%[ ]*(?P<cli>{_NAME})[ ]*%>|%\((?P<python>{_NAME})\)s"
    r"|(?<![\w'])\{(?P<format>[^\W\d]\w*)\}(?!')"
    r"|(?<![\w:\]\)\"'$]):(?P<quote>['\"]?)(?P<psql>[^\W\d]\w*+)(?P=quote)"
    r"|(?<![\w@&$])(?:@|\$|&&?)(?P<sign>[^\W\d]\w*+)",
    re.DOTALL | re.MULTILINE | re.IGNORECASE,
)
_LOOK_UP = re.compile(
    rf"""(?:(?:env_)?var\(\s*["'](?P<quoted>[\w.]+)["']|(?P<name>{_NAME}))\s*"""
    r"""(?:(?:,|\|\s*default\()\s*["'](?P<default>[^"']*)["'])?\s*\)?"""
    r"""(?:\s*\|\s*(?P<case>lower|upper))?"""
)
_SET = re.compile(r"""set\s+(\w+)\s*=\s*["']([^"']*)["']""")
_ONLY_ADDS = re.compile(r"(?:if|end\w+)\b|set\s[^=]*=")


def filled(sql: str, variables: Mapping[str, str], dialect: str | None) -> str:
    """A placeholder with no value becomes a name that `UNSET` matches.

    `variables` outweigh what the script sets. One that is named like a secret is never used.
    """
    given = {fold(name): value for name, value in variables.items()}
    own: dict[str, str] = {}

    def value_of(name: str) -> str | None:
        names = () if is_secret_name(name) else (fold(name), fold(name.rpartition(".")[2]))
        values = (each[key] for each in (given, own) for key in names if key in each)
        return next((" ".join(each.splitlines()) for each in values), None)

    def text_for(found: re.Match[str]) -> str:
        if found["defined"]:
            value = _PLACEHOLDER.sub(text_for, found["value"]) if len(found[0]) < 200 else ""
            own[fold(found["defined"])] = value.strip().rstrip(";").strip("'\"")[:1000]
        elif (tag := found["tag"]) is not None:
            if setting := _SET.fullmatch(tag.strip("-+ \t\r\n")):
                own[fold(setting[1])] = setting[2]
            return "" if _ONLY_ADDS.match(tag.strip()) else f" {LOGIC} "
        elif found["jinja"]:
            if not (asked := _LOOK_UP.fullmatch(found["jinja"].strip("- \t\r\n"))):
                return _unset("expression")
            name = asked["quoted"] or asked["name"]
            value = value_of(name) or asked["default"] or _unset(name)
            return getattr(value, asked["case"])() if asked["case"] else value
        elif name := found["psql"] or found["sign"]:
            if (known := value_of(name)) is not None and not _is_native(found, dialect):
                return (quote := found["quote"] or "") + known + quote
            # Elsewhere it may be a variable of the language, which the tracer follows.
            is_a_qualifier = found.string.startswith(".", found.end()) and not (
                _is_native(found, dialect) or fold(name) in ("new", "old")
            )
            return _unset(name) if is_a_qualifier or found["quote"] else found[0]
        elif not found["comment"]:
            groups = ("shell", "sqlcmd", "cli", "python", "format")
            name = next(filter(None, map(found.group, groups)))
            known = value_of(name)
            return known if known is not None else found["default"] or _unset(name)
        return ""

    return _PLACEHOLDER.sub(lambda found: text_for(found) + "\n" * found[0].count("\n"), sql)


def shown(name: str) -> str:
    """A name in which each placeholder with no value is `${name}`."""
    return UNSET.sub(lambda found: f"${{{found[1].lower()}}}", name)


def _unset(name: str) -> str:
    return f"unset__{name.rpartition('.')[2].strip('_')}__"


def _is_native(found: re.Match[str], dialect: str | None) -> bool:
    """An operator, Snowflake's `@stage`, or a variable that is no part of a table's name."""
    if found[0].startswith("&"):
        return dialect not in ("snowflake", "oracle")
    if not found[0].startswith("@"):
        return False
    is_in_a_name = found.string.startswith(".", found.end())
    return dialect == "snowflake" or (dialect in ("tsql", "mysql") and not is_in_a_name)
