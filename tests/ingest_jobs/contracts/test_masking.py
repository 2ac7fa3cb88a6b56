import base64
import hashlib
import json

import pytest
from cryptography.fernet import Fernet

from catalog.model.errors import BadInput, Refused

EMAIL = "ann@example.com"
SALT = "pep'per"
FROM_T = "source: {type: table, path: 'table:shop.t'}\n"


@pytest.fixture(autouse=True)
def _salt(bench, monkeypatch):
    monkeypatch.setenv("LAKELOGIC_PII_SALT", SALT)


def sha256(text, salt=SALT):
    return hashlib.sha256((salt + text).encode()).hexdigest()


def masked(name, strategy, more=""):
    field = f"{{name: {name}, type: string, pii: true, masking: {strategy}}}"
    return f"model: {{fields: [{field}{more}]}}\n"


def everything(bench, *tables):
    ledger = bench.warehouse.history("shop.t")
    return repr([[bench.rows(each) for each in tables], ledger])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("strategy", "expected"),
    [
        ("hash", {EMAIL: sha256(EMAIL), "f" * 64: sha256("f" * 64)}),
        ("redact", {EMAIL: "***REDACTED***"}),
        ("nullify", {EMAIL: None}),
        ("'null'", {EMAIL: None}),
        (
            "partial",
            {
                EMAIL: "a***@example.com",
                "a@example.com": "***@example.com",
                "+44 20 7946 0123": "***-***-0123",
                "Annie": "A***e",
                "Al": "**",
            },
        ),
        ("partial, masking_format: email", {EMAIL: "a***@example.com"}),
        (
            "partial, masking_format: '{first2}…{last3}@{domain}'",
            {EMAIL: "an…com@example.com", "abcde": "*****"},
        ),
    ],
)
def test_a_strategy(bench, strategy, expected):
    bench.contract(masked("v", strategy))
    bench.run([{"n": n, "v": value} for n, value in enumerate([*expected, None])])
    assert [value for _, value in bench.values("n, v")] == [*expected.values(), None]


def test_the_salt_is_used_and_never_kept(bench):
    bench.contract(masked("v", "hash"))
    bench.run([{"v": EMAIL}])
    assert bench.values("v") == [sha256(EMAIL)]
    assert "pep" not in everything(bench, "t")


def test_encryption_can_be_undone_with_the_key_and_tokens_can_be_joined(bench, monkeypatch):
    bench.contract(masked("a", "encrypt", ", {name: b, type: string, masking: tokenize}"))
    rows = [{"a": EMAIL, "b": EMAIL}, {"a": EMAIL, "b": EMAIL}, {"a": None, "b": "other"}]
    with pytest.raises(BadInput, match="Set LAKELOGIC_PII_KEY"):
        bench.run(rows)
    monkeypatch.setenv("LAKELOGIC_PII_KEY", "key")
    bench.run(rows)
    fernet = Fernet(base64.urlsafe_b64encode(hashlib.sha256(b"key").digest()))
    first, second, none = bench.values("a")
    assert [fernet.decrypt(each.removeprefix("enc:")).decode() for each in (first, second)] == [
        EMAIL
    ] * 2
    assert (first != second, none) == (True, None)
    assert bench.values("count(DISTINCT b), bool_and(b LIKE 'tok:%')") == [(2, True)]
    assert EMAIL not in everything(bench, "t")


def test_rules_see_the_plain_value_and_the_table_says_what_is_masked(bench):
    bench.contract(masked("v", "hash") + "quality: {row_rules: [{name: r, sql: v LIKE '%@%'}]}")
    bench.run([{"v": EMAIL}])
    assert bench.rows() == [{"v": sha256(EMAIL), "_lakelogic_masked": '{"v": "hash"}'}]


def test_a_mask_follows_a_column_downstream_and_is_applied_once(bench):
    bench.contract(masked("email", "hash"))
    query = "SELECT email AS contact, email AS copy, email AS gone, name FROM source"
    more = ", {name: gone, type: string, pii: true, masking: redact}, {name: copy, type: date}"
    bench.contract(
        FROM_T + masked("contact", "hash", more) + f"transformations: [{{sql: '{query}'}}]", "gold"
    )
    bench.run([{"email": EMAIL, "name": "Ann"}])
    bench.run(name="gold")
    [row] = bench.rows("gold")
    assert (row["contact"], row["gone"], row["name"]) == (sha256(EMAIL), "***REDACTED***", "Ann")
    assert json.loads(row["_lakelogic_masked"])["contact"] == "hash"


def test_a_masked_column_is_not_cast_back_to_its_type(bench):
    born = "model: {fields: [{name: born, type: date, pii: true, masking: hash}]}\n"
    bench.contract(born)
    bench.contract(FROM_T + born, "gold")
    bench.run([{"born": "1990/1/2"}])
    bench.run(name="gold")
    assert bench.values("born", "gold") == [sha256("1990-01-02")]


def test_a_column_that_mixes_masked_and_plain_values_has_each_hashed_once(bench):
    bench.contract(masked("email", "hash"))
    step = "transformations: [{coalesce: {field: best, sources: [email, spare]}}]"
    bench.contract(FROM_T + masked("best", "hash") + step, "gold")
    bench.run([{"email": EMAIL, "spare": None}, {"email": None, "spare": "bo@example.com"}])
    bench.run(name="gold")
    assert set(bench.values("best", "gold")) == {sha256(EMAIL), sha256("bo@example.com")}
    assert "bo@" not in repr(bench.rows("gold"))


