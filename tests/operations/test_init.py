"""`init`."""

import gzip
import json
from dataclasses import replace

import duckdb
import psycopg
import pytest
import yaml

from catalog.service.config import load_config
from catalog.sources import registry
from catalog.sources.discovery import Found
from tests.olc.files import SHOP, contract, write
from tests.olc.test_odcs import SHOP as ODCS

SECRET = "hunter2-s3cret"
PROFILES = f"""\
shop:
  target: prod
  outputs:
    dev: {{type: postgres, host: localhost, dbname: toy}}
    prod:
      type: postgres
      host: db.example.com
      port: 6432
      dbname: "{{{{ env_var('DB', '{SECRET}') }}}}"
      user: etl
      password: {SECRET}
config: {{send_anonymous_usage_stats: false}}
"""
EVENT = json.dumps({"eventTime": "2026-01-01T00:00:00Z", "job": {"namespace": "n", "name": "j"}})
LOG = "2026-01-01 10:00:00.000 UTC [7] user=a,db=d,app= LOG:  statement: SELECT 1\n"


@pytest.fixture
def init(sqlite_catalog, tmp_path):
    """The sources that are in force, and those that are commented out."""

    def run(files):
        report = sqlite_catalog.init(write(tmp_path / "repo", files))
        ready = yaml.safe_load(report.text)["sources"] or {}
        assert list(load_config(tmp_path / "repo" / "lineage.yaml").entries) == list(ready)
        return list(ready.values()), [each.settings for each in report.sources if each.needs]

    return run


@pytest.mark.slow
def test_a_repository_with_everything(init, tmp_path):
    (tmp_path / "repo").mkdir()
    duckdb.connect(tmp_path / "repo" / "local.db").close()
    ready, waiting = init(
        {
            **{f"mesh/{name}": text for name, text in SHOP.items()},
            "governance/shop.yaml": ODCS,
            "docker-compose.yml": "services: {}",
            "api/openapi.yaml": "openapi: 3.0.0\ninfo: {title: A}\ntags: []",
            "dbt/dbt_project.yml": "name: shop",
            "dbt/profiles.yml": PROFILES,
            "dbt/models/a.sql": "select 1",
            "dbt/target/manifest.json": '{"metadata": {"dbt_schema_version": "v12"}}',
            "dbt/dbt_packages/utils/dbt_project.yml": "name: utils",
            "unbuilt/dbt_project.yml": "name: other",
            "web/manifest.json": '{"name": "An app"}',
            "etl/pg/a.sql": "CREATE TABLE a (id bigserial, doc jsonb)",
            "etl/ms sql: old/b.SQL": "SELECT * INTO dbo.b FROM dbo.a\r\nGO\r\n".encode("utf-16"),
            "events/1.jsonl": EVENT,
            "events/old/2.jsonl.gz": gzip.compress(EVENT.encode()),
            "logs/postgresql.log": LOG,
            "logs/app.log": "started\n",
            "exports/bq.csv": "job_id,creation_time,query\n1,2026-01-01,SELECT 1\n",
            "exports/searches.csv": "time,query\n2026-01-01,shoes\n",
            "cache.db": "SQLite format 3",
            "tests/fixtures/a.yaml": contract("a"),
            "node_modules/x/a.sql": "SELECT 1",
            "env/pyvenv.cfg": "",
            "env/lib/a.sql": "SELECT 1",
        }
    )
    assert sorted(ready, key=str) == [
        {"database": "local.db"},
        {"dbt": "dbt"},
        {"mesh": "governance"},
        {"mesh": "mesh/sales"},
        {"openlineage": "events"},
        {"query_log": "exports/bq.csv", "dialect": "bigquery"},
        {"query_log": "logs/postgresql.log", "dialect": "postgres"},
        {"sql": "etl/ms sql: old", "dialect": "tsql"},
        {"sql": "etl/pg", "dialect": "postgres"},
    ]
    assert waiting == [
        {"mesh": "tests/fixtures"},
        {"dbt": "unbuilt"},
        {"database_env": "SHOP_DATABASE_URL"},
    ]


