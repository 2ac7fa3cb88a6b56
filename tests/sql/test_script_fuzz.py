"""Damaged scripts give gaps, and never a traceback or a hang."""

import random
import re

import pytest

from catalog.sql.split import split
from tests.sql.test_scripts import CASES, claims_of

SIGNS = "; ( ) , . ' \" ` [ $$ /* -- # @ : := << {{ }} {% \\ \n \0 é"
WORDS = "BEGIN END IF THEN ELSE CASE WHEN LOOP FOR IN DECLARE INTO AS SET CURSOR TABLE CALL RETURNS"
PHRASES = ["\nGO\n", "\nDELIMITER //\n", "CREATE PROCEDURE", "CREATE TRIGGER t ON"]
PIECES = [*SIGNS.split(" "), *WORDS.split(), *PHRASES]
DIALECTS = ["postgres", "tsql", "mysql", "snowflake", "bigquery", "duckdb", "oracle", None]


def damaged(rng):
    dialect, sql, _ = rng.choice(list(CASES.values()))
    words = re.findall(r"\w+|\s+|.", sql)
    for _ in range(rng.randint(1, 5)):
        at = rng.randrange(len(words) + 1)
        other = [f" {rng.choice(PIECES)} "] if rng.random() < 0.6 else []
        words[at : at + rng.choice([0, 1, 3, 1000])] = other
    return dialect if rng.random() < 0.7 else rng.choice(DIALECTS), "".join(words)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(2))
def test_a_damaged_script_costs_nothing_before_it(seed):
    rng = random.Random(seed)
    for _ in range(150):
        dialect, sql = damaged(rng)
        sql = f"INSERT INTO first (y) SELECT x FROM origin;\n{sql}"
        claims = claims_of(dialect, sql)
        assert claims.statements[0].relation.find("y").inputs, sql
        assert all(1 <= each.line <= sql.count("\n") + 1 for each in claims.statements), sql


@pytest.mark.slow
@pytest.mark.parametrize("dialect", ["postgres", "tsql"])
@pytest.mark.parametrize(
    "piece", ["BEGIN ", "IF a THEN ", "(", "/* ", "'", "[", "{{ ", "DO $$ ", "CASE ", "a.", "{% "]
)
def test_endless_openings_come_to_an_end(piece, dialect):
    claims = claims_of(dialect, "INSERT INTO b (y) SELECT x FROM a;\nSELECT (;\n" + piece * 3000)
    assert claims.unit.edges
    assert claims.unit.findings


def test_a_long_list_of_constants_is_cut_short():
    [insert] = split("INSERT INTO a VALUES " + ", ".join(["(1, 'x', NULL)"] * 500), None)
    assert insert.sql == "INSERT INTO a VALUES (1, 'x', NULL)"
