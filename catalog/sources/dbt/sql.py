"""A model's SQL: as dbt compiled it, or else with the plainest of its Jinja filled in."""

import re
from collections.abc import Callable, Sequence

from sqlglot import exp
from sqlglot.dialects.dialect import Dialect

from catalog.model.secrets import HIDDEN, is_secret_name, redact
from catalog.sources.dbt.manifest import Resource
from catalog.sql.fingerprints import fingerprint_python, fingerprint_sql
from catalog.sql.relation import Untraceable, digest

_DIALECTS = {
    "alloydb": "postgres",
    "glue": "spark",
    "greenplum": "postgres",
    "mariadb": "mysql",
    "sqlserver": "tsql",
    "synapse": "tsql",
}
_STRING = r"""(?:"(?:\\.|[^"\\])*+"|'(?:\\.|[^'\\])*+')"""
_TAG = re.compile(
    rf"""\{{\#.*?\#\}}
      | \{{\{{-?\s*config\s*\((?:{_STRING}|[^"'])*?\)\s*-?\}}\}}
      | \{{\{{-?(?P<expression>.*?)-?\}}\}}
      | \{{%[-+]?(?P<statement>.*?)[-+]?%\}}""",
    re.DOTALL | re.VERBOSE,
)
_CALL = re.compile(
    r"""(?P<function>ref|source)\s*\(\s*
        (?:["'](?P<scope>[^"']+)["']\s*,\s*)? ["'](?P<name>[^"']+)["']\s*
        (?:,\s*(?:v|version)\s*=\s*["']?(?P<version>[\w.]+)["']?\s*)? ,?\s*\)""",
    re.VERBOSE,
)
# The body of `if is_incremental()` is kept: it only adds a condition.
_HARMLESS = re.compile(r"if\s+is_incremental\(\s*\)|endif|snapshot\s+\w+|endsnapshot")
# `password 'x'`, a variable's default, and `set salt = 'x'`. The first group is kept.
_NAMED_LITERAL = re.compile(
    rf"""((?:\b(?:env_)?var\s*\(\s*["'](\w+)["']\s*,\s*(?:default\s*=\s*)?
           |\bset\s+(\w+)\s*=\s*|\b(\w+)\s++)){_STRING}""",
    re.VERBOSE | re.IGNORECASE,
)
_SALT = re.compile(r"(?:\w*_)?(?:salt|pepper)", re.IGNORECASE)
_INJECTED = re.compile(r"\b__dbt__cte__(\w+\s+as\s*\()", re.IGNORECASE)


def dialect_of(adapter: str | None) -> str | None:
    """None is plain SQL, for an adapter that the parser does not know."""
    name = _DIALECTS.get(adapter or "", adapter)
    return name if name and Dialect.get(name) else None


def sql_of(model: Resource, parents: Sequence[Resource], dialect: str | None) -> str:
    """A model's SQL. Raises Untraceable."""
    if model.language not in (None, "sql"):
        raise Untraceable(f"it is a {model.language} model")
    if compiled := model.compiled_code or model.compiled_sql:
        # dbt pastes in each ephemeral model as a CTE. Set aside, it is read as any parent is.
        return _INJECTED.sub(r"__dbt__unused__\1", compiled)
    if not (raw := model.raw_code or model.raw_sql):
        raise Untraceable("the manifest holds no SQL for it")

    def table(expression: str) -> str | None:
        if not (found := _named(expression, model, parents)):
            return None
        return ".".join(exp.to_identifier(it, True).sql(dialect) for it in found.relation)

    return without_jinja(raw, table)


def _by_its_name(expression: str) -> str | None:
    return call["name"] if (call := _CALL.fullmatch(expression)) else None


def without_jinja(code: str, table: Callable[[str], str | None] = _by_its_name) -> str:
    """`table` gives the name that an expression stands for. Raises Untraceable."""

    def filled(tag: re.Match[str]) -> str:
        expression, statement = tag["expression"], tag["statement"]
        if expression is None and (statement is None or _HARMLESS.fullmatch(statement.strip())):
            return " "
        if expression and (name := table(expression.strip())):
            return name
        raise Untraceable("only dbt can fill in its Jinja; sync the manifest of `dbt compile`")

    return _TAG.sub(filled, code)


def shown_code(model: Resource) -> str:
    """As it was written: compiled SQL holds the values of environment variables."""

    def hidden(match: re.Match[str]) -> str:
        name = match[2] or match[3] or match[4]
        return (
            f"{match[1]}'{HIDDEN}'" if is_secret_name(name) or _SALT.fullmatch(name) else match[0]
        )

    code = model.raw_code or model.raw_sql or model.compiled_code or model.compiled_sql or ""
    return redact(_NAMED_LITERAL.sub(hidden, code)).strip()


def fingerprint_code(model: Resource, dialect: str | None) -> str:
    """Of a model that has no SQL to trace: Python, or Jinja that only dbt can fill in."""
    code = model.raw_code or model.raw_sql or ""
    if model.language == "python":
        return fingerprint_python(code)
    return fingerprint_template(code, dialect)


def fingerprint_template(code: str, dialect: str | None) -> str:
    # Jinja tells letter case apart, and a macro's arguments may hold SQL in strings.
    tags = (" ".join(each[0].split()) for each in _TAG.finditer(code) if each[0][1] != "#")
    return digest(
        fingerprint_sql(_TAG.sub(lambda e: " " if e[0][1] == "#" else " _ ", code), dialect), *tags
    )


def _named(expression: str, model: Resource, parents: Sequence[Resource]) -> Resource | None:
    if expression == "this":
        return model
    if not (call := _CALL.fullmatch(expression)):
        return None
    found = [
        each
        for each in parents
        if each.name == call["name"]
        and (each.kind == "source") == (call["function"] == "source")
        and call["scope"] in (None, each.source_name or each.package_name)
        and call["version"] in (None, str(each.version))
    ]
    return found[0] if len(found) == 1 else None
