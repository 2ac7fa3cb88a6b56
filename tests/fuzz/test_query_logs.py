"""Query logs and exports, in every format that is detected."""

import gzip
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from catalog import Catalog
from tests.fuzz.mutations import done_or_refused, examples, mangled, reshaped
from tests.sources.query_history.helpers import NOW
from tests.sources.query_history.test_logs import AT, EXPORTS, LOAD, READ

pytestmark = pytest.mark.slow

SESSION = ["SET search_path = sales", "BEGIN", "CREATE TEMP TABLE t AS SELECT 1", LOAD, READ]
JSON_LOG = [
    {"timestamp": f"{AT}.250 UTC", "user": "bi", "dbname": "shop", "pid": 7, "session_id": "a.7"}
    | {"error_severity": "LOG", "message": f"statement: {sql}"}
    for sql in SESSION
]


def lines(template):
    return "".join(f"{template.format(sql)}\n" for sql in SESSION)


def json_lines(records):
    return "".join(f"{json.dumps(each)}\n" for each in records)


LOGS = {
    "stderr": lines(f"{AT}.250 UTC [7] bi@shop LOG:  duration: 1.5 ms  statement: {{}}\n\t-- more")
    + f"{AT}.251 UTC [7] bi@shop ERROR:  oops\n{AT}.251 UTC [7] bi@shop STATEMENT:  {READ}\n",
    "csvlog": lines(
        f'{AT}.250 UTC,"bi","shop",7,"[local]",a.7,1,"idle",{AT} UTC,3/1,0,LOG,00000,'
        '"statement: {}",,,,,,,,,"psql"'
    ),
    "jsonlog": json_lines(JSON_LOG),
    "mysql": "Time                 Id Command    Argument\n"
    f"{AT.replace(' ', 'T')}.250000Z\t    7 Connect\tbi@localhost on shop using Socket\n"
    + lines(f"{NOW:%y%m%d %H:%M:%S}\t    7 Query\t{{}}")
    + "\t\t    7 Init DB\tsales\n",
    "csv": "query_id,start_time,user_name,warehouse_name,query_text\n"
    + lines(f'1,{AT}.250 -0700,bi,WH,"{{}}"'),
    "json": json.dumps(EXPORTS["bigquery"]),
    "jsonl": json_lines(EXPORTS["databricks"]),
}


def sync(folder, content):
    """A dry run goes through all but the commit."""
    (folder / "log").write_bytes(content)
    with Catalog(folder / "home") as catalog:
        return catalog.sync(query_log=folder / "log", dry_run=True)[0]


@pytest.mark.parametrize("name", LOGS)
def test_what_is_broken_below_is_sound_to_begin_with(tmp_path, name):
    report = sync(tmp_path, LOGS[name].encode())
    assert (report.edges.added > 0, report.new_findings) == (True, [])


@pytest.mark.parametrize("name", LOGS)
@examples(15)
@given(st.data())
def test_a_mangled_log(tmp_path, name, data):
    sound = LOGS[name].encode()
    with done_or_refused():
        sync(tmp_path, data.draw(mangled(sound) | mangled(sound) | mangled(gzip.compress(sound))))


@examples(30)
@given(st.sampled_from([JSON_LOG, *EXPORTS.values()]).flatmap(reshaped))
def test_records_of_another_shape(tmp_path, records):
    with done_or_refused():
        sync(tmp_path, json_lines(records).encode())


@pytest.mark.parametrize("unit", ["a", " ", "a@", "user=", "[1", '"', ",", "\t", ", Version: "])
def test_no_pattern_backtracks_without_end(tmp_path, unit):
    """A client chooses its login and application, and so what the start of a line holds."""
    long = unit * (100_000 // len(unit))
    for name, word in (("stderr", "bi@shop"), ("mysql", "bi@localhost on shop"), ("csvlog", "bi")):
        for content in (LOGS[name].replace(word, long, 1), f"{long}\n{LOGS[name]}{long}\n"):
            with done_or_refused(3):
                sync(tmp_path, content.encode())
