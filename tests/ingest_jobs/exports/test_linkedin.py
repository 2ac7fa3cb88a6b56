from datetime import UTC, date, datetime

import pytest
from openpyxl import Workbook

pytestmark = pytest.mark.slow

PREAMBLE = '\ufeffNotes:\n"When exporting, you may notice that some addresses are missing."\n\n'
HEADER = "First Name,Last Name,URL,Email Address,Company,Position,Connected On\n"
NAMELESS = ",,,,,,01 Jan 2020\n"


def ada(company="Engines", day="07 Feb 2024"):
    return f"Ada,Example,https://example.com/in/ada,,{company},Analyst,{day}\n"


def test_the_archive(exports, zipped, sql):
    messages = 'CONVERSATION ID,FROM,DATE,CONTENT\n1,Ada,2024-02-07 09:30:00 UTC,"Hi,\nthere"\n'
    files = {"messages.csv": messages, "Phone Numbers.csv": "Number\n0123\n", "photo.jpg": b"x"}
    report = exports.linkedin(
        zipped(files | {"Connections.csv": PREAMBLE + HEADER + ada() + NAMELESS * 2})
    )
    assert sql('SELECT "from", date, content FROM s_linkedin.messages') == [
        ("Ada", datetime(2024, 2, 7, 9, 30, tzinfo=UTC), "Hi,\nthere")
    ]
    assert sql("SELECT number FROM s_linkedin.phone_numbers") == [("0123",)]
    assert list(report.not_loaded) == ["photo.jpg"]
    assert "--" not in " ".join(report.notes)

    later = PREAMBLE + HEADER + ",,,,,,02 Jan 2020\n" + NAMELESS * 2 + ada("Looms")
    exports.linkedin(zipped({"Connections.csv": later}))
    assert sql("SELECT company, connected_on FROM s_linkedin.connections ORDER BY 2") == [
        (None, date(2020, 1, 1)),
        (None, date(2020, 1, 1)),
        (None, date(2020, 1, 2)),
        ("Looms", date(2024, 2, 7)),
    ]


def test_an_ambiguous_date_is_kept_as_written_and_named(exports, zipped, sql):
    report = exports.linkedin(zipped({"Connections.csv": HEADER + ada(day="07/02/2024")}))
    assert sql("SELECT connected_on, connected_on__v_text FROM s_linkedin.connections") == [
        (None, "07/02/2024")
    ]
    assert "'07/02/2024' in Connections.csv" in report.notes[0]


def test_the_analytics_workbook(exports, tmp_path, sql):
    ranking = ["Post URL", "Post publish date"]
    sheets = {
        "DISCOVERY": [
            ["Overall Performance", "1/1/2024 - 1/31/2024"],
            ["Impressions", "1,200"],
            ["Members reached", 800],
        ],
        "ENGAGEMENT": [["Date", "Impressions", "Engagements"], ["1/2/2024", "30", 3]],
        "TOP POSTS": [
            ["Maximum of 50 posts available to include in this list"],
            [],
            [*ranking, "Engagements", None, "Post URL", "Post Publish Date", "Impressions"],
            ["a", "1/2/2024", 9, None, "b", "1/3/2024", 500],
            [None, None, None, None, "a", "1/2/2024", 400],
        ],
        "FOLLOWERS": [
            ["Total followers on 1/31/2024:", 77],
            [],
            ["Date", "New followers"],
            ["1/2/2024", 2],
        ],
        "DEMOGRAPHICS": [["Top Demographics", "Value", "Percentage"], ["Cities", "Oslo", "< 1%"]],
        "NEW IDEAS": [["x"]],
    }
    book = Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(path := tmp_path / "Content_2024-01-01_2024-01-31_Ada.xlsx")

    report = exports.linkedin(path)

    second, last = date(2024, 1, 2), date(2024, 1, 31)
    expected = {
        "period_end, impressions, members_reached FROM discovery": [(last, 1200, 800)],
        "date, impressions, engagements FROM engagement": [(second, 30, 3)],
        "post_url, engagements, impressions FROM top_posts": [("a", 9, 400), ("b", None, 500)],
        "date, new_followers FROM followers": [(second, 2)],
        "date, total_followers FROM follower_totals": [(last, 77)],
        "category, value, percentage FROM demographics": [("Cities", "Oslo", "< 1%")],
    }
    for query, rows in expected.items():
        assert sql(f"SELECT {query.replace('FROM ', 'FROM s_linkedin.')} ORDER BY 1") == rows
    assert "'NEW IDEAS'" in report.notes[0]
