import gzip
import logging
from base64 import b64encode
from urllib.parse import quote

import pytest

from tests.ingest_jobs.web.servers import Answer

SECRET = "s3cr/et+value"
ROWS = [{"id": 1}]


def in_turn(*answers):
    remaining = list(answers)
    return lambda _: remaining.pop(0) if len(remaining) > 1 else remaining[0]


def busy(status, **headers):
    return Answer("busy", status, {name.replace("_", "-"): v for name, v in headers.items()})


@pytest.mark.slow
@pytest.mark.parametrize(
    ("answer", "wait"),
    [
        (busy(429, Retry_After="7"), 7),
        (
            busy(
                503,
                Retry_After="Wed, 21 Oct 2015 07:28:30 GMT",
                Date="Wed, 21 Oct 2015 07:28:00 GMT",
            ),
            30,
        ),
        (busy(503, Retry_After="Wed, 21 Oct 2015 07:28:30 GMT"), 0),
        (busy(429, Retry_After="soon"), 0.5),
        (busy(502), 0.5),
    ],
)
def test_a_retry_waits_as_long_as_it_is_asked_to(cli, serve, waits, answer, wait):
    assert cli("ingest", "rest", serve(in_turn(answer, ROWS)).url).code == 0
    assert waits == [wait]


def test_a_wait_past_the_cap_fails_at_once(cli, serve, waits):
    result = cli("ingest", "rest", serve(in_turn(busy(429, Retry_After="86400"), ROWS)).url)
    assert (result.code, waits) == (1, [])
    assert "86400 s" in result.err


@pytest.mark.slow
@pytest.mark.parametrize(("status", "expected"), [(503, [0.5, 1, 2, 4]), (401, [])])
def test_retries_end_and_are_only_for_passing_faults(cli, serve, waits, status, expected):
    assert f"status {status}" in cli("ingest", "rest", serve(lambda _: busy(status)).url).err
    assert waits == expected


WAYS = {
    "--bearer-env KEY": lambda request: request.headers["authorization"] == f"Bearer {SECRET}",
    "--header-env X-Pass=KEY": lambda request: request.headers["x-pass"] == SECRET,
    "--query-env appid=KEY": lambda request: request.query["appid"] == SECRET,
    "--basic-env LOGIN": lambda request: (
        request.headers["authorization"] == f"Basic {b64encode(f'me:{SECRET}'.encode()).decode()}"
    ),
}


@pytest.fixture(autouse=True)
def credentials(monkeypatch):
    monkeypatch.setenv("KEY", SECRET)
    monkeypatch.setenv("LOGIN", f"me:{SECRET}")


@pytest.mark.slow
@pytest.mark.parametrize("flags", WAYS)
def test_a_credential_is_sent_and_never_kept(cli, serve, tmp_path, caplog, sql, flags):
    caplog.set_level(logging.DEBUG)
    echo = f"?page=2&echo={quote(SECRET, safe='')}"
    server = serve(in_turn({"data": ROWS, "next": echo}, {"data": [{"id": 2}]}))
    loaded = cli("ingest", "rest", f"{server.url}/items", "--json", *flags.split())
    server.respond = lambda request: Answer(f"{SECRET} is wrong: {request}", 403)
    failed = cli("ingest", "rest", f"{server.url}/items", *flags.split())

    assert (loaded.code, failed.code) == (0, 1)
    assert all(map(WAYS[flags], server.requests))
    assert "HTTP Request" in caplog.text
    stored = [file.read_bytes() for file in (tmp_path / "home").rglob("*") if file.is_file()]
    queried = [sql("FROM s_rest.items"), sql("FROM _lineage.runs")]
    assert "s3cr" not in str([loaded, failed, caplog.text, stored, queried])


def test_a_secret_in_the_url_is_sent_and_never_kept(cli, serve, sql):
    server = serve(lambda _: ROWS)
    url = server.url.replace("//", "//me:hunter2@") + "/items?api_key=opensesame"
    assert cli("ingest", "rest", url).code == 0
    assert server.requests[0].query == {"api_key": "opensesame"}
    assert server.requests[0].headers["authorization"] == "Basic bWU6aHVudGVyMg=="
    kept = str([sql("FROM s_rest.items"), sql("FROM _lineage.runs")])
    assert "hunter2" not in kept
    assert "opensesame" not in kept


@pytest.mark.slow
@pytest.mark.parametrize("flags", WAYS)
def test_a_redirect_to_another_origin_gets_no_credential(cli, serve, flags):
    other = serve(lambda _: ROWS)
    home = serve(lambda _: Answer("", 302, {"Location": other.url, "Set-Cookie": "session=1"}))
    assert cli("ingest", "rest", home.url, *flags.split()).code == 0
    [request] = other.requests
    assert request.query == {}
    assert not {"authorization", "x-pass", "cookie"} & set(request.headers)


@pytest.mark.parametrize(
    "leading_to",
    [
        lambda url: {"data": ROWS, "next": url},
        lambda url: Answer("", 302, {"Location": f"{url}/?appid={quote(SECRET)}"}),
    ],
)
def test_a_link_or_redirect_cannot_take_a_credential_elsewhere(cli, serve, leading_to):
    other = serve(lambda _: ROWS)
    home = serve(lambda _: leading_to(other.url))
    assert "another origin" in cli("ingest", "rest", home.url, "--query-env", "appid=KEY").err
    assert other.requests == []


def test_a_missing_variable_is_named_but_a_pasted_secret_is_not(cli, serve):
    url = serve(lambda _: ROWS).url
    assert "NO_SUCH_KEY is not set" in cli("ingest", "rest", url, "--bearer-env", "NO_SUCH_KEY").err
    pasted = cli("ingest", "rest", url, "--bearer-env", SECRET)
    assert pasted.code == 2
    assert SECRET not in pasted.err


def test_a_reply_that_unpacks_past_the_limit_is_refused(cli, serve, monkeypatch):
    monkeypatch.setattr("ingest_jobs.web.client.MAX_REPLY_BYTES", 1 << 20)
    bomb = Answer(gzip.compress(b" " * (2 << 20) + b"[]"), headers={"Content-Encoding": "gzip"})
    assert "larger than 1 MiB" in cli("ingest", "rest", serve(lambda _: bomb).url).err
