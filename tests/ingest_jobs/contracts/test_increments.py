"""Where loading a bit at a time leaves other rows than a rebuild would, the run says so."""

import pytest

STAMPED = "lineage: {enabled: true}\n"
LANDING = "source: {type: landing, path: in/, load_mode: incremental%s}\n" + STAMPED
CHILD = "source: {type: table, path: 'table:shop.t', load_mode: incremental%s}\n" + STAMPED
MERGE = "primary_key: [id]\nmaterialization: {strategy: merge}\n"


def said(result):
    return " ".join(result.warnings)


def test_a_merge_follows_a_file_that_is_put_back_as_it_was(bench):
    bench.contract(LANDING % "" + MERGE)
    for price in (10, 99, 10, 99):
        bench.file("in/prices.csv", f"id,price\n1,{price}\n")
        assert not bench.is_up_to_date()
        bench.run()
        assert bench.values("price") == [price]
        assert bench.is_up_to_date()


@pytest.mark.parametrize("child", [CHILD % "", CHILD % "" + MERGE, CHILD % ", watermark_field: id"])
def test_a_child_says_that_it_keeps_rows_of_a_parent_since_rebuilt(bench, child):
    bench.contract(LANDING % "")
    bench.contract(child, "silver")
    bench.file("in/a.csv", "id,n\n1,5\n2,6\n")
    bench.run()
    assert not bench.run(name="silver").warnings
    bench.file("in/a.csv", "id,n\n1,50\n")
    bench.run(full_refresh=True)
    assert "shop.t has been replaced" in said(bench.run(name="silver"))
    assert not bench.run(name="silver", full_refresh=True).warnings
    assert bench.values("id, n", "silver") == [(1, 50)]


@pytest.mark.parametrize("link", ["path: l.csv", "table: shop.names"])
def test_a_changed_link_is_said_not_to_reach_earlier_rows(bench, link):
    bench.contract("source: {path: l.csv}\nmaterialization: {strategy: overwrite}", "names")
    join = "transformations: [{sql: SELECT * FROM source JOIN l USING (id)}]\n"
    bench.contract(LANDING % "" + MERGE + join + f"links: [{{name: l, {link}}}]")
    bench.file("l.csv", "id,name\n1,old\n2,two\n")
    bench.run(name="names")
    for number in (1, 2):
        bench.file(f"in/{number}.csv", f"id\n{number}\n")
        assert not bench.run().warnings
    bench.file("l.csv", "id,name\n1,new\n2,two\n")
    bench.run(name="names")
    assert "The link l has changed" in said(bench.run())


def test_the_rows_of_a_table_that_a_watermark_misses_are_counted(bench):
    bench.contract(STAMPED)
    bench.contract(CHILD % ", watermark_field: n", "silver")
    bench.run([{"n": 4}, {"n": 5}])
    bench.run(name="silver")
    bench.run([{"n": 3}, {"n": 5}, {"n": 6}])
    assert "2 row(s) written to shop.t" in said(bench.run(name="silver"))
    bench.run([{"n": 7}])
    assert not bench.run(name="silver").warnings


def test_a_total_that_is_replaced_by_that_of_an_increment_is_a_warning(bench):
    total = "transformations: [{sql: 'SELECT id, SUM(n) AS n FROM source GROUP BY id'}]"
    bench.contract(STAMPED)
    bench.contract(CHILD % "" + MERGE + total, "gold")
    for rows in ([{"id": 1, "n": 10}], [{"id": 2, "n": 1}]):
        bench.run(rows)
        assert not bench.run(name="gold").warnings
    bench.run([{"id": 1, "n": 5}])
    assert "from the new rows alone" in said(bench.run(name="gold"))


def test_a_grown_file_under_a_watermark_is_not_said_to_repeat(bench):
    bench.contract(LANDING % ", watermark_field: n")
    for text in ("n\n1\n", "n\n1\n2\n"):
        bench.file("in/a.csv", text)
        assert not bench.run().warnings
    assert bench.values("n") == [1, 2]


@pytest.mark.parametrize(("order", "late", "fresh"), [("desc", 1, 9), ("asc", 9, 1)])
def test_a_late_row_that_replaces_one_that_outranks_it_is_a_warning(bench, order, late, fresh):
    step = f"transformations: [{{deduplicate: {{by: [id], sort_by: [at], order: {order}}}}}]"
    bench.contract(LANDING % "" + MERGE + step)
    bench.file("in/a.csv", "id,at\n1,5\n2,5\n")
    bench.run()
    bench.file("in/b.csv", f"id,at\n1,{fresh}\n")
    assert not bench.run().warnings
    bench.file("in/c.csv", f"id,at\n2,{late}\n3,{late}\n")
    assert "1 row(s) replaced one that ranks higher by at" in said(bench.run())
    bench.run(full_refresh=True)
    assert bench.values('id, "at"') == [(1, fresh), (2, 5), (3, late)]


@pytest.mark.parametrize("strategy", ["append", "overwrite"])
def test_a_mask_added_to_an_appended_table_reaches_its_children(bench, strategy):
    rest = (
        f"materialization: {{strategy: {strategy}}}\n"
        "quality: {row_rules: [{name: r, sql: id > 1}]}\n"
        "transformations: [{derive: {field: loud, sql: UPPER(email)}}]"
    )
    bench.contract(LANDING % "")
    bench.contract(CHILD % "" + rest, "silver")
    bench.file("in/a.csv", "id,email\n1,a@x.com\n2,b@x.com\n")
    bench.run()
    bench.run(name="silver")
    email = "{name: email, type: string, pii: true, masking: redact}"
    bench.contract(LANDING % "" + f"model: {{fields: [{email}]}}")
    assert bench.run().changed
    assert not bench.is_up_to_date("silver")
    bench.run(name="silver")
    assert bench.values("email", "silver") == ["***REDACTED***"]
    assert "@x.com" not in repr(bench.rows("silver") + bench.rows("silver_quarantine")).lower()


def test_a_new_watermark_is_said_to_append_every_row_again(bench):
    bench.contract(STAMPED)
    bench.contract(CHILD % "", "silver")
    bench.run([{"n": 1}])
    bench.run(name="silver")
    bench.contract(CHILD % ", watermark_field: n", "silver")
    assert "All of shop.t was appended again" in said(bench.run(name="silver"))
