"""Seeded random scripts that DuckDB and PostgreSQL can run, and what an engine shows of them.

Every table has the key `k`, which joins and filters use, and some columns of numbers.
"""

import random
from dataclasses import dataclass, field

INPUTS = {"ta": ["a1", "a2", "a3"], "tb": ["b1", "b2", "b3"], "tc": ["c1", "c2", "c3"]}
ROWS = 12

_OPERATIONS = (
    *("{0}", "{0}", "{0} + {1}", "{0} * 2 - {1}", "COALESCE({0}, 0) + {1}", "ABS({0} - {1})"),
    *("CASE WHEN {0} > {1} THEN {0} ELSE {2} END", "GREATEST({0}, {1})", "CAST({0} AS bigint)"),
)
# `{l}` and `{r}` are two tables. `{L}`, `{R}` and `{B}` are expressions of one, the other or both.
_QUERIES = (
    "SELECT k, {L} AS {p}, {L} AS {q} FROM {l} l WHERE k > 1",
    "SELECT l.k, {B} AS {p}, {R} AS {q} FROM {l} l JOIN {r} r ON l.k = r.k",
    "SELECT k, {B} AS {p}, {L} AS {q} FROM {l} l LEFT JOIN {r} r USING (k)",
    "WITH w AS (SELECT k, {L} AS u, {L} AS v FROM {l} l) SELECT k, v AS {p}, u + v AS {q} FROM w",
    "WITH w (k, {p}, {q}) AS (SELECT k, {L}, {L} FROM {l} l) SELECT * FROM w",
    "SELECT s.* FROM (SELECT k, {L} AS {p}, {L} AS {q} FROM {l} l) s",
    "SELECT k, SUM(u) AS {p}, MAX(v) AS {q} FROM (SELECT k, {L} AS u, {L} AS v FROM {l} l"
    " UNION ALL SELECT k, {R}, {R} FROM {r} r) s GROUP BY k",
    "SELECT k, SUM({L}) OVER (ORDER BY k) AS {p}, LAG({L}, 1, 0) OVER w AS {q} FROM {l} l"
    " WINDOW w AS (ORDER BY k)",
    "SELECT k, (SELECT MAX({R}) FROM {r} r WHERE r.k = l.k) AS {p}, {L} AS {q} FROM {l} l",
    "SELECT l.k, s.u AS {p}, {L} AS {q} FROM {l} l, LATERAL (SELECT {L} AS u) s",
    "SELECT k, SUM(u) AS {p}, MIN({L}) AS {q} FROM {l} l, UNNEST(ARRAY[{L}, {L}]) AS n (u)"
    " GROUP BY 1",
    "SELECT l.k, {L} AS {p}, {L} AS {q} FROM {l} l WHERE EXISTS"
    " (SELECT 1 FROM {r} r WHERE r.k = l.k)",
)
_EMPTY = "CREATE TABLE {t} (k int, {p} bigint, {q} bigint)"
_ZEROS = [_EMPTY, "INSERT INTO {t} SELECT k, 0, 0 FROM ta WHERE k > 3"]
# Each is some statements. The last is the one that moves values.
SINGLE = (
    ["CREATE TABLE {t} AS {query}"],
    ["CREATE TABLE {t} AS {query}"],
    ["CREATE VIEW {t} AS {query}"],
    ["CREATE VIEW {t} (k, {q}, {p}) AS {query}"],
    [_EMPTY, "INSERT INTO {t} {query}"],
    [_EMPTY, "INSERT INTO {t} (k, {q}, {p}) {query}"],
    [*_ZEROS, "UPDATE {t} SET {p} = {L}, {q} = {L} FROM {l} l WHERE {t}.k = l.k"],
    [
        *_ZEROS,
        "MERGE INTO {t} t USING ({query}) s ON t.k = s.k WHEN MATCHED THEN UPDATE SET {p} = s.{q}"
        " WHEN NOT MATCHED THEN INSERT (k, {p}, {q}) VALUES (s.k, 0, s.{p})",
    ],
)
_SEVERAL = (
    ["CREATE TEMP TABLE w{t} AS {query}", "CREATE TABLE {t} AS SELECT * FROM w{t}"],
    [
        "CREATE TABLE w{t} AS {query}",
        _EMPTY,
        "INSERT INTO {t} SELECT * FROM w{t}",
        "DROP TABLE w{t}",
    ],
    [
        *(_EMPTY, "CREATE TABLE w{t} AS {query}", "ALTER TABLE {t} RENAME TO o{t}"),
        *("ALTER TABLE w{t} RENAME TO {t}", "DROP TABLE o{t}"),
    ],
    [
        "CREATE TEMP TABLE w{t} AS {query}",
        "UPDATE w{t} SET {p} = {p} + {R} FROM {r} r WHERE r.k = w{t}.k",
        "CREATE TABLE {t} AS SELECT k, {p}, {q} FROM w{t} WHERE {q} % 5 <> 0",
    ],
    [
        "CREATE TABLE {t} AS {query}",
        "DELETE FROM {t} USING {r} r WHERE r.k = {t}.k AND {R} % 7 = 0",
    ],
)
_POSTGRES = (
    ["SELECT * INTO {t} FROM ({query}) s"],
    [
        _EMPTY,
        "DO $$ DECLARE total bigint; e record; BEGIN SELECT SUM({R}) INTO total FROM {r} r;"
        " FOR e IN {query} LOOP INSERT INTO {t} VALUES (e.k, e.{q}, e.{p} + total); END LOOP;"
        " END $$",
    ],
    [
        _EMPTY,
        "CREATE PROCEDURE fill_{t}(n bigint) LANGUAGE plpgsql AS $$ BEGIN"
        " INSERT INTO {t} SELECT k, {p}, n FROM ({query}) s; END $$",
        "DO $$ DECLARE m bigint := (SELECT SUM({R}) FROM {r} r); BEGIN CALL fill_{t}(m); END $$",
    ],
)


