from datetime import UTC, datetime

import pytest

OPENS = "post_id,timestamp,email,country\n"
OPEN = "{},2024-03-01T10:00:00.250Z,reader@example.com,\n"


@pytest.mark.slow
def test_posts_subscribers_and_events_combine_and_join(exports, zipped, sql):
    files = {
        "posts.csv": "post_id,post_date,is_published,title\n"
        "11.first,2024-03-01T09:00:00.000Z,true,First\n12.draft,,false,007\n",
        "email_list.news.csv": "email,active_subscription\nreader@example.com,false\n",
        "posts/11.opens.csv": OPENS + OPEN.format(11) * 2,
        "posts/12.opens.csv": OPENS + OPEN.format(12),
        "posts/12.delivers.csv": "post_id,timestamp,email\n",
        "posts/11.first.html": "<p>Hello</p>",
    }
    first = exports.substack(zipped(files))
    later = {"email_list.news.csv": "email,active_subscription\nreader@example.com,true\n"}
    second = exports.substack(zipped(files | later))

    opened = datetime(2024, 3, 1, 10, 0, 0, 250_000, tzinfo=UTC)
    assert sql(
        "SELECT title, is_published, html, timestamp, country, count(*) FROM s_substack.posts "
        "JOIN s_substack.post_opens USING (post_number) "
        "LEFT JOIN s_substack.post_bodies USING (post_number) GROUP BY ALL ORDER BY 1"
    ) == [("007", False, None, opened, None, 1), ("First", True, "<p>Hello</p>", opened, None, 2)]
    assert sql("SELECT active_subscription FROM s_substack.emails") == [(True,)]
    assert [entry.table.name for entry in second.entries if entry.changed] == ["emails"]
    assert first.not_loaded == {"posts/12.delivers.csv": "it has no rows"}


def test_a_cut_file_is_named_with_a_way_on(cli, zipped):
    result = cli("ingest", "substack", zipped({"posts.csv": 'post_id,title\n1.a,ok\n2.b,"Half'}))
    assert result.code == 2
    assert "!posts.csv:3:" in result.err
    assert "--skip 'posts.csv'" in result.err
