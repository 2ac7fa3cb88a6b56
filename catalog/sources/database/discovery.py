"""Finds DuckDB files, and the servers that a repository's dbt profiles name."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from catalog.model import platforms
from catalog.model.errors import BadInput
from catalog.olc.yaml_file import TextFile, parse
from catalog.sources.discovery import Found, Repository

USUAL_VARIABLE = "LINEAGE_DATABASE_URL"

_SCHEMES = {"postgres": "postgresql", "mysql": "mysql", "snowflake": "snowflake"}
_PLAIN = re.compile(r"[\w.-]+")  # Anything else may be a template, or hold a login.
_TEMPLATE = re.compile(r"\{\{.*?\}\}")


def discover(repository: Repository) -> Iterator[Found]:
    for file in repository.files(".duckdb", ".ddb", ".db"):
        if "DUCK" in _magic(file, repository):
            yield Found({"database": file}, "A DuckDB database.", platform="duckdb")
    named = [each for file in repository.files("profiles.yml") for each in _named(file, repository)]
    yield from named
    if not named or os.environ.get(USUAL_VARIABLE):
        yield _server(USUAL_VARIABLE, "Your database.", None, "postgresql://USER@HOST/DATABASE")


def _named(file: Path, repository: Repository) -> Iterator[Found]:
    """Of a profile's usual target, only the type, host and database are looked at."""
    text = _TEMPLATE.sub("?", repository.head(file))
    try:
        profiles = parse(TextFile(file, file.name, file.name, text.replace(": ?", ": ~"))).data
    except BadInput:
        repository.unreadable.add(file)
        return
    for name, profile in profiles.items():
        with suppress(AttributeError, LookupError, TypeError, StopIteration):  # not a profile
            outputs = profile["outputs"]
            target = (
                profile.get("target") if profile.get("target") in outputs else next(iter(outputs))
            )
            plain = {k: v for k, v in outputs[target].items() if _PLAIN.fullmatch(str(v or ""))}
            if (platform := platforms.canonical(plain["type"])) in _SCHEMES:
                host = plain.get("host") or plain.get("server") or plain.get("account") or "HOST"
                port = f":{plain['port']}" if "port" in plain else ""
                database = plain.get("dbname") or plain.get("database") or "DATABASE"
                variable = re.sub(r"\W+", "_", name, flags=re.ASCII).upper() + "_DATABASE_URL"
                note = f"The database of the dbt profile '{name}', target '{target}'."
                example = f"{_SCHEMES[platform]}://USER@{host}{port}/{database}"
                yield _server(variable, note, platform, example)


def _server(variable: str, note: str, platform: str | None, example: str) -> Found:
    if scheme := re.match(r"([\w+]+)://", os.environ.get(variable, "")):
        platform = platforms.canonical(scheme[1])
    needs = f"set {variable} to a read-only login, such as {example}"
    is_set = bool(os.environ.get(variable))
    return Found({"database_env": variable}, note, None if is_set else needs, platform)


def _magic(file: Path, repository: Repository) -> str:
    try:
        with file.open("rb") as stream:
            return stream.read(12)[8:].decode("latin-1")
    except OSError:
        repository.unreadable.add(file)
        return ""