@dataclass
class Script:
    rng: random.Random
    tables: dict[str, list[str]] = field(default_factory=lambda: dict(INPUTS))
    statements: list[str] = field(default_factory=list)

    def add(self, forms):
        name = f"t{len(self.tables)}"
        left, right = self.rng.sample(sorted(self.tables), 2)
        names = {"t": name, "p": f"{name}p", "q": f"{name}q", "l": left, "r": right}
        query = self.rng.choice(_QUERIES)
        for each in self.rng.choice(forms):
            sql = each.replace("{query}", query)
            self.statements.append(sql.format_map(_Filler(self, names)))
        self.tables[name] = [names["p"], names["q"]]
        return self

    @property
    def outputs(self):
        return [name for name in self.tables if name not in INPUTS]


@dataclass
class _Filler:
    script: Script
    names: dict[str, str]

    def __getitem__(self, key):
        if key in self.names:
            return self.names[key]
        rng, sides = self.script.rng, {"L": "l", "R": "r", "B": "lr"}[key]
        columns = [
            rng.choice([name, f"{side}.{name}"])
            for side in sides
            for name in self.script.tables[self.names[side]]
        ]
        rng.shuffle(columns)
        return f"({rng.choice(_OPERATIONS).format(*columns * 2)})"


def random_script(seed, dialect, steps=5):
    script = Script(random.Random(f"{dialect} {seed}"))
    for _ in range(steps):
        script.add([*SINGLE, *_SEVERAL, *(_POSTGRES if dialect == "postgres" else ())])
    return script


def definitions():
    listed = {name: ", ".join(f"{c} bigint" for c in each) for name, each in INPUTS.items()}
    return [f"CREATE TABLE {name} (k int, {columns})" for name, columns in listed.items()]


def _inserts(changed, seed):
    for table, names in INPUTS.items():
        columns = []
        for name in ["k", *names]:
            is_changed = (table, name) == changed
            rng = random.Random(f"{table} {name} {seed if is_changed else 0}")
            if name == "k":
                columns.append(rng.sample(range(1, ROWS + 1 + is_changed), ROWS))
            else:
                spread = 10_000 if is_changed else 1000
                columns.append(rng.sample(range(-spread, spread), ROWS))
        yield f"INSERT INTO {table} VALUES {', '.join(map(repr, zip(*columns, strict=True)))}"


def observed(database, script, *, keys=True, rounds=1):
    """For each input column, the output columns that change when its values do."""
    outputs = [(t, name) for t in script.outputs for name in ["k", *script.tables[t]]]
    results = " UNION ALL ".join(
        f"SELECT '{table}', '{name}', CAST({name} AS bigint) FROM {table}"
        for table, name in outputs
    )

    def run(changed=None, seed=0):
        database.execute(";".join(["BEGIN", *_inserts(changed, seed), *script.statements]))
        rows = database.execute(results).fetchall()
        database.execute("ROLLBACK")
        return {each: sorted(repr(row[2]) for row in rows if row[:2] == each) for each in outputs}

    before, found = run(), {}
    for table, names in INPUTS.items():
        for column in ((table, name) for name in ["k"] * keys + names):
            afters = [run(column, seed) for seed in range(1, 1 + rounds)]
            found[column] = {e for e in outputs for after in afters if after[e] != before[e]}
    return found
