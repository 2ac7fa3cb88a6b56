"""`diff` sees a change of logic that no formula shows, in each tool, and tells the tool itself."""

import re
import shutil
from pathlib import Path

import pytest

from tests.sources.power_bi import projects as pbi
from tests.sources.superset.settings import aggregate, where
from tests.sources.superset.test_export import add_chart, export

HERE = Path(__file__).parent.parent
STEPS = f"""let
    Orders = {pbi.from_shop("orders")},
    Typed = Table.TransformColumnTypes(Orders, {{{{"n", type number}}, {{"id", type text}}}}),
    Net = Table.AddColumn(Typed, "net", each [total] * 0.8),
    Rounded = Table.AddColumn(Net, "x", each Number.Round([net])),
    Split = Table.SplitColumn(Rounded, "name", Splitter.SplitTextByDelimiter("-"), {{"first"}}),
    Joined = Table.NestedJoin(Split, "id", {pbi.from_shop("people")}, "id", "p", JoinKind.Inner),
    Recent = Table.SelectRows(Joined, each [day] > #date(2020, 1, 1) and [n] > 0)
in Table.FirstN(Recent, 100)"""
EVERY = "Shop.id|Shop.x|Shop.first|Shop.n"
JOINED = "Sales.Takings|Sales.customer_id|Sales.day|Sales.name|Sales.test|Sales.note"
FACTS = "Orders.Order Facts Items|Orders.Order Facts Order Id"
EDITS = [
    ("power_bi", "* 0.8", "* 0.9", "Shop.x"),
    ("power_bi", '("-")', '("/")', "Shop.first"),
    ("power_bi", "type number", "Int64.Type", EVERY),  # A later step filters by it.
    ("power_bi", "JoinKind.Inner", "JoinKind.LeftAnti", EVERY),
    ("power_bi", "Recent, 100", "Recent, 10", EVERY),
    ("power_bi", "'Leeds'", "'York'", "Takings"),
    ("power_bi", "Rounded", "Whole /* renamed */", ""),
    ("tableau", "PRIVATE-member", "other", "Sales.Email (group)"),
    ("tableau", "PRIVATE-filter", "other", "heads"),
    ("tableau", "join='inner'", "join='left'", JOINED),
    ("looker", '[paid: "yes"]', '[paid: "no"]', "Orders.Orders Revenue"),
    ("looker", "${orders.id} ;; }", "${orders.id} ;; type: inner }", FACTS),
    ("looker", "PRIVATE-tile", "other", "countries"),
    ("superset", "LIMIT 9", "LIMIT 5", "orders"),
    ("superset", "Leeds", "York", "Chart"),
]


def write(tool, folder):
    if tool == "power_bi":
        pbi.write_model(folder, pbi.table("Orders", STEPS, "id", "x", "first", "n"))
        chart = pbi.visual("Orders.id", filters=[pbi.card("Orders.id", "Leeds")])
        pbi.write_report(folder, {"page": {"Takings": chart}})
    elif tool == "superset":
        export(top=folder, sql="SELECT a, b, c, at FROM orders LIMIT 9")
        settings = {"metric": aggregate("SUM", "b"), "adhoc_filters": [where("a", "==", "Leeds")]}
        add_chart("pie", settings, top=folder)
    elif tool == "tableau":
        folder.mkdir()
        shutil.copy(HERE / "tableau" / "shop.twb", folder)
    else:
        shutil.copytree(HERE / "looker" / "shop", folder)
    return folder


@pytest.mark.slow
@pytest.mark.parametrize(("tool", "was", "now", "named"), EDITS)
def test_an_edit_is_seen(cli, tmp_path, tool, was, now, named):
    old = write(tool, tmp_path / "old")
    new = shutil.copytree(old, tmp_path / "new")
    files = [each for each in new.rglob("*.*") if each.is_file() and was in each.read_text()]
    assert files
    for file in files:
        file.write_text(file.read_text().replace(was, now))
    result = cli("diff", old, new)
    assert not result.err
    changed = re.findall(r"(?:error|warning): ([^:]+): .*-changed]", result.out)
    assert "|".join(sorted(changed)) == "|".join(sorted(named.split("|")))
