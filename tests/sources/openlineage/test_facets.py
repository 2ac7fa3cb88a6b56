"""What the facets of real producers mean."""

import pytest

from catalog.model.kinds import NodeKind
from tests.graphs import whole_graph
from tests.sources.openlineage.events import (
    DATABASE,
    at,
    certainty,
    dataset,
    derives,
    event,
    feeds,
    field,
    node,
    of_type,
    schema,
    send,
    stored,
)


def run(catalog, inputs, outputs, **job_facets):
    done = event("COMPLETE", "r", 1, inputs, outputs, job_facets=job_facets)
    send(catalog, event("START", "r", 0), done)


def table(name, **more):
    return {"type": "DATASET", "namespace": DATABASE, "name": name, **more}


def tags(*each):
    return {"tags": [dict(zip(("key", "value", "field"), tag, strict=False)) for tag in each]}


def flagged(catalog):
    nodes = [*catalog.nodes(NodeKind.DATASET), *catalog.nodes(NodeKind.COLUMN)]
    return {each.name for each in nodes if each.props.get("pii")}


def test_airflows_default_owner_is_nobody(sqlite_catalog):
    owners = {"owners": [{"name": "airflow"}, {"name": "finance"}]}
    run(sqlite_catalog, ["a"], ["b"], ownership=owners, **of_type("AIRFLOW"))
    assert [each.name for each in sqlite_catalog.nodes(NodeKind.GROUP)] == ["finance"]


def test_a_dbt_test_is_no_consumer(sqlite_catalog):
    run(sqlite_catalog, ["a"], [], **of_type("DBT", jobType="TEST"))
    assert sqlite_catalog.nodes(NodeKind.CONSUMER) == []


def test_tags_flag_tables_and_columns_on_either_side(sqlite_catalog):
    read = dataset("a", tags=tags(("PII", "email", "contact"), ("tier", "gold")))
    written = dataset(
        "b",
        schema=schema("address", "id", "city", "phone"),
        tags=tags(
            ("pii", "true", "address.street"),
            ("pii", "false", "id"),
            ("class", "non-pii", "city"),
            ("class", "PII", "phone"),
        ),
    )
    whole = dataset("c", tags=tags(("contains_pii", True)))
    run(sqlite_catalog, [read], [written, whole], tags=tags(("nightly", "nightly")))
    assert flagged(sqlite_catalog) == {"contact", "address", "phone", "c"}
    assert sqlite_catalog.node(node("a")).props["tags"] == ["tier=gold"]
    assert sqlite_catalog.node("job:spark/load").props["tags"] == ["nightly"]


def test_a_case_on_a_column_tests_its_value(sqlite_catalog):
    uses = [field("a", "email", "INDIRECT", "CONDITIONAL"), field("a", "id", "INDIRECT", "FILTER")]
    lineage = {"fields": {"is_x": {"inputFields": uses}}}
    run(sqlite_catalog, ["a"], [dataset("b", schema=schema("is_x"), columnLineage=lineage)])
    edges = [e for e in whole_graph(sqlite_catalog)[1].values() if e.kind == "DERIVES"]
    assert {(e.start[-2:], e.evidence[0].derivation, e.evidence[0].reveals) for e in edges} == {
        ("il", "computed", "test"),
        ("id", "filters", "value"),
    }


@pytest.mark.parametrize("name", ["", "source", "app.public.source"])
def test_a_cte_or_a_blank_is_no_table(sqlite_catalog, name):
    lineage = {"fields": {"email": {"inputFields": [field(name, "email")]}}}
    people = dataset("app.s.people", schema=schema("id", "email"))
    run(sqlite_catalog, [people], [dataset("contacts", columnLineage=lineage)])
    assert feeds(sqlite_catalog) == {"app.s.people>contacts"}
    assert derives(sqlite_catalog) == {"people.email>contacts.email?"}
    assert certainty(sqlite_catalog.origins(node("contacts"), column="email"))["email"] is False
    assert [each.code for each in sqlite_catalog.findings()] == ["unlisted-table"]


def test_column_lineage_may_shorten_the_name_of_an_input(sqlite_catalog):
    lineage = {"fields": {"email": {"inputFields": [field("s.people", "email")]}}}
    run(sqlite_catalog, ["app.s.people"], [dataset("contacts", columnLineage=lineage)])
    assert derives(sqlite_catalog) == {"people.email>contacts.email"}