def test_a_profile_gives_a_hint_and_no_secret(cli, tmp_path, monkeypatch):
    write(tmp_path, {"profiles.yml": PROFILES})
    printed = cli("init", "--json")
    assert "postgresql://USER@db.example.com:6432/DATABASE" in printed.out
    monkeypatch.setenv("SHOP_DATABASE_URL", f"postgresql://ro:{SECRET}@db/shop")
    again = cli("init", "--force")
    written = (tmp_path / "lineage.yaml").read_text()
    assert yaml.safe_load(written) == {
        "sources": {"database": {"database_env": "SHOP_DATABASE_URL"}}
    }
    assert SECRET not in printed.out + again.out + written


@pytest.mark.parametrize(
    ("files", "dialect", "said"),
    [
        ({"a.sql": "CREATE TABLE a (id int AUTO_INCREMENT)"}, "mysql", "guess, from 'auto_incr"),
        ({"a.sql": "-- was jsonb\nSELECT 1"}, None, "could not be told"),
        ({"a.sql": "SELECT 1", "c.yaml": ODCS}, "postgres", "guess, from the other sources"),
        ({"a.sql": "SELECT jsonb", ".sqlfluff": "dialect = duckdb"}, "duckdb", ".sqlfluff"),
        ({"a.sql": "SELECT jsonb", "b.sql": "GO"}, "postgres", "1 look like tsql"),
    ],
)
def test_a_guess_says_what_it_rests_on(sqlite_catalog, tmp_path, files, dialect, said):
    report = sqlite_catalog.init(write(tmp_path / "repo", files))
    [found] = [each for each in report.sources if "sql" in each.settings]
    assert found.settings.get("dialect") == dialect
    assert said in report.text


@pytest.mark.parametrize("name", ["lineage.yaml", "lineage.yml"])
def test_a_file_that_is_there_is_kept(cli, tmp_path, name):
    write(tmp_path, {name: "# mine", "a.yaml": contract("a")})
    refused, shown = cli("init"), cli("init", ".", "--dry-run")
    assert (refused.code, shown.code, (tmp_path / name).read_text()) == (2, 0, "# mine")
    assert "--force" in refused.err
    assert "mesh: ." in shown.out
    assert cli("init", "--force").code == cli("sync").code == 0


def test_a_plugin_finds_its_own(sqlite_catalog, tmp_path, monkeypatch):
    def discover(repository):
        return [Found({"app_db": each}, "Mine.") for each in repository.files(".app")]

    kinds = registry.source_types()
    monkeypatch.setitem(kinds, "app_db", replace(kinds["app_db"], discover=discover))
    report = sqlite_catalog.init(write(tmp_path / "repo", {"a/x.app": "", "b/x.app": ""}))
    assert yaml.safe_load(report.text)["sources"] == {
        "app-x": {"app_db": "a/x.app"},
        "app-x-2": {"app_db": "b/x.app"},
    }


def test_from_a_repository_and_a_login_to_column_lineage(cli, postgres, tmp_path, monkeypatch):
    with psycopg.connect(url := postgres.new_database(), autocommit=True) as connection:
        connection.execute(
            "CREATE TABLE orders (id int, price numeric); CREATE TABLE daily (revenue numeric);"
            "CREATE VIEW board AS SELECT revenue * 2 AS outlook FROM daily"
        )
    write(tmp_path, {"cron/daily.sql": "INSERT INTO daily SELECT sum(price) FROM orders;"})
    monkeypatch.setenv("LINEAGE_DATABASE_URL", url)
    assert (cli("init").code, cli("sync").code) == (0, 0)
    hits = cli("impact", "orders", "--column", "price", "--certain", "--json").json["hits"]
    assert {"revenue", "outlook"} <= {each["name"] for each in hits}
    tables = cli("coverage", "--json").json["tables"]
    assert (tables["total"], tables["certain"], tables["withoutInput"]) == (3, 2, 1)
    assert (tables["owned"], tables["withContact"]) == (3, 0)
    assert cli("coverage", "--json").json["gaps"] == []
