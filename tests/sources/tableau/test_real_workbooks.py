"""Tableau's own workbooks. What each column reaches was worked out from the files."""

import gzip

import pytest
from tableaudocumentapi import Workbook

from catalog import Catalog
from tests.shared_data import shared
from tests.sources.bi.shop import names

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore:distutils")]

USERS = "your-repository-server:8060/workgroup.public."
WEB = "server:8060/workgroup.public."
STORE = "superstore.sample.db/sample_superstore.dbo.orders#"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("real")
    for file in shared("bi", "tableau").rglob("*.t[wd][bs]*"):
        content = file.read_bytes()
        unpacked = gzip.decompress(content) if file.suffix == ".gz" else content
        (folder / file.name.removesuffix(".gz")).write_bytes(unpacked)
    return folder


@pytest.fixture(scope="module")
def real(folder, tmp_path_factory):
    with Catalog(tmp_path_factory.mktemp("home")) as catalog:
        catalog.sync(tableau=folder)
        yield catalog


def keys(answer):
    """The fields' internal names, and of a numbered calculation its last six digits."""
    hits = [each for each in answer.hits if each.node.id.startswith("column:tableau/")]
    found = [(each.node.id.rpartition("#")[2], each.certain) for each in hits]
    return {(k[-6:] if k.startswith("calculation_") else k) + "?" * (not sure) for k, sure in found}


@pytest.mark.parametrize(
    ("column", "fields", "sheets"),
    [
        (
            f"postgres/{USERS}system_users#friendly_name",
            {"friendly_name"},
            {"Top Publishers", "Top Viewers", "User Details"},
        ),
        (f"postgres/{USERS}users#login_at", {"login_at", "831680"}, {"Users Not Logging In"}),
        (
            f"postgres/{USERS}site_roles#display_name",
            {"display_name", "site role (copy)"},
            {  # One shows it, and the rest are filtered by clicks on that one.
                *("Site Roles", "Active Users", "Top Publishers", "Top Viewers", "User Details"),
                *("Users Not Accessing Views", "Users Not Logging In"),
            },
        ),
        (f"postgres/{USERS}sites#luid", {"luid (sites)", "034177"}, set()),
        (f"postgres/{USERS}users#luid", {"luid", "071042"}, set()),
        (f"postgres/{USERS}users#nonce", {"nonce"}, set()),
        (f"sqlserver/{STORE}sales", {"sales"}, {"Sheet 1"}),
        (f"sqlserver/{STORE}market", {"market"}, {"Sheet 1"}),
        (f"sqlserver/{STORE}profit", {"profit"}, set()),
        (f"sqlserver/{STORE}order date", {"order date"}, set()),
        (f"sqlserver/{STORE}row id", {"row id"}, set()),
        *((f"sqlserver/mssql2012.test.tsi.lan/testv1.dbo.xy#{e}", {e}, set()) for e in "axy"),
        *(
            (f"postgres/postgres91.test.tsi.lan/%54est%561.public.xy#{each}", {each}, set())
            for each in ("a", "today's date", "x", "y", "z")
        ),
    ],
)
def test_all_that_a_column_reaches(real, column, fields, sheets):
    answer = real.impact(f"column:{column}")
    assert (keys(answer), names(answer, "sheet")) == (fields, sheets)


@pytest.mark.parametrize(
    ("column", "fields", "sheets"),
    [
        ("status", {"status", "882496"}, {"Server Error Ratio"}),
        ("user_ip", {"user_ip", "802179"}, {"Top IP Addresses"}),
        (
            "completed_at",
            {"completed_at", "782400", "204672", "duration (s) (copy)"},
            {"Server Error Ratio", "Viz Performance"},
        ),
        (
            "created_at",
            {"created_at", "609793", "204672", "duration (s) (copy)"},
            {"Viz Performance"},
        ),
        ("user_cookie", {"user_cookie"}, set()),
    ],
)
def test_a_column_of_custom_sql_is_shown_by_some_sheets_and_needed_by_all(
    real, column, fields, sheets
):
    ref = f"column:postgres/{WEB}http_requests#{column}"
    answer = real.impact(ref, values_only=True)
    assert (keys(answer), names(answer, "sheet")) == (fields, sheets)
    assert len(names(real.impact(ref, certain=True), "sheet")) == 3


def test_each_sheet_uses_the_fields_that_tableaus_library_says(real, folder):
    compared = 0
    for file in folder.glob("*.twb"):
        book = Workbook(str(file))
        sources = [each for each in book.datasources if each.name != "Parameters"]
        for sheet in book.worksheets:
            listed = [e for each in sources for e in each.fields.values() if sheet in e.worksheets]
            ref = f"consumer:tableau/sheet/{file.stem}%2f{sheet.strip()}".lower()
            hits = real.origins(ref).hits
            found = [e for e in hits if e.node.id.startswith("column:tableau/data_source/")]
            # The library does not see a calculation that was typed on a shelf.
            ours = {e.node.name for e in found if "[" not in e.node.name or "SPLIT" in e.node.name}
            assert ours == {each.caption or each.id[1:-1] for each in listed}
            assert all(each.certain for each in found)
            compared += 1
    assert compared == 11


def test_nearly_every_field_is_certain_and_none_is_broken(real):
    coverage = real.coverage()
    assert coverage.fields.certain >= 0.95 * coverage.fields.total > 500
    assert [each.message for each in real.findings() if each.severity == "error"] == []
