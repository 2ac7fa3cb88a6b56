"""What each step and connector of Power Query does to a column's lineage."""

import pytest

from catalog import Catalog
from catalog.model.errors import BadInput
from tests.sources.power_bi.projects import (
    SERVER,
    field_id,
    from_shop,
    query,
    reached,
    source_columns,
    table,
    visual,
    write_model,
    write_report,
)

JOINED = 'Table.NestedJoin(Orders, {"buyer"}, People, {"id"}, "p", JoinKind.LeftOuter)'
GROUPED = 'Table.Group(Orders, {"city"}, {{"x", each List.Sum([total])}, {"n", Table.RowCount}})'
NATIVE = f'Value.NativeQuery({SERVER}, "SELECT total * 2 AS x FROM orders WHERE day > '

# A query with the column x; the columns that give x its value; and those that decide its rows.
STEPS = {
    "rename": ('Table.RenameColumns(Orders, {{"a", "x"}, {"x", "a"}})', "orders.a", "orders.x?"),
    "letter case": (
        'Table.RemoveColumns(Table.AddColumn(Orders, "x", each [X] + [b]), "X")',
        *("orders.X orders.b", ""),
    ),
    "filter": (
        "Table.SelectRows(Orders, each [paid] and _[n] > 1)",
        "orders.x",
        "orders.paid orders.n",
    ),
    "retype": (
        'Table.TransformColumnTypes(Orders, {{"x", type text}, {"y", Int64.Type}})',
        "orders.x",
        "orders.y?",
    ),
    "function": (
        'Table.AddColumn(Orders, "x", (row) => Net(row[total]))',
        "orders.total rates.vat",
        "",
    ),
    "merge": (
        f'Table.ExpandTableColumn({JOINED}, "p", {{"name"}}, {{"x"}})',
        *("people.name", "orders.buyer people.id"),
    ),
    "flat merge": (
        'Table.Join(Orders, "buyer", People, "id")',
        *("orders.x? people.x?", "orders.buyer people.id"),
    ),
    "append": (
        'Table.Combine({Orders, Table.RenameColumns(People, {"name", '
        '"x"})}) & #table({"x"}, {{1}})',
        *("orders.x people.name", ""),
    ),
    "group": (GROUPED, "orders.total", "orders.city"),
    "top": (
        'Table.FirstN(Table.Sort(Orders, {{"day", Order.Descending}}), 9)',
        "orders.x",
        "orders.day",
    ),
    "sort": ('Table.Sort(Orders, "day")', "orders.x", "orders.day?"),
    "distinct": ('Table.Distinct(Orders, {"id"})', "orders.x", "orders.id"),
    "split": (
        'Table.SplitColumn(Orders, "a", Splitter.SplitByNothing(), {"x", "y"})',
        "orders.a",
        "",
    ),
    "replace": (
        'Table.ReplaceValue(Orders, null, each [b], Replacer.ReplaceValue, {"x"})',
        *("orders.x orders.b", ""),
    ),
    "unpivot": ('Table.Unpivot(Orders, {"jan", "feb"}, "month", "x")', "orders.jan orders.feb", ""),
    "pivot": (
        'Table.Pivot(Orders[[k], [v]], List.Distinct(Orders[k]), "k", "v", List.Sum)',
        *("orders.v", "orders.k"),
    ),
    "foreign key": (
        'Table.ExpandRecordColumn(Orders, "public.people", {"name"}, {"x"})',
        "people.name",
        "",
    ),
    "parameter": ('if Stage = "live" then Orders else People', "orders.x", ""),
    "condition": (
        "if Date.Day(DateTime.LocalNow()) > 1 then Orders else People",
        "orders.x people.x",
        "",
    ),
    "steps out of order": ('let b = a, /* , */ a = Orders, c = People in b // "', "orders.x", ""),
    "list of tables": (
        f'Table.Combine(List.Transform({{"a", "b"}}, '
        f'each {SERVER}{{[Schema="public", Item=_]}}[Data]))',
        *("a.x b.x", ""),
    ),
    "native": (
        NATIVE + '\'" & Date.ToText(Date.From(1)) & "\'#(lf)")',
        "orders.total",
        "orders.day",
    ),
    "native with dynamic code": (
        NATIVE + '" & Date.ToText(Date.From(1)))',
        "orders.total?",
        "orders.day?",
    ),
    "query option": (
        'Sql.Database("ms", "erp", [Query="SELECT [label] AS x, * FROM dbo.items"])',
        *("items.label", ""),
    ),
    "unknown function": (
        'Table.Transpose(Table.SelectColumns(People, {"id", "name"}))',
        "people.id? people.name?",
        "",
    ),
    "dynamic rename": (
        "Table.RenameColumns(People[[id]], List.Zip({Orders[a]}))",
        "people.id? orders.a?",
        "",
    ),
    "dynamic selection": ("Table.SelectColumns(Orders, Table.ColumnNames(People))", "orders.x", ""),
    "syntax error": ("let a = People[[id]], b = Table.Foo(a, in b", "people.id?", ""),
}

