import gzip
import json

import msgspec
import pytest

from catalog.model import ids
from catalog.model.errors import BadInput, LimitExceeded
from catalog.model.kinds import NodeKind
from catalog.sources.openlineage.reader import MAX_BODY_BYTES, parse_events, read_events
from tests.shared_data import shared
from tests.sources.openlineage.events import at, dataset, event, feeds, node, schema, send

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
        (changed(outputs=[dataset("b" * 901)]), "limit of 900 bytes"),
        (changed(job={"namespace": "x", "name": "j" * 500}), "limit of 500 characters"),
        (changed(inputs=[dataset("a")] * 300, outputs=[dataset("b")] * 300), "50,000 edges"),
    ],
    ids=lambda text: text[:20],
)
@pytest.mark.slow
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


@pytest.mark.parametrize(
    ("output", "job", "run", "told"),
    [
        ({"documentation": "text"}, {}, {}, "'documentation' of 'b'"),
        ({"columnLineage": {"fields": [1]}}, {}, {}, "columnLineage.fields"),
        ({"ownership": {"owners": [{"name": "x" * 901}]}}, {}, {}, "limit of 900 bytes"),
        ({"documentation": {"description": "\ud800"}}, {}, {}, "surrogates"),
        ({"version": {"changedAt": "soon"}}, {}, {}, "ISO 8601"),
        ({"symlinks": {"identifiers": [{"name": ""}]}}, {}, {}, "'symlinks' of 'b'"),
        ({}, {"sql": {"query": ["SELECT 1"]}}, {}, "'sql' of the job"),
        ({}, ["no", "object"], {}, "facets of the job"),
        ({}, {}, {"parent": {"run": 7}}, "'parent' of the run"),
    ],
)
def test_an_odd_facet_costs_only_itself(sqlite_catalog, output, job, run, told):
    written = dataset("b", 7, schema=schema("x"), **output)
    send(sqlite_catalog, event("COMPLETE", "1", 1, ["a"], [written], job_facets=job, **run))
    assert feeds(sqlite_catalog) == {"a>b"}
    assert sqlite_catalog.node(node("b"), column="x").props["type"] == "text"
    assert [each.rows_written for each in sqlite_catalog.show(node("b")).recent_runs] == [7]
    (finding,) = sqlite_catalog.findings()
    assert (finding.code, finding.node) == ("unreadable-facet", "job:spark/load")
    assert told in finding.message
    send(sqlite_catalog, event("COMPLETE", "2", 2, ["a"], ["b"]))
    assert sqlite_catalog.findings() == []


def test_a_table_with_a_blank_name_costs_only_itself(sqlite_catalog):
    send(sqlite_catalog, event("COMPLETE", "r", 1, ["a", ""], ["b"]))
    assert feeds(sqlite_catalog) == {"a>b"}
    assert ["name is blank" in each.message for each in sqlite_catalog.findings()] == [True]


def test_what_was_read_reads_the_same_when_a_client_sends_it_on():
    facets = {"sql": {"query": "INSERT INTO b (x) SELECT y FROM a"}, "ownership": 7}
    events = parse_events(changed(job={"namespace": "n", "name": "j", "facets": facets}).encode())
    assert events[0].queries
    assert events[0].dropped
    assert parse_events(msgspec.json.encode(events)) == events


@pytest.mark.slow
def test_the_events_of_real_producers(cli, sqlite_catalog):
    for folder in ("data-rentgen", "compatibility-tests"):
        assert cli("sync", "--openlineage", shared("openlineage", folder)).code == 0
    assert feeds(sqlite_catalog) >= {
        "food_delivery.public.top_delivery_times>food_delivery.public.popular_orders_day_of_week",
        "demo_schema.source_table>demo_schema.target_table",
        "input_topic>output_topic",
        "mock-project.test.upload>mock-project.test.upload_cp",
    }
    assert {each.code for each in sqlite_catalog.findings()} <= {"conflict"}
    assert "group:airflow" not in {each.id for each in sqlite_catalog.nodes(NodeKind.GROUP)}
    # One task drops this table, and the next creates it again.
    assert "status" not in sqlite_catalog.node("popular_orders_day_of_week").props


@pytest.mark.parametrize("before", ['a "quoted" word', "a folder\\", '\\"', "é\n"])
def test_a_secret_is_found_after_any_escaped_text(before):
    described = [
        dataset(name, documentation={"description": text})
        for name, text in (("a", before), ("b", "postgres://etl:hunter2@db"))
    ]
    [read] = parse_events(json.dumps(event("COMPLETE", "r", 1, [], described)).encode())
    texts = [each.said.documentation.description for each in read.outputs]
    assert texts == [before, "postgres://etl:***@db"]
