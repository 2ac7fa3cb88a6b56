from collections import Counter
from datetime import UTC, datetime
from shutil import make_archive
from xml.etree import ElementTree

import pytest

from catalog.service.exports import Evolution
from tests.shared_data import shared

pytestmark = pytest.mark.slow

TABLES = {
    "ExportDate": "export_dates",
    "Me": "me",
    "Record": "records",
    "Record/MetadataEntry": "records__metadata_entry",
    "Workout": "workouts",
    "Workout/MetadataEntry": "workouts__metadata_entry",
    "Workout/WorkoutRoute": "workouts__workout_route",
    "Workout/WorkoutRoute/Location": "workouts__workout_route__location",
    "Workout/WorkoutRoute/FileReference": "workouts__workout_route__file_reference",
    "ActivitySummary": "activity_summaries",
}
MALFORMED_DTD = """<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE HealthData [
<!-- HealthKit Export Version: 12 -->
<!ELEMENT HealthData (ExportDate,Me,(Record|Workout)*)>
<!ATTLIST Record
  type CDATA #REQUIRED
<!ELEMENT RightEye EMPTY>
  device CDATA #IMPLIED
>
]>
"""


def paths(element, above=""):
    for child in element:
        yield above + child.tag
        yield from paths(child, f"{above}{child.tag}/")


def counted_by_element_tree(file):
    return Counter(TABLES[path] for path in paths(ElementTree.parse(file).getroot()))


def record(start="2020-03-01 08:00:00 -0700", value="60", more="", inside=""):
    return (
        f'<Record type="HeartRate" sourceName="Watch" startDate="{start}" value="{value}" {more}>'
        f"{inside}</Record>\n"
    )


@pytest.fixture
def export(zipped):
    def make(*elements, prolog="", name="export.xml"):
        text = f'{prolog}<HealthData locale="en_US">\n{"".join(elements)}</HealthData>'
        return zipped({f"apple_health_export/{name}": text})

    return make


@pytest.mark.parametrize("form", ["zip", "folder", "inline locations", "route"])
def test_the_real_samples_load_with_the_right_counts(exports, sql, tmp_path, form):
    folder = shared("apple_health", "apple_health_export")
    inline = shared("apple_health", "export_inline_locations.xml")
    [route] = folder.rglob("*.gpx")
    points = Counter(route_points=route.read_text().count("<trkpt "))
    whole = counted_by_element_tree(folder / "export.xml") + points
    path, expected = {
        "zip": (make_archive(tmp_path / "export", "zip", folder.parent, folder.name), whole),
        "folder": (folder, whole),
        "inline locations": (inline, counted_by_element_tree(inline)),
        "route": (route, points),
    }[form]

    report = exports.apple_health(path)

    stamped = "SELECT count(_lakelogic_source) FROM s_apple_health.{}"
    assert {
        e.table.name: sql(stamped.format(e.table.name))[0][0] for e in report.entries
    } == expected
    if expected is whole:
        assert sql(
            "SELECT latitude, speed FROM s_apple_health.route_points JOIN "
            "s_apple_health.workouts__workout_route__file_reference ON path = route_path "
            "WHERE point_index = 0"
        ) == [(10.000672, 0.180883)]


def test_what_apple_gets_wrong_is_tolerated_and_reported(exports, export, sql):
    statistics = (
        '<Workout><WorkoutStatistics type="Energy" startDate="2022-10-01 08:00:00 +0000" '
        'startDate="2022-10-01 09:00:00 +0000" sum="5"/></Workout>'
    )
    sleep = record(value="Asleep", more='device="My\vWatch"')
    report = exports.apple_health(
        export(sleep, statistics, prolog=MALFORMED_DTD, name="Экспорт.xml")
    )

    assert sql("SELECT start_date, value, value_text, device FROM s_apple_health.records") == [
        (datetime(2020, 3, 1, 15, tzinfo=UTC), None, "Asleep", "My Watch")
    ]
    assert sql("SELECT hour(end_date), sum FROM s_apple_health.workouts__workout_statistics") == [
        (9, 5)
    ]
    assert [note.rpartition(": ")[2] for note in report.notes] == ["1.", "1."]


def test_a_later_export_from_another_time_zone_adds_only_what_is_new(exports, export, sql):
    def day(energy):
        return f'<ActivitySummary dateComponents="2020-03-01" activeEnergyBurned="{energy}"/>'

    entry = '<MetadataEntry key="k" value="007"/>'
    before = record(more='device="0x01"', inside=entry)
    after = record("2020-03-01 16:00:00 +0100", more='device="0x02"', inside=entry)
    correlation = f'<Correlation type="Pressure">{record(value="61")}</Correlation>'
    exports.apple_health(export(before, before, day(100)))
    exports.apple_health(export(after, after, record(value="61"), correlation, day(450)))

    assert sql("SELECT value FROM s_apple_health.records ORDER BY 1") == [(60,), (60,), (61,)]
    assert sql("SELECT value FROM s_apple_health.records__metadata_entry") == [("007",)] * 2
    assert sql("SELECT value FROM s_apple_health.correlations__record") == [(61,)]
    assert sql("SELECT active_energy_burned FROM s_apple_health.activity_summaries") == [(450,)]


def test_rows_keep_their_children_across_chunks(exports, export, sql, monkeypatch):
    monkeypatch.setattr("ingest_jobs.exports.apple_xml.CHUNK", 700)
    records = [record(value=n, inside=f'<MetadataEntry value="{n}"/>' * 5) for n in range(20)]
    exports.apple_health(export(*records))
    assert sql(
        "SELECT r.value, list(_dlt_list_idx ORDER BY _dlt_list_idx) FROM s_apple_health.records r "
        "JOIN s_apple_health.records__metadata_entry m "
        "ON m._dlt_parent_id = r._dlt_id AND m.value::INT = r.value GROUP BY 1 ORDER BY 1"
    ) == [(n, [0, 1, 2, 3, 4]) for n in range(20)]


def test_a_discarded_row_takes_its_children_with_it(exports, export, sql, monkeypatch):
    entry = '<MetadataEntry key="k"/>'
    exports.apple_health(export(record(value=0, inside=entry)))
    monkeypatch.setattr("ingest_jobs.exports.apple_xml.CHUNK", 300)
    later = export(
        record(value=1, more='mood="calm"', inside=entry),
        record("the day before", value=2, inside=entry),
        *(record(value=n, inside=entry) for n in range(3, 9)),
    )
    rules = Evolution(columns="discard_row", data_type="discard_value")
    records, entries = exports.apple_health(later, evolution=rules).entries

    assert str(records.counts) == str(entries.counts) == "8 read = 7 written + 1 filtered"
    assert records.details["values_discarded"] == {"start_date": 1}
    assert sql("SELECT value FROM s_apple_health.records WHERE start_date IS NULL") == [(2,)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('<!DOCTYPE HealthData [<!ENTITY a "b">]><HealthData x="&a;"/>', "XML entities"),
        ('<HealthData><Me x="&a;"/></HealthData>', "undefined entity"),
        (f"{MALFORMED_DTD}<HealthData>\n{record()}<Rec", "export.xml:13: This is not well-formed"),
        ("<gpx/>", "not Apple Health data"),
        ("", "empty"),
    ],
)
def test_bad_xml_is_refused(cli, zipped, sql, text, message):
    result = cli("ingest", "apple-health", zipped({"export.xml": text}))
    assert result.code == 2
    assert message in result.err
    assert sql("FROM duckdb_tables() WHERE schema_name = 's_apple_health'") == []
