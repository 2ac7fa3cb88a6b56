"""Workbooks as other programs than openpyxl write them, checked against calamine."""

import io
import zipfile
from datetime import date, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from python_calamine import CalamineWorkbook

from catalog.model.errors import BadInput

TRANSITIONAL = (
    "http://schemas.openxmlformats.org/spreadsheetml/2006/main",
    "http://schemas.openxmlformats.org/officeDocument/2006/relationships",
)
STRICT = (
    "http://purl.oclc.org/ooxml/spreadsheetml/main",
    "http://purl.oclc.org/ooxml/officeDocument/relationships",
)
DATE, MOMENT, MONEY, JAPANESE_DATE = 1, 2, 3, 4
STYLES = """<numFmts><numFmt numFmtId="164" formatCode="yyyy\\-mm\\-dd\\ hh:mm"/>
<numFmt numFmtId="165" formatCode="[Red]0.00&quot; days&quot;"/></numFmts><fills><fill/></fills>
<cellStyleXfs><xf numFmtId="14"/></cellStyleXfs><cellXfs><xf numFmtId="0"/><xf numFmtId="14"/>
<xf numFmtId="164"/><xf numFmtId="165"/><xf numFmtId="31"/></cellXfs>"""


def xlsx(rows, *, strings=(), settings="", before="", after="", spaces=TRANSITIONAL, prefix=""):
    main, related = spaces

    def part(root, content):
        text = f'<{root} xmlns{prefix and ":" + prefix}="{main}" xmlns:r="{related}">'
        text += f"{content}</{root}>"
        tag = f"{prefix}:" if prefix else ""
        return text.replace("<", "<" + tag).replace(f"<{tag}/", f"</{tag}")

    def relations(**targets):
        items = "".join(
            f'<Relationship Id="{kind}" Type="{related}/{kind}" Target="{target}"/>'
            for kind, target in targets.items()
        )
        space = "http://schemas.openxmlformats.org/package/2006/relationships"
        return f'<Relationships xmlns="{space}">{items}</Relationships>'

    sheets = '<sheets><sheet name="A" sheetId="1" r:id="worksheet"/></sheets>'
    parts = {
        "_rels/.rels": relations(officeDocument="xl/workbook.xml"),
        "xl/_rels/workbook.xml.rels": relations(
            worksheet="/xl/worksheets/Data.xml",
            sharedStrings="sharedStrings.xml",
            styles="styles.xml",
        ),
        "xl/workbook.xml": part("workbook", f"<workbookPr {settings}/>{sheets}"),
        "xl/sharedStrings.xml": part("sst", "".join(f"<si>{each}</si>" for each in strings)),
        "xl/styles.xml": part("styleSheet", STYLES),
        "xl/worksheets/data.xml": part(
            "worksheet", f"{before}<sheetData>{HEADER}{rows}</sheetData>{after}"
        ),
    }
    with zipfile.ZipFile(saved := io.BytesIO(), "w") as archive:
        for name, text in parts.items():
            archive.writestr(name, text)
    return saved.getvalue()


def inline(content):
    return f'<c t="inlineStr"><is>{content}</is></c>'


def number(value, style=0):
    return f'<c s="{style}"><v>{value}</v></c>'


def row(*cells, attributes=""):
    return f"<row {attributes}>{''.join(cells)}</row>"


def by_calamine(content):
    book = CalamineWorkbook.from_filelike(io.BytesIO(content))
    return [
        tuple(cells)
        for cells in book.get_sheet_by_index(0, load_merged_cells=False).to_python(
            empty_as_none=True
        )[1:]
    ]