def test_dbts_schema_may_lack_columns(sqlite_catalog):
    def model(reads, name, column):
        lineage = {"fields": {column: {"inputFields": [field(reads, column)]}}}
        read, written = (dataset(each, schema=schema("id")) for each in (reads, name))
        written["facets"]["columnLineage"] = lineage
        return event("COMPLETE", name, 1, [read], [written], name, of_type("DBT"))

    send(sqlite_catalog, model("people", "contacts", "id"), model("contacts", "mailing", "email"))
    assert sqlite_catalog.findings() == []
    assert certainty(sqlite_catalog.origins(node("mailing"), column="email"))["id"] is False


def test_the_lineage_facet_pairs_inputs_with_outputs(sqlite_catalog):
    own_job = {"type": "JOB"}
    entries = [
        table("ledger", inputs=[table("orders")]),
        table("contacts", fields={"mail": {"inputs": [table("people", field="email")]}}),
        table("calendar", inputs=[]),
        table("report", inputs=[own_job]),
        own_job | {"inputs": [table("rates")]},
    ]
    outputs = ["ledger", "contacts", "calendar"]
    run(sqlite_catalog, ["orders", "people"], outputs, lineage={"entries": entries})
    assert feeds(sqlite_catalog) == {"orders>ledger", "people>contacts", "rates>report"}
    assert derives(sqlite_catalog) == {"people.email>contacts.mail"}
    send(sqlite_catalog, event("COMPLETE", "fill", 2, ["raw"], ["people"], job="fill"))
    assert list(sqlite_catalog.outdated()) == [node("contacts")]


def test_a_dataset_event_gives_the_lineage_of_a_view(sqlite_catalog):
    for minute, source in enumerate("ab"):
        view = dataset("view", lineage={"inputs": [table(source)]})
        send(sqlite_catalog, {"eventTime": at(minute), "dataset": view})
    assert feeds(sqlite_catalog) == {"b>view"}


CHAIN = ["raw", "step1", "step2"], ["step1", "step2", "result"]


def test_a_script_with_no_sql_makes_no_cycle_and_says_what_is_unknown(sqlite_catalog):
    run(sqlite_catalog, *CHAIN)
    assert not feeds(sqlite_catalog) & {"step1>step2", "step2>step1"}
    assert sqlite_catalog.outdated() == {}
    assert [each.code for each in sqlite_catalog.findings()] == ["unordered-tables"]
    answer = sqlite_catalog.impact(node("step1"))
    assert set(certainty(answer)) == {"result"}
    assert "UNCERTAIN_REFERENCE" in {each.code for each in answer.gaps}


def test_the_sql_of_a_script_orders_its_tables(sqlite_catalog):
    script = """
        BEGIN;
        INSERT INTO step1 SELECT * FROM raw;
        CREATE TEMP TABLE scratch AS SELECT id FROM step1;
        INSERT INTO step2 (id) SELECT id FROM scratch;
        CREATE TABLE result AS SELECT max(id) AS top FROM step2;
        COMMIT
    """
    run(sqlite_catalog, *CHAIN, sql={"query": script})
    assert feeds(sqlite_catalog) == {"raw>step1", "step1>step2", "step2>result"}
    assert derives(sqlite_catalog) == {"step1.id>step2.id", "step2.id>result.top"}
    assert sqlite_catalog.outdated() == {}
    assert sqlite_catalog.findings() == []


def test_sql_gives_the_columns_that_the_producer_does_not(sqlite_catalog):
    sql = "INSERT INTO mart.totals SELECT city, sum(fare) FROM trips WHERE paid GROUP BY 1"
    trips = dataset("app.s.trips", schema=schema("city", "fare", "paid", "driver"))
    totals = dataset("app.mart.totals", schema=schema("place", "total"))
    run(sqlite_catalog, [trips], [totals], sql={"query": sql})
    assert derives(sqlite_catalog) == {
        "trips.city>totals.place",
        "trips.fare>totals.total",
        "trips.paid>totals",
        "trips.city>totals",
    }
    assert certainty(sqlite_catalog.impact(node("app.s.trips"), column="driver")) == {}


def test_sql_may_come_before_the_tables(sqlite_catalog):
    sql = {"sql": {"query": "INSERT INTO b (x) SELECT y FROM a"}}
    send(sqlite_catalog, event("START", "r", 1, job_facets=sql))
    send(sqlite_catalog, event("COMPLETE", "r", 2, ["a"], ["b"]))
    assert derives(sqlite_catalog) == {"a.y>b.x"}