def test_what_is_made_from_a_masked_field_is_masked_unless_it_says_otherwise(bench):
    bench.contract(
        masked(
            "email", "hash", ", {name: host, type: string, pii: false}, {name: city, type: string}"
        )
        + """transformations:
- derive: {field: shout, sql: UPPER(email)}
- derive: {field: host, sql: "SPLIT_PART(email, '@', 2)"}
- derive: {field: size, sql: LENGTH(email)}
"""
    )
    bench.run([{"email": EMAIL, "city": "Oslo"}])
    assert bench.values("shout, host, size, city") == [
        (sha256(EMAIL.upper()), "example.com", 15, "Oslo")
    ]


def test_the_quarantine_is_masked_under_any_name_and_in_its_errors(bench):
    bench.contract("""
        model:
          fields:
          - {name: email, type: string, pii: true, masking: hash}
          - {name: born, type: date, pii: true, masking: redact}
          - {name: n, type: int}
        transformations: [{rename: {from: mail, to: email}}]
        """)
    bench.run(
        [
            {"mail": EMAIL, "born": "31 Feb 1990", "n": "1"},
            {"mail": EMAIL, "born": "1991-05-06", "n": "x"},
        ]
    )
    assert bench.values("mail, born, _lakelogic_errors", "t_quarantine") == [
        (sha256(EMAIL), "***REDACTED***", ["Rule failed: n_type (n cannot be read as bigint): x"]),
        (sha256(EMAIL), None, ["Rule failed: born_type (born cannot be read as date)"]),
    ]
    assert not any(
        each in everything(bench, "t", "t_quarantine") for each in (EMAIL, "31 Feb", "1991-05")
    )


@pytest.mark.slow
def test_a_new_mask_reaches_the_rows_that_are_there_already(bench):
    source = "source: {type: landing, path: in/}\nquality: {row_rules: [{name: r, sql: n > 0}]}\n"
    bench.file("in/a.jsonl", [{"n": 1, "email": EMAIL}, {"n": 0, "email": EMAIL}])
    bench.contract(source)
    bench.run()
    bench.contract(source + masked("email", "hash"))
    bench.run()
    for table in ("t", "t_quarantine"):
        assert bench.values("email, _lakelogic_masked", table) == [
            (sha256(EMAIL), '{"email": "hash"}')
        ]
    bench.contract(source)
    with pytest.raises(
        Refused, match="email is masked by hash in the table, and would now be plain"
    ):
        bench.run()


def test_a_key_must_stay_distinct(bench):
    bench.contract(masked("id", "redact") + "primary_key: [id]\nmaterialization: {strategy: merge}")
    with pytest.raises(BadInput, match="the key id is masked by redact"):
        bench.run([{"id": "a"}])


def test_a_join_of_a_hashed_column_with_a_plain_one_is_pointed_out(bench):
    bench.contract(masked("email", "hash"))
    join = "{reference: t, on: mail, key: email, fields: [n]}"
    bench.contract(
        f"links: [{{name: t, table: shop.t}}]\ntransformations: [{{join: {join}}}]", "gold"
    )
    bench.run([{"email": EMAIL, "n": 1}])
    [warning] = bench.run([{"mail": EMAIL}], "gold").warnings
    assert "shop.t.email (hash)" in warning


@pytest.mark.slow
@pytest.mark.parametrize(
    "step",
    [
        "sql: SELECT id, email AS contact FROM source",
        "sql: SELECT id, MAX(email) AS contact FROM source GROUP BY id",
        "rename: {from: email, to: contact}",
        "rollup: {group_by: [id], aggregations: {contact: MIN(email)}}",
        "unpivot: {id_vars: [id], value_vars: [email], value_field: contact}",
        "lookup: {field: contact, reference: same, on: id, key: id, value: email}",
        "pivot: {pivot_col: id, value_col: email, values: [1], name_template: contact}",
        "map_values: {field: email, mapping: {x: y}, output: contact}",
    ],
)
def test_no_step_loses_track_of_a_mask(bench, step):
    link = "links: [{name: same, table: shop.t}]\n"
    bench.contract(masked("email", "hash"))
    bench.contract(f"{FROM_T}{link}{masked('contact', 'hash')}transformations:\n- {step}", "gold")
    bench.run([{"id": 1, "email": EMAIL, "other": "plain"}])
    assert bench.run(name="gold").warnings == ()
    assert bench.values("contact", "gold") == [sha256(EMAIL)]


def test_a_masked_field_that_a_file_may_have_renamed_is_refused(bench):
    bench.contract(masked("email", "hash", ", {name: n}") + "source: {type: landing, path: in/}")
    with pytest.raises(Refused, match=r"has no email.* column number 2 "):
        bench.run(f"n,E-Mail\n1,{EMAIL}\n")
    bench.file("in/a.csv", f"n,email\n1,{EMAIL}\n")
    bench.file("in/b.csv", f"n,E-Mail\n2,{EMAIL}\n")
    with pytest.raises(Refused, match=r"has no email.* column number 3 "):
        bench.run()
    bench.file("in/b.csv", "n\n2\n")
    assert bench.run().counts.written == 2


@pytest.mark.parametrize(
    "more",
    ["schema_policy: {unknown_fields: drop}", "transformations: [{trim: {fields: [email]}}]"],
)
def test_the_first_row_of_a_file_with_no_header_is_not_recorded_as_its_columns(bench, more):
    bench.contract(masked("email", "hash") + more)
    with pytest.raises(BadInput, match="has no column that the contract names") as failure:
        bench.run(f"Ann,{EMAIL}\nBob,bob@example.com\n")
    assert "ann@" not in str(failure.value) + everything(bench)
