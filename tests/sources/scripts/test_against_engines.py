"""What `impact` predicts of random scripts, against what changes when real engines run them."""

import duckdb
import psycopg
import pytest

from tests.sql.random_scripts import definitions, observed, random_script

pytestmark = pytest.mark.slow

SEEDS = range(6)


@pytest.fixture(params=["duckdb", "postgres"])
def engine(request):
    if request.param == "duckdb":
        connection = duckdb.connect(config={"threads": 1})
    else:
        url = request.getfixturevalue("postgres").new_database()
        connection = psycopg.connect(url, autocommit=True, prepare_threshold=None)
    with connection:
        connection.execute(";".join(definitions()))
        yield request.param, connection


def predicted(catalog, schema, column, **narrowing):
    hits = catalog.impact(f"{schema}.{column[0]}", column=column[1], **narrowing).hits
    columns = (hit.node for hit in hits if hit.node.kind == "Column")
    return {(catalog.node(each.props["dataset"]).name, each.name) for each in columns}


def test_all_that_changes_is_predicted_and_certain_values_do_change(
    engine, sqlite_catalog, tmp_path
):
    dialect, database = engine
    scripts = {f"s{seed}": random_script(seed, dialect) for seed in SEEDS}
    (folder := tmp_path / "sql").mkdir()
    for schema, script in scripts.items():
        for name, statements in (("tables", definitions()), ("load", script.statements)):
            sql = ";\n".join([f"SET search_path = {schema}", *statements])
            (folder / f"{schema}_{name}.sql").write_text(sql)
    sqlite_catalog.sync(sql=folder, dialect=dialect)
    assert not sqlite_catalog.findings()

    claimed = confirmed = 0
    for schema, script in scripts.items():
        for column, changed in observed(database, script).items():
            assert changed <= predicted(sqlite_catalog, schema, column), (column, script.statements)
            if column[1] != "k":  # Another order of the same keys changes no column of keys.
                values = predicted(sqlite_catalog, schema, column, values_only=True, certain=True)
                claimed, confirmed = claimed + len(values), confirmed + len(values & changed)
    print(f"{confirmed} of {claimed} predicted values changed")
    assert claimed > 20 * len(SEEDS)
    assert confirmed >= 0.95 * claimed
