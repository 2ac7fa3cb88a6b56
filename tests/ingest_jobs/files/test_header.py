import io

import pytest
from openpyxl import Workbook

TABLE = [["name", "city", "land", "size"], ["Cafe", "Paris", "FR", "3"], ["Bar", "Rome", "IT", "4"]]
TITLES = [
    "Places\n\n",
    "All our places\n",
    "Places, exported 2026\n",
    "Places, exported 2026\n\n",
    "Places,2026-01-31\n\n",
    "Places, cafes, bars, pubs, inns, hotels\n",
    "Places, exported 2026\nBy Ann, for Bo, in confidence\n\n",
]


@pytest.mark.parametrize("width", [1, 2, 3, 4])
@pytest.mark.parametrize("title", TITLES)
def test_a_title_above_a_header_of_any_width(read, title, width):
    text = "".join(",".join(cells[:width]) + "\n" for cells in TABLE)
    table = read(title + text, all_text=True)
    assert [list(table.types), *map(list, table.rows)] == [cells[:width] for cells in TABLE]
    assert "above it" in table.notes


@pytest.mark.parametrize("width", [1, 2, 3])
@pytest.mark.parametrize("title", [["Our places"], ["Places", "exported 2026"]])
def test_a_title_on_a_sheet(read, title, width):
    book = Workbook()
    for cells in [title, [], *(cells[:width] for cells in TABLE)]:
        book.active.append(cells)
    book.save(saved := io.BytesIO())
    assert list(read(saved.getvalue(), "a.xlsx").types) == TABLE[0][:width]


@pytest.mark.parametrize(
    "content",
    [
        "name,city\n\nCafe,Paris\nBar,Rome\nInn,Oslo\n",
        "name, city\nCafe,Paris\nBar,Rome\nInn,Oslo\n",
        "name,sales 2024\n\nCafe,n/a\n\nBar,1\n\nInn,2\n",
        "name,sales 2024\n\nCafe,n/a\nBar,1\nInn,2\n",
        "name,city\nCafe,Paris\n\nproduct,count\nPen,1\nCup,2\n",
        "name,2023,2024\n,EUR,EUR\nAnn,1,2\nBo,3,4\n",
        "Full Name\n\nCher\nBo Li\n",
        "order total\nopen\n7\n8\n",
        "name\n\nAnn\nBo\nCy\n",
        "name\nAnn Lee\n\nBo\nCy\n",
        "full name\nAnn\nBo\nCy\n",
        "total amount\nn/a\n1\n2\n",
        "State of payment\nopen\npaid\nopen\n",
    ],
)
def test_a_header_is_not_taken_for_a_title(read, content):
    assert list(read(content).types) == [x.strip() for x in content.split("\n")[0].split(",")]


def test_a_header_that_may_be_a_title_is_pointed_out(read):
    assert "--header-row 3" in read("Places,Europe\n\nName,City\nCafe,Paris\nBar,Rome\n").notes


def test_spaces_are_left_out_only_as_part_of_the_delimiter(read):
    assert read("k, v\n1,   b\n").rows == [(1, "   b")]
    spaced = read('k, v\n1, b\n2, "c, d"\n')
    assert spaced.rows == [(1, "b"), (2, "c, d")]
    assert "spaces before a value were left out" in spaced.notes


@pytest.mark.parametrize("title", ["Staff", "staff list", "Q1 2026", "Staff\n2026-01-31", "A\nB c"])
@pytest.mark.parametrize(
    "column", ["name\nAnn\nBo", "Name\nann", "E-mail\na@x.org\nb@x.org", "2025\n1"]
)
@pytest.mark.slow
def test_a_title_above_one_column_is_found_or_pointed_out(read, title, column):
    table = read(f"{title}\n{column}\n")
    assert list(table.types) == [column.split()[0]] or "If it is a title" in table.notes


def test_a_heading_above_one_labelled_column_of_values_is_a_title(read):
    assert read("Report\namount\n1\n2\n").types == {"amount": "BIGINT"}
    assert not read("amount\n1\n2\n").notes
    assert not read("name\nAnn\nBo\n", text_columns=("name",)).notes
