"""Contracts, lineage.yaml, OpenLineage events, dbt manifests and backups, as far as the store."""

import json
import shutil
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from catalog import Catalog
from catalog.model.errors import LineageError
from catalog.olc.yaml_file import TextFile, parse
from catalog.service.backup.restore import restore
from catalog.service.backup.save import back_up
from catalog.service.config import load_config
from catalog.sync.rebuild import differences
from tests.fuzz.mutations import done_or_refused, examples, made_of, mangled, promptly, reshaped
from tests.graphs import tables, whole_graph
from tests.shared_data import ROOT

MESH = ROOT / "contracts"
FILES = sorted(path.relative_to(MESH) for path in MESH.rglob("*.yaml"))
CONFIG = {
    "environment": "prod",
    "set": {"catalog": "main"},
    "sources": {"sales": {"mesh": "a", "overdue_after": "26h"}, "app": {"app_db_env": "URL"}},
    "teams": {"Data": ["data-eng", "data@example.com"]},
    "namespaces": [{"namespace": "postgres://db", "prefix": "a.", "becomes": "b."}],
}
ORDERS = {"namespace": "postgres://db.example.com:5432", "name": "shop.public.orders"}
EVENT = {
    "eventType": "COMPLETE",
    "eventTime": "2026-03-31T10:00:00Z",
    "run": {"runId": "0190a1b2-0000-7000-8000-000000000001", "facets": {"parent": {"run": {}}}},
    "job": {
        "namespace": "airflow",
        "name": "daily.totals",
        "facets": {"ownership": {"owners": [{"name": "user:ada@example.com", "type": "OWNER"}]}},
    },
    "inputs": [ORDERS | {"facets": {"version": {"datasetVersion": "7"}}}],
    "outputs": [
        {
            "namespace": "s3://lake",
            "name": "/totals",
            "facets": {
                "schema": {"fields": [{"name": "total", "type": "int"}]},
                "symlinks": {"identifiers": [{"namespace": "hive://h", "name": "db.totals"}]},
                "columnLineage": {"fields": {"total": {"inputFields": [ORDERS | {"field": "n"}]}}},
            },
            "outputFacets": {"outputStatistics": {"rowCount": 3}},
        }
    ],
}


def resource(unique_id, *parents, **more):
    place = {"database": "db", "schema": "main", "original_file_path": "models/a.sql"}
    columns = {"id": {"name": "id", "data_type": "int", "meta": {"pii": True}}}
    about = {"unique_id": unique_id, "name": unique_id.split(".")[-1], "columns": columns}
    return {unique_id: about | place | {"depends_on": {"nodes": list(parents)}} | more}


MANIFEST = {
    "metadata": {"dbt_schema_version": "/dbt/manifest/v12.json", "adapter_type": "duckdb"},
    "sources": resource("source.p.shop.orders", source_name="shop"),
    "nodes": resource(
        "model.p.totals",
        "source.p.shop.orders",
        compiled_code="select id, count(*) as n from db.main.orders where id > 1 group by 1",
        config={"materialized": "table", "meta": {"owner": "ada@example.com"}, "tags": ["a"]},
    ),
    "exposures": resource(
        "exposure.p.board", "model.p.totals", type="dashboard", owner={"email": "b@example.com"}
    ),
}


def broken(value, dump):
    return mangled(dump(value).encode()) | reshaped(value).map(lambda each: dump(each).encode())


@contextmanager
def scratch():
    with TemporaryDirectory() as folder, Catalog(Path(folder, "home")) as catalog:
        yield Path(folder), catalog


def assert_syncs_or_is_refused(catalog, **source):
    with promptly():
        try:
            catalog.sync(**source)
        except LineageError:
            assert catalog.revision == 0
        else:
            assert catalog.store.read(differences) == []


@pytest.mark.parametrize(("kind", "sound"), [("openlineage", EVENT), ("dbt", MANIFEST)])
def test_what_is_broken_below_is_sound_to_begin_with(sqlite_catalog, tmp_path, kind, sound):
    (tmp_path / "sound.json").write_text(json.dumps(sound))
    sqlite_catalog.sync(**{kind: tmp_path / "sound.json"})
    assert "DERIVES" in {link.kind for link in whole_graph(sqlite_catalog)[1]}


@examples(500)
@given(
    made_of("a: ", "\n", "  ", "- ", "&a ", "*a", "<<: ", "[", "{", "}", "]", "!!str ", "1", "|\n")
    | mangled((MESH / "sales/shop/_system.yaml").read_text())
)
def test_yaml(text):
    with done_or_refused():
        document = parse(TextFile(Path("a.yaml"), "a.yaml", "a.yaml", text))
        assert json.dumps(document.data, ensure_ascii=False).encode().startswith(b"{")


@pytest.mark.slow
@examples(100)
@given(st.sampled_from(FILES), st.data())
def test_a_contract_or_a_registry(file, data):
    content = data.draw(broken(yaml.safe_load((MESH / file).read_text()), yaml.safe_dump))
    with scratch() as (folder, catalog):
        shutil.copytree(MESH / file.parts[0], folder / file.parts[0])
        (folder / file).write_bytes(content)
        whole = file.name.startswith("_")
        assert_syncs_or_is_refused(catalog, mesh=folder / (file.parent if whole else file))


@examples(150)
@given(broken(CONFIG, yaml.safe_dump))
def test_lineage_yaml(tmp_path, content):
    (tmp_path / "lineage.yaml").write_bytes(content)
    with done_or_refused():
        assert all(
            entry.kind.key in {*entry.settings, *entry.variables}
            for entry in load_config(tmp_path / "lineage.yaml").entries.values()
        )


@pytest.mark.slow
@examples(100)
@given(broken(EVENT, json.dumps))
def test_an_openlineage_event(content):
    with scratch() as (folder, catalog):
        (folder / "event.json").write_bytes(content)
        assert_syncs_or_is_refused(catalog, openlineage=folder / "event.json")


@examples(100)
@given(broken(MANIFEST, json.dumps))
@pytest.mark.slow
def test_a_dbt_manifest(content):
    with scratch() as (folder, catalog):
        (folder / "manifest.json").write_bytes(content)
        assert_syncs_or_is_refused(catalog, dbt=folder / "manifest.json")


@pytest.fixture(scope="module")
def saved():
    with scratch() as (folder, catalog):
        catalog.sync_claims(tables("a>b"))
        back_up(catalog, folder / "sound.zip")
        return (folder / "sound.zip").read_bytes(), whole_graph(catalog)


@examples(150)
@given(st.data())
def test_a_backup_is_restored_exactly_or_refused(saved, data):
    content, graph = saved
    with scratch() as (folder, catalog), done_or_refused():
        (folder / "broken.zip").write_bytes(data.draw(mangled(content)))
        restore(catalog, folder / "broken.zip")
        assert whole_graph(catalog) == graph