@pytest.mark.parametrize(
    "sql",
    [
        "INSERT INTO b (x) SELEC y FROM a",
        "INSERT INTO b (x) SELECT y FROM a_view_of_the_session",
        "INSERT INTO b (x) SELECT y FROM a; CALL more()",
        "INSERT INTO b SELECT y FROM a",
    ],
)
def test_sql_that_is_not_understood_clears_no_column(sqlite_catalog, sql):
    run(sqlite_catalog, [dataset("a", schema=schema("y", "z"))], ["b"], sql={"query": sql})
    assert feeds(sqlite_catalog) == {"a>b"}
    assert certainty(sqlite_catalog.impact(node("a"), column="z")) == {"b": False}


@pytest.mark.slow
@pytest.mark.parametrize("namespace", ["postgres://db", "mysql://db", "bigquery", "somewhere"])
@pytest.mark.parametrize(
    "sql",
    [
        "CREATE TABLE b AS SELECT y, 'hunter2', 4111111111, concat(y, 'hunter2') FROM a",
        "INSERT INTO b (x) SELECT y FROM a WHERE y IN ('hunter2', 4111111111) -- hunter2",
        "CREATE TABLE b AS SELECT y -> 'hunter2', y['hunter2'], INTERVAL '4111111111' DAY FROM a",
        "CREATE TABLE b AS SELECT * FROM a PIVOT (sum(n) FOR y IN ('hunter2'))",
        "CREATE TABLE b AS SELECT y FROM a, read_csv('s3://hunter2'), 'hunter2.csv'",
        "CREATE USER etl PASSWORD hunter2; INSERT INTO b VALUES ($$hunter2$$, 'hunter2",
        "COPY b FROM 's3://x' CREDENTIALS 'hunter2'",
        'CREATE TABLE b AS SELECT y, "hunter2" FROM a WHERE y = "hunter2"',
    ],
)
def test_no_literal_of_the_sql_is_kept(sqlite_catalog, namespace, sql):
    if namespace.startswith("postgres"):  # where double quotes make a name
        sql = sql.replace('"', "'")
    a, b = ({"namespace": namespace, "name": name} for name in "ab")
    run(sqlite_catalog, [a], [b], sql={"query": sql})
    assert feeds(sqlite_catalog) == {"a>b"}
    kept = stored(sqlite_catalog)
    assert "hunter2" not in kept
    assert "4111111111" not in kept


def test_an_error_that_quotes_the_sql_loses_its_strings(sqlite_catalog):
    sql = "INSERT INTO b SELECT y FROM a WHERE y = 'hunter2'"
    error = {"message": f"Can't read 'y' in: {sql}"}
    facets = {"sql": {"query": sql}}
    send(sqlite_catalog, event("FAIL", "r", 1, ["a"], ["b"], job_facets=facets, errorMessage=error))
    (failure,) = sqlite_catalog.show(node("b")).recent_runs
    assert failure.error == "Can't read 'y' in: INSERT INTO b SELECT y FROM a WHERE y = '?'"


def test_sql_shows_a_listed_cte_or_temporary_table_to_be_none(sqlite_catalog):
    sql = """
        CREATE TEMP TABLE scratch AS
        WITH source AS (SELECT * FROM s.people), people AS (SELECT id FROM source) FROM people;
        INSERT INTO s.contacts (id) SELECT id FROM scratch
    """
    inputs = ["app.s.people", "app.public.source", "app.public.scratch"]
    facet = {"query": sql, "dialect": "duckdb"}
    run(sqlite_catalog, inputs, ["app.s.contacts", "app.public.scratch"], sql=facet)
    assert feeds(sqlite_catalog) == {"app.s.people>app.s.contacts"}
    assert derives(sqlite_catalog) == {"people.id>contacts.id"}


def test_a_star_fills_the_columns_of_the_outputs_schema(sqlite_catalog):
    sql = {"query": "CREATE TABLE b AS SELECT *, 1 AS n FROM a"}
    run(sqlite_catalog, ["a"], [dataset("b", schema=schema("x", "n"))], sql=sql)
    assert derives(sqlite_catalog) == {"a.x>b.x"}


def test_a_dbt_source_is_the_table_that_its_identifier_names(sqlite_catalog):
    facets = {"jobType": {"integration": "DBT"}, "sql": {"query": "select id from lake.raw.t_01"}}
    sent = event("COMPLETE", "r", 1, ["lake.raw.orders"], ["lake.marts.paid"], job_facets=facets)
    send(sqlite_catalog, sent)
    assert [hit.node.name for hit in sqlite_catalog.origins("paid").hits] == ["t_01"]
