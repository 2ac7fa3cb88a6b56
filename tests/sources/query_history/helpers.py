"""Histories written by hand, and what the tests ask of a catalog."""

import csv
import zlib
from base64 import b64decode
from datetime import UTC, datetime, timedelta
from itertools import count

from catalog.model.kinds import NodeKind

NOW = datetime.now(UTC).replace(microsecond=0)
SECRET = "ada@secret.example"
HEADER = "start_time,user_name,application,database_name,session_id,query_text"

_ticks = count()


def run(sql, days_ago=0, login="ana", application="", session=""):
    """A row of an export. Of those on one day, each comes after the one made before it."""
    at = NOW - timedelta(days=days_ago, minutes=30) + timedelta(milliseconds=next(_ticks))
    return [at.isoformat(), login, application, "shop", session, sql]


def export(path, rows, header=HEADER):
    path.parent.mkdir(exist_ok=True)
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([header.split(","), *rows])
    return path


def sync(catalog, *rows, dialect="postgres", **settings):
    path = export(catalog.home.parent / "logs" / "history.csv", rows)
    return catalog.sync(query_log=path, dialect=dialect, **settings)[0]


def name_of(catalog, node):
    table = node.props.get("dataset")
    return f"{catalog.node(table).name}.{node.name}" if table else node.name


def tables(catalog):
    """Each as `schema.table`."""
    return {".".join(e.id.rpartition("/")[2].split(".")[-2:]) for e in catalog.nodes("Dataset")}


def reached(catalog, ref, **options):
    return {name_of(catalog, hit.node): hit for hit in catalog.impact(ref, **options).hits}


def readers(catalog):
    """How many queries each consumer has run."""
    hits = (hit for table in catalog.nodes("Dataset") for hit in catalog.impact(table.id).hits)
    consumers = (hit for hit in hits if hit.node.kind is NodeKind.CONSUMER)
    return {hit.node.name: hit.usage.queries for hit in consumers}


def gaps(answer):
    return {each.code for each in answer.gaps}


def everything_stored(catalog):
    """The files' bytes, and the records that are compressed in them."""
    found = [each.read_bytes() for each in catalog.home.rglob("*") if each.is_file()]
    for _, value in catalog.store.read(lambda reader: reader.scan("", "\U0010ffff")):
        if value.startswith("eA"):
            found.append(zlib.decompress(b64decode(value)))
    return b"".join(found)
