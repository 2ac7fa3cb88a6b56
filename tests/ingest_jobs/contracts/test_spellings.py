"""Dates in every spelling of ISO 8601, and JSON's numbers digit for digit."""

import random
from datetime import date, datetime, timedelta

import pytest

from catalog.model.errors import RunFailed

NOON = datetime.fromisoformat("2026-03-01 12:00")
MOMENTS = {
    "2026-03-01T12:00:00": NOON,
    "2026-03-01T14:30:00+02:30": NOON,
    "2026-03-01 12:00:00 UTC": NOON,
    "2026-03-01t12:00z": NOON,
    "2026/3/1 9:00 -03": NOON,
    "20260301T120000Z": NOON,
    "20260301T1430+0230": NOON,
    "2026-03-01T07\N{MINUS SIGN}05": NOON,
    "2026-W09-7T12": NOON,
    "2026W097T1200": NOON,
    "2026-060T12:00": NOON,
    "2026060T11,5-00:30": NOON,
    "+002026-03-01T11:59:60": NOON,
    "2026-03-01T12:00,5": NOON + timedelta(seconds=30),
    "2026-03-01T12:00:00,1234567": NOON + timedelta(microseconds=123456),
    "2026-03-01T24:00": NOON + timedelta(hours=12),
    "2026-03-01T23:00:00-05:00": NOON + timedelta(hours=16),
    "20260301": NOON - timedelta(hours=12),
}
NO_DATES = [
    *("2025-W53-1", "2026-W00-7", "2026-366", "2026-000", "20260230", "2026-02-30", "2026-03"),
    *("2026-03-01T24:01", "2026-03-01T12:60", "2026-03-01T123", "2026-03-01T12:00+25", "today"),
]


def test_a_declared_field_reads_each_spelling_and_quarantines_the_rest(bench):
    bench.contract(fields="n:int moment:timestamp day:date")
    texts = [*MOMENTS, *NO_DATES]
    result = bench.run([{"n": n, "moment": x, "day": x} for n, x in enumerate(texts)])
    expected = [(n, each, NOON.date()) for n, each in enumerate(MOMENTS.values())]
    assert bench.values("n, moment, day") == expected
    assert result.counts.by_rule == {"moment_type": len(NO_DATES), "day_type": len(NO_DATES)}


def test_week_and_ordinal_dates_agree_with_the_calendar(bench):
    dice = random.Random(1)
    days = [date(dice.randint(1900, 2100), 12, 25) + timedelta(n % 14) for n in range(100)]
    formats = ("%G-W%V-%u", "%GW%V%u", "%Y-%j", "%Y%j", "%Y%m%d")
    bench.contract(fields="day:date")
    bench.run([{"day": day.strftime(each)} for day in days for each in formats])
    assert bench.values("day") == sorted(days * len(formats))


def test_a_contracts_sql_reads_each_spelling(bench):
    bench.contract("""
        transformations:
          - filter: x >= DATE '2026-W09-7'
          - sql: >
              SELECT n, CAST(x AS TIMESTAMP) AS a, TO_DATE(x) AS b, YEAR(x) AS c,
                TRY_CAST(x || '?' AS DATE) AS d, DATE_ADD(x, 1) AS e FROM source
          - sql: >
              SELECT n, a, CAST(b AS DATE) AS b, c, d, CAST(MAX(e) AS DATE) AS e FROM source
              GROUP BY n, a, CAST(b AS DATE), c, d
        """)
    bench.run([{"n": n, "x": x} for n, x in enumerate([*MOMENTS, "2026-W09-6"])])
    day = NOON.date()
    expected = [(n, x, day, 2026, day + timedelta(1)) for n, x in enumerate(MOMENTS.values())]
    assert bench.values("n, a, b, c, e") == expected


def test_steps_and_rules_compare_times_and_not_their_text(bench):
    bench.contract(
        """
        transformations:
          - {phase: pre, deduplicate: {by: [k], sort_by: [seen], order: desc}}
          - date_diff: {field: days, from_col: since, to_col: seen, unit: days}
        quality:
          row_rules:
            - range: {field: since, min: 2026-W01-1}
            - range: {field: seen, max: 20260401}
            - {name: recent, sql: "seen > '2026-032'"}
        """,
        fields="k:int seen:timestamp",
    )
    bench.run(
        "k,seen,since\n1,2026-W09-7T12Z,2026001\n1,20260301T13+02,2026-050\n"
        "2,2026-060,20251228\n3,2026-031,2026-001\n4,2026-100,2026-001\n"
    )
    assert bench.values("k, seen, days") == [(1, NOON, 59)]


@pytest.mark.slow
@pytest.mark.parametrize(
    "step",
    [
        "derive: {field: x, sql: \"GET_JSON_OBJECT(j, '$.a')\"}",
        "sql: \"SELECT GET_JSON_OBJECT(j, CONCAT('$.', 'a')) AS x FROM source\"",
        "derive: {field: x, sql: \"GET_JSON_OBJECT(GET_JSON_OBJECT(j, '$'), '$.a')\"}",
        "json_extract: {field: x, source: j, path: a}",
    ],
)
def test_json_numbers_keep_their_digits(bench, step):
    values = ["1.10", "12345678901234567.89", "123456789012345678901234", "1E400", "[0.10]", "-0"]
    bench.contract(f"transformations: [{{{step}}}]")
    bench.run([{"j": f'{{"a": {each}}}'} for each in [*values, '"7.0"']])
    assert bench.values("x") == sorted([*values, "7.0"])


def test_a_json_path_with_a_wildcard_keeps_each_number(bench):
    query = "SELECT CAST(GET_JSON_OBJECT(j, '$.a[*]') AS STRING) AS x FROM source"
    bench.contract(f'transformations: [{{sql: "{query}"}}]')
    bench.run([{"j": '{"a": [1.10, 2.50]}'}])
    assert bench.values("replace(x, ' ', '')") == ["[1.10,2.50]"]


@pytest.mark.parametrize(
    ("text", "place"),
    [
        (
            "transformations: [{upper: {fields: [x]}}, {derive: {field: n, sql: CAST(x AS INT)}}, "
            "{filter: 1 = 1}]",
            "transformations[1]",
        ),
        ("transformations: [{derive: {field: n, sql: CAST(x AS DATE)}}]", "transformations[0]"),
        (
            "quality: {row_rules: [{not_null: x}, {name: r, sql: CAST(x AS INT) > 0}]}",
            "quality.row_rules[1]",
        ),
    ],
)
def test_a_failure_is_blamed_on_the_step_that_has_it(bench, text, place):
    bench.contract(text)
    with pytest.raises(RunFailed) as failure:
        bench.run([{"x": "no"}])
    assert f": {place} failed" in str(failure.value)
