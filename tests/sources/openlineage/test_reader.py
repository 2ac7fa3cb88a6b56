import gzip
import json

import pytest

from catalog.model import ids
from catalog.model.errors import BadInput, LimitExceeded
from catalog.sources.openlineage.reader import MAX_BODY_BYTES, parse_events, read_events
from tests.shared_data import shared
from tests.sources.openlineage.events import at, dataset, event, feeds, schema

EVENTS = [event("START", "r", 1, ["ä"]), event("COMPLETE", "r", 2, [], ["b"])]
LINES = "\n".join(json.dumps(each, ensure_ascii=False) for each in EVENTS)


def test_the_published_examples(cli, sqlite_catalog):
    assert cli("sync", "--openlineage", shared("openlineage", "events")).code == 0
    assert feeds(sqlite_catalog) == {
        "instance.schema.input-1>instance.schema.output-1",
        "instance.schema.input-2>instance.schema.output-1",
    }
    assert sqlite_catalog.node("myjob.buggy_task🕷").kind == "Job"
    assert sqlite_catalog.node("job:my-namespace/myjob").name == "myjob"
    assert sqlite_catalog.node("my-dataset-name", column="col_a").props["type"] == "VARCHAR"
    table = sqlite_catalog.show(
        ids.external_dataset("my-datasource-namespace", "instance.schema.table")
    )
    assert table.node.props["description"] == "canonical representation of entity Foo"
    assert [each.rows_written for each in table.recent_runs] == [2000]
    assert sqlite_catalog.findings() == []


@pytest.mark.parametrize(
    "content",
    [
        json.dumps(EVENTS, indent=2).encode(),
        "\n".join(json.dumps(each, indent=2) for each in EVENTS).encode(),
        ("\n\n" + LINES.replace("\n", "\r\n\r\n") + "\r\n").encode("utf-8-sig"),
        LINES.encode("utf-16"),
        gzip.compress(LINES.encode()),
        LINES.replace("START", "start").encode(),
        LINES.replace(at(1), "2026-03-31T22:01:00.000000000+10:00").encode(),
        LINES.replace('"facets": {}', '"facets": {"new": {"any": [1]}, "schema": null}').encode(),
    ],
    ids=["array", "pretty", "windows", "utf-16", "gzip", "case", "zone", "other facets"],
)
def test_every_way_of_saving_reads_the_same(tmp_path, content):
    (tmp_path / "events").write_bytes(content)
    assert read_events(tmp_path / "events") == parse_events(LINES.encode())


def changed(**fields):
    return json.dumps(EVENTS[0] | fields)


@pytest.mark.parametrize(
    ("third_line", "cause"),
    [
        ('{"eventTime": ', "not JSON"),
        ("[" * 100_000, "nested too deeply"),
        ("7", "Expected `object`"),
        ("[7, 8]", "Expected `object`"),
        (changed(eventTime="yesterday"), "ISO 8601"),
        (changed(eventTime="0001-01-01T00:00:00+10:00"), "ISO 8601"),
        (changed(eventType="DONE"), "eventType must be one of"),
        (changed(job=None), "needs a `job`"),
        (changed(job={"namespace": "x", "name": " "}), "job.name"),
        (changed(job={"namespace": "x", "name": "\ud800"}), "surrogates"),
        (changed(inputs=[{"name": "a"}]), "`namespace` - at `$.inputs[0]`"),
        (changed(outputs=[dataset("b", schema={"fields": "x"})]), "facets.schema.fields"),
        (changed(outputs=[dataset("b", schema=schema("x" * 901))]), "limit of 900 bytes"),
        (changed(job={"namespace": "x", "name": "j" * 500}), "limit of 500 characters"),
        (changed(inputs=[dataset("a")] * 300, outputs=[dataset("b")] * 300), "50,000 edges"),
    ],
    ids=lambda text: text[:20],
)
def test_one_bad_event_refuses_the_file(cli, tmp_path, sqlite_catalog, third_line, cause):
    (tmp_path / "events.jsonl").write_text(f"{LINES}\n{third_line}")
    result = cli("sync", "--openlineage", "events.jsonl")
    assert result.code == 2
    assert "events.jsonl:3: " in result.err
    assert cause in " ".join(result.err.split())
    assert (sqlite_catalog.revision, sqlite_catalog.sources()) == (0, [])


def test_the_line_of_a_bad_event_in_an_array():
    text = f"[\n{changed()},\n\n{changed(eventTime=None)}\n]"
    with pytest.raises(BadInput, match="the request:4: "):
        parse_events(text.encode())


@pytest.mark.parametrize(
    "body", [b"", b"[]", gzip.compress(LINES.encode())[:-9], b"\xff{}"], ids=len
)
def test_an_empty_or_damaged_body_is_refused(body):
    with pytest.raises(BadInput):
        parse_events(body)


def test_the_limit_counts_what_gzip_unpacks_to():
    with pytest.raises(LimitExceeded, match="16 MiB"):
        parse_events(gzip.compress(b" " * MAX_BODY_BYTES + LINES.encode(), 1))