NAVIGATION = (
    '{[Name="D", Kind="Database"]}[Data]{[Name="S", '
    'Kind="Schema"]}[Data]{[Name="T", Kind="Table"]}[Data]'
)
CONNECTORS = {
    'Sql.Database("tcp:Ms,1433", "d"){[Schema="s", Item="t"]}[Data]': "sqlserver/ms/d.s.t",
    'Sql.Databases("m2"){[Name="d"]}[Data]{[Schema="s", Item="t"]}[Data]': "sqlserver/m2/d.s.t",
    'MySQL.Database("my:3306", "d"){[Schema="d", Item="t"]}[Data]': "mysql/my/d.t",
    'Oracle.Database("ora:1521/D", [HierarchicalNavigation=true])'
    '{[Schema="S"]}[Data]{[Name="T"]}[Data]': "oracle/ora/d.s.t",
    'AmazonRedshift.Database("rs:5439", "d"){[Name="s"]}[Data]'
    '{[Name="t"]}[Data]': "redshift/rs/d.s.t",
    f'Snowflake.Databases("acme.snowflakecomputing.com", "WH", '
    f'[Role="R"]){NAVIGATION}': "snowflake/acme/d.s.t",
    f'Databricks.Catalogs("dbx", "/sql/1", [Catalog=null]){NAVIGATION}': "databricks/dbx/d.s.t",
    'GoogleBigQuery.Database(){[Name="d"]}[Data]{[Name="s", '
    'Kind="Schema"]}[Data]{[Name="t", Kind="View"]}[Data]': "bigquery/d.s.t",
    'Odbc.Query("Driver={PostgreSQL Unicode};Server=pg;Database=d;Pwd=x", '
    '"SELECT x FROM s.t")': "postgres/pg/d.s.t",
}
FILES = {
    'Table.PromoteHeaders(Csv.Document(File.Contents("C:\\data\\a.csv")))': "a.csv",
    'Excel.Workbook(Web.Contents("https://example.com/b.xlsx?v=1"), true)'
    '{[Item="Q1", Kind="Sheet"]}[Data]': "b.xlsx!Q1",
    'Csv.Document(Folder.Files("C:\\in"){[#"Folder Path"="C:\\in\\", '
    'Name="c.csv"]}[Content])': "c.csv",
    """let
        Files = Table.SelectRows(Folder.Files("C:\\monthly"), each not [Attributes]?[Hidden]?),
        Read = (file as binary) as table => Table.PromoteHeaders(Csv.Document(file)),
        Sample = Files{0}[Content],
        Each = Table.AddColumn(Files, "rows", each Read([Content]))
    in Table.ExpandTableColumn(Each, "rows", Table.ColumnNames(Read(Sample)))""": "monthly",
}
SHARED = [
    query("Orders", from_shop("orders")),
    query("People", from_shop("people")),
    query("Net", f"(gross as number) => gross / {from_shop('rates')}{{0}}[vat]"),
    query("Stage", '"live" meta [IsParameterQuery=true, List={"test", "live"}, Type="Text"]'),
]


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    folder = tmp_path_factory.mktemp("steps")
    tables = [table(name, code, "x") for name, (code, *_) in STEPS.items()]
    tables += [table(name, code, "x") for code, name in (CONNECTORS | FILES).items()]
    with Catalog(folder / "home") as catalog:
        catalog.sync(power_bi=write_model(folder, *SHARED, *tables))
        yield catalog


def listed(text):
    return set(text.lower().split())


@pytest.mark.parametrize("step", STEPS)
def test_a_step(shop, step):
    _, values, rows = STEPS[step]
    everything = shop.origins(field_id(f"{step}[x]"))
    found = {each.lower() for each in source_columns(everything)}
    of_values = source_columns(shop.origins(field_id(f"{step}[x]"), values_only=True))
    if "dynamic code" in step:  # The part that is not known may read any other column too.
        assert found >= listed(values) | listed(rows)
        assert all(each.endswith("?") for each in found)
    elif step in ("foreign key", "dynamic selection"):  # Any column may be one that it needs.
        assert {each for each in found if not each.endswith("?")} == listed(values)
        assert "orders.total?" in found
    else:
        assert {each.lower() for each in of_values} == listed(values)
        assert found == listed(values) | listed(rows)


@pytest.mark.parametrize("address", CONNECTORS.values())
def test_navigation_to_a_table(shop, address):
    hits = shop.origins(field_id(f"{address}[x]")).hits
    assert [e.certain for e in hits if e.id == f"column:{address}#x"] == [True]