HEADER = row(inline("<t>a</t>"), inline("<t>b</t>"))
SHARED = '<c t="s"><v>0</v></c>'
RICH = '<r><t>東</t></r><r><rPr><b/></rPr><t>京</t></r><rPh sb="0" eb="2"><t>トウ</t></rPh>'
DATES = row(number(45306, DATE), number(45306.4375, MOMENT))
LAYOUTS = {
    "strict": (xlsx(row(SHARED, number(1)), strings=["<t>x</t>"], spaces=STRICT), ("x", 1)),
    "prefixed": (xlsx(row(SHARED, number(1)), strings=["<t>x</t>"], prefix="x"), ("x", 1)),
    "rich text": (xlsx(row(SHARED, inline(RICH)), strings=[RICH]), ("東京", "東京")),
    "cells out of order": (xlsx(row('<c r="B2"><v>2</v></c><c r="A2"><v>1</v></c>')), (1, 2)),
    "empty cell": (xlsx(row("<c/>", number("1.5E-3", MONEY))), (None, 0.0015)),
    "results": (
        xlsx(row('<c t="str"><f>X</f><v>x</v></c><c t="b"><f>Y</f><v>1</v></c>')),
        ("x", True),
    ),
    "1900": (xlsx(DATES), (date(2024, 1, 15), datetime.fromisoformat("2024-01-15T10:30"))),
    "early 1900": (
        xlsx(row(number(59, DATE), number(61, DATE))),
        (date(1900, 2, 28), date(1900, 3, 1)),
    ),
    **{
        f"1904 as {flag}": (
            xlsx(DATES, settings=f'date1904="{flag}"'),
            (date(2028, 1, 16), datetime.fromisoformat("2028-01-16T10:30")),
        )
        for flag in ("1", "true")
    },
    "ISO dates": (
        xlsx(row('<c t="d"><v>2024-01-15</v></c><c t="d"><v>2024-01-15T10:30:00</v></c>')),
        (date(2024, 1, 15), datetime.fromisoformat("2024-01-15T10:30")),
    ),
}


@pytest.mark.parametrize(("content", "values"), LAYOUTS.values(), ids=LAYOUTS)
def test_each_layout_reads_as_calamine_reads_it(read, content, values):
    assert read(content, "a.xlsx").rows == by_calamine(content) == [values]


@settings(max_examples=25)
@given(st.lists(st.sampled_from(["_x000D_", "_x000a_", "_x005F_", "x005F_", "_x", "x0009_", "é"])))
def test_escapes_read_as_calamine_reads_them(read, pieces):
    text = f"<t>({''.join(pieces)})</t>"
    content = xlsx(row(SHARED, inline(text)), strings=[text])
    assert read(content, "a.xlsx").rows == by_calamine(content)


@pytest.mark.parametrize(
    ("cell", "settings", "value"),
    [
        (inline("<t>_xD83D__xDE00_</t>"), "", "😀"),
        ('<c t="str"><f>X</f><v>a_x000D_b</v></c>', "", "a\rb"),
        ('<c t="e"><v>#N/A</v></c>', "", "#N/A"),
        (number(9007199254740993), "", 9007199254740993),
        (number(45306, JAPANESE_DATE), "", date(2024, 1, 15)),
        (number(0, DATE), 'date1904="1"', date(1904, 1, 1)),
        ('<c t="d"><v>2024-01-15T10:30:00.123456+02:00</v></c>', "", "2024-01-15T08:30:00.123456Z"),
    ],
)
def test_values_that_the_standard_defines(read, cell, settings, value):
    [found] = read(xlsx(row(cell, number(1)), settings=settings), "a.xlsx").column("a")
    assert found == (datetime.fromisoformat(value) if isinstance(found, datetime) else value)


def test_a_shared_formula_without_a_result_is_each_cell_s_own(read):
    rows = row(number(1), '<c><f t="shared" si="0">A2*2</f></c>')
    rows += row(number(2), '<c><f t="shared" si="0"/></c>')
    assert read(xlsx(rows), "a.xlsx").column("b") == ["=A2*2", "=A3*2"]


def test_what_is_hidden_or_merged_is_counted(read):
    hidden = row(number(2), number(2), attributes='hidden="1"')
    content = xlsx(
        row(number(1), number(1)) + hidden + hidden + row(attributes='hidden="true"'),
        before='<cols><col min="2" max="16384" hidden="true"/></cols>',
        after='<mergeCells><mergeCell ref="C2:C3"/></mergeCells>',
    )
    table = read(content, "a.xlsx")
    assert table.column("b") == [1, 2, 2]
    assert "2 hidden rows (first on line 3)" in table.notes
    assert "1 hidden column (B)" in table.notes
    assert "1 merged range (first C2:C3)" in table.notes


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (row(number(60, DATE)), "Cell A2 is formatted as a date"),
        (row(number(1), attributes='r="3"') + row(number(2), attributes='r="2"'), ":2: .*order"),
        (row(number(1), '<c r="A2"><v>2</v></c>'), ":2: .*twice"),
    ],
)
def test_no_cell_is_lost_or_invented(read, rows, message):
    with pytest.raises(BadInput, match=message):
        read(xlsx(rows), "a.xlsx")
