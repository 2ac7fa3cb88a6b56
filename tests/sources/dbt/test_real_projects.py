"""Two companies' dbt projects, against their catalog.json and against sqlglot's own lineage."""

import gzip
import json
from collections import defaultdict
from fnmatch import fnmatch

import pytest
from sqlglot import exp
from sqlglot.errors import OptimizeError
from sqlglot.lineage import lineage
from sqlglot.schema import MappingSchema

from catalog import Catalog
from catalog.model import ids
from catalog.store.collections import RUNS
from tests.graphs import whole_graph
from tests.shared_data import shared

pytestmark = pytest.mark.slow

# sqlglot finds too little in these models. Each input was read from the SQL: a column comes from
# the first pattern that fits its name, and `=` is the column of that name.
SETTLED = {
    # A table function in FROM: XMLTABLE, UNNEST or json_array_elements.
    "stg_dailymed__package_label_section_images": (
        "stg_dailymed__package_label_sections",
        {"id": None, "image*": "media_list", "set_id": "=", "*_section_id": "id"},
    ),
    "stg_dailymed__*": ("dailymed", {"zip_file": "=", "*": "xml_content"}),
    "stg_fda_*__substances": ("fda_*_product", {"*": "="}),
    "stg_fda_*__classes": ("fda_*_product", {"class_*": "pharm_classes"}),
    "stg_fda_enforcement__json_ndcs": ("fda_enforcement", {"*": "openfda"}),
    "int_fda_packaging_subparts": ("int_fda_packaging_parts", {"subpart_*": "part_text", "*": "="}),
    # A star over a table that catalog.json lacks.
    "stg_ashp__*": ("ashp_shortage_list", {"id": "detail_url", "url": "detail_url", "*": "="}),
    "scorecard_data": ("int_inactive_ingredients_to_fda_enforcement_reports", {"*": "="}),
    "int_inactive_ingredients_to_fda_*": (
        "stg_fda_enforcement__json_ndcs",
        {"application_number": "app_num", "recall_number": "="},
    ),
    # `count(*)` with no alias.
    "int_dailymed_organization_metrics": (None, {"count": None}),
}


class Project:
    def __init__(self, folder, home):
        manifest, stored = (
            json.loads(gzip.decompress((folder / f"{name}.json.gz").read_bytes()))
            for name in ("manifest", "catalog")
        )
        self.dialect = manifest["metadata"]["adapter_type"]
        self.stored = stored["nodes"] | stored["sources"]
        self.models = {k: it for k, it in manifest["nodes"].items() if k.startswith("model.")}
        with Catalog(home) as catalog:
            catalog.sync(dbt=folder)
            self.nodes, edges, _ = whole_graph(catalog)
            self.runs = catalog.store.read(RUNS.scan)
        self.tables, self.columns, self.inputs = {}, defaultdict(list), defaultdict(list)
        for node in self.nodes.values():
            self.tables[node.props.get("details", {}).get("dbt_id")] = node
            self.columns[node.props.get("dataset")].append(node)
        for edge in edges.values():
            if edge.kind == "DERIVES":
                self.inputs[edge.end].append(edge)

    def ours(self, column):
        """Its inputs as `table.column`, through ephemeral models, which sqlglot sees as CTEs."""
        found = set()
        for start in (edge.start for edge in self.inputs[column]):
            is_ephemeral = start.startswith("column:dbt/")
            found |= (
                self.ours(start) if is_ephemeral else {start.rpartition(".")[2].replace("#", ".")}
            )
        return found

    def sqlglots(self):
        """Each model's name, with each column's inputs."""
        schema = defaultdict(lambda: defaultdict(dict))
        for table in self.stored.values():
            at = table["metadata"]
            schema[at["database"]][at["schema"]][at["name"]] = dict.fromkeys(
                table["columns"], "text"
            )
        known = MappingSchema(schema, dialect=self.dialect)
        for key, model in self.models.items():
            try:
                roots = lineage(
                    None,
                    model["compiled_code"],
                    known,
                    dialect=self.dialect,
                    trim_selects=False,
                    copy=False,
                )
            except OptimizeError:
                roots = {}
            yield self.tables[key], {name.lower(): _leaves(root) for name, root in roots.items()}


def _leaves(root):
    leaves = (each for each in root.walk() if isinstance(each.expression, exp.Table))
    named = ((each.expression.name, each.name.rpartition(".")[2].strip('"`')) for each in leaves)
    return {f"{table}.{column}".lower() for table, column in named if table and column != "*"}


@pytest.fixture(scope="module", params=["sagerx", "fivetran-stripe"])
def project(request, tmp_path_factory):
    return Project(shared("dbt", request.param), tmp_path_factory.mktemp("home"))


def test_every_stored_column_has_its_type(project):
    for key, table in project.stored.items():
        for name, column in table["columns"].items():
            node = project.nodes[ids.column(project.tables[key].id, name)]
            assert node.props["type"] == column["type"]


def test_generating_the_docs_is_no_run(project):
    assert project.runs == {}


def test_every_model_column_has_certain_lineage_or_a_formula(project):
    for table in map(project.tables.get, project.models):
        logic = table.props["logic"]
        assert "opaque" not in logic
        for column in project.columns[table.id]:
            evidence = [each for edge in project.inputs[column.id] for each in edge.evidence]
            assert not any(each.doubt for each in evidence), column.id
            assert evidence or column.name in logic["formulas"], column.id


def test_each_difference_from_sqlglot_is_settled_by_the_sql(project):
    def first(patterns, name):
        return next(value for pattern, value in patterns.items() if fnmatch(name, pattern))

    compared = 0
    for table, theirs in project.sqlglots():
        for column in project.columns[table.id]:
            ours, expected = project.ours(column.id), theirs.get(column.name.lower())
            compared += 1
            if ours != expected:
                assert ours >= (expected or set()), column.id
                parent, columns = first(SETTLED, table.name)
                source = first(columns, column.name)
                wanted = f"{parent}.{column.name if source == '=' else source}"
                more = [fnmatch(each, wanted) for each in ours - (expected or set())]
                assert more == ([True] if source else []), column.id
    assert compared in (890, 1574)