@pytest.mark.parametrize("name", FILES.values())
def test_a_file_is_a_source(shop, name):
    hits = shop.origins(field_id(f"{name}[x]")).hits
    assert [(e.node.name, e.certain) for e in hits if e.node.kind == "Column"] == [("x", True)]
    assert shop.impact(name, column="x").start.id in {each.id for each in hits}
    assert shop.node(name).kind == "Source"


def test_what_is_only_possible_says_why(shop):
    reasons = " ".join(each.message for each in shop.coverage().shortfalls)
    assert "the function Table.Transpose is not followed" in reasons
    assert "an argument of Table.RenameColumns is known only when its query runs" in reasons
    assert "cannot be parsed: expected a name or a value in its line 1" in reasons


def test_a_step_that_only_names_a_column_breaks_without_it(sqlite_catalog, tmp_path):
    code = f"""let
        Typed = Table.TransformColumnTypes({from_shop("orders")}, {{"a", type text}}),
        Strict = Table.RemoveColumns(Typed, {{"a", "b", "public.people"}}),
        Unused = Table.RemoveColumns(Typed, {{"d"}})
    in Table.RemoveColumns(Strict, {{"c"}}, MissingField.Ignore)"""
    write_model(tmp_path, table("Orders", code, "id"), table("People", from_shop("people"), "id"))
    write_report(tmp_path, {"page": {"Count": visual("Orders.id"), "Other": visual("People.id")}})
    sqlite_catalog.sync(power_bi=tmp_path)

    def declare(columns):
        people = "CREATE TABLE shop.public.people (id int)"
        (tmp_path / "a.sql").write_text(f"CREATE TABLE shop.public.orders ({columns}); {people}")
        sqlite_catalog.sync(sql=tmp_path / "a.sql", dialect="postgres", force=True)

    declare("id int, a int, b int, c int, d int")
    needed = [e for e in "abcd" if reached(sqlite_catalog.impact(f"orders.{e}"), "semantic_model")]
    assert needed == ["a", "b"]
    assert reached(sqlite_catalog.impact("orders.b")) == {"Count?"}
    assert not reached(sqlite_catalog.impact("orders.c"))
    assert not sqlite_catalog.findings()
    declare("id int, a int")
    [finding] = sqlite_catalog.findings()
    assert (finding.code, "'b'" in finding.message) == ("unknown-column", True)


def test_a_table_whose_file_is_missing_is_not_taken_for_deleted(sqlite_catalog, tmp_path):
    model = write_model(tmp_path, *(table(e, from_shop("orders"), "id") for e in ("A", "B b")))
    (model / "definition/model.tmdl").write_text("model Model\n\nref table A\nref table 'B b'\n")
    sqlite_catalog.sync(power_bi=model)
    (model / "definition/tables/1.tmdl").unlink()
    with pytest.raises(BadInput, match=r"model\.tmdl:4: no file declares the table 'B b'"):
        sqlite_catalog.sync(power_bi=model)
    assert sqlite_catalog.node(field_id("B b[id]"))


def test_a_field_that_its_own_query_removes_is_a_finding(sqlite_catalog, tmp_path):
    code = f'Table.SelectColumns({from_shop("orders")}, "id")'
    sqlite_catalog.sync(power_bi=write_model(tmp_path, table("Orders", code, "id", "total")))
    [finding] = [each for each in sqlite_catalog.findings() if each.code == "unknown-column"]
    assert "its query gives no column 'total'" in finding.message
    assert (finding.file, finding.line) == ("definition/tables/0.tmdl", 4)


def test_declared_columns_settle_a_merge_but_not_an_unknown_function(sqlite_catalog, tmp_path):
    merged = STEPS["flat merge"][0]
    unknown = f"Table.Transpose({merged}[[x]])"
    tables = table("Merged", merged, "x"), table("Unknown", unknown, "x")
    sqlite_catalog.sync(power_bi=write_model(tmp_path, *SHARED, *tables, "ref expression Orders"))
    sql = "CREATE TABLE orders (buyer int, x int); CREATE TABLE people (id int)"
    (tmp_path / "a.sql").write_text(sql)
    sqlite_catalog.sync(sql=tmp_path / "a.sql", dialect="postgres")
    hits = sqlite_catalog.impact("orders.x").hits
    found = {e.node.props["details"]["table"]: e.certain for e in hits if e.node.kind == "Column"}
    assert found == {"Merged": True, "Unknown": False}


def test_set_gives_a_parameter_another_value(sqlite_catalog, tmp_path):
    model = write_model(tmp_path, *SHARED, table("T", STEPS["parameter"][0], "x"))
    for stage, column in (("live", "orders.x"), ("test", "people.x")):
        sqlite_catalog.sync(power_bi=model, variables={"Stage": stage}, force=True)
        assert source_columns(sqlite_catalog.origins(field_id("T[x]"))) == {column}
