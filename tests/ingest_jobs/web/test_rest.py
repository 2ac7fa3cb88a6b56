import pytest

from catalog.model.errors import RunFailed
from ingest_jobs.web.client import Client, parse_url
from ingest_jobs.web.rest import Paging, RestPages
from tests.ingest_jobs.web.servers import Answer

pytestmark = pytest.mark.slow

ITEMS = [{"id": n, "name": f"item {n}"} for n in range(23)]


def records(url, paging):
    with Client(parse_url(url)) as client:
        return [record for page in RestPages(client, paging) for record in page.records]


def by_page(first, **envelope):
    def respond(request):
        start = (int(request.query["page"]) - first) * 10
        return {"data": ITEMS[start : start + 10] if start >= 0 else [], **envelope}

    return respond


def clamped_pages(request):
    start = (max(1, int(request.query["page"])) - 1) * 10
    return ITEMS[start : start + 10]


def not_found_past_the_end(request):
    start = (int(request.query["page"]) - 1) * 10
    return ITEMS[start : start + 10] if 0 <= start < len(ITEMS) else Answer({}, 404)


def total_of_the_page(request):
    start = int(request.query["offset"])
    return {"items": (page := ITEMS[start : start + 10]), "total": len(page)}


def silently_capped(request):
    start = int(request.query["skip"])
    return {"results": ITEMS[start : start + min(7, int(request.query["take"]))]}


def by_cursor(request):
    start = int(request.query.get("after", "c0")[1:])
    more = start + 10 < len(ITEMS)
    return {"items": ITEMS[start : start + 10], "meta": {"next_cursor": f"c{start + 10}" * more}}


def by_last_id(request):
    start = int(request.query.get("starting_after", -1)) + 1
    return {"data": ITEMS[start : start + 10], "has_more": start + 10 < len(ITEMS)}


def linked(envelope):
    def respond(request):
        start = int(request.query.get("from", 0))
        link = f"?from={start + 10}" if start + 10 < len(ITEMS) else None
        return envelope(ITEMS[start : start + 10], link)

    return respond


def in_header(items, link):
    links = '<?from=0>; rel="first"' + (f', <{link}>; rel="next"' if link else "")
    return Answer(items, headers={"Link": links})


STYLES = {
    "page from 1": (by_page(1), "--paging page"),
    "page from 0": (by_page(0), "--paging page"),
    "page from 0, said": (by_page(0), "--paging page --start 0"),
    "page from 0, with a total": (by_page(0, total=23), "--paging page"),
    "page 0 is page 1": (clamped_pages, "--paging page"),
    "404 past the end": (not_found_past_the_end, "--paging page"),
    "total is the page's": (total_of_the_page, "--paging offset"),
    "silent cap": (
        silently_capped,
        "--paging offset --page-param skip --size-param take --page-size 100",
    ),
    "cursor": (by_cursor, "--paging cursor --page-param after"),
    "last id": (by_last_id, "--paging cursor --page-param starting_after --next data.-1.id"),
    "link header": (linked(in_header), ""),
    "link in body": (linked(lambda items, link: {"results": items, "next": link}), ""),
    "OData": (linked(lambda items, link: {"value": items, "@odata.nextLink": link}), ""),
    "HAL": (
        linked(lambda items, link: {"items": items, "_links": {"next": {"href": link}}}),
        "--paging link",
    ),
    "named link": (
        linked(lambda items, link: {"a": {"b": items}, "onward": link}),
        "--paging link --next onward --records a.b",
    ),
}


@pytest.mark.parametrize(("respond", "flags"), STYLES.values(), ids=STYLES)
def test_every_record_is_loaded_once(cli, serve, sql, respond, flags):
    result = cli("ingest", "rest", f"{serve(respond).url}/v1/items", *flags.split())
    assert result.code == 0, result.err
    assert sql("SELECT id FROM s_rest.items ORDER BY id") == [(n,) for n in range(23)]


def test_each_row_names_its_page_and_the_query_is_kept(cli, serve, sql):
    url = f"{serve(by_page(1, total=23)).url}/items?colour=red"
    cli("ingest", "rest", url, "--paging", "page")
    assert sql("SELECT _lakelogic_source, count(*) FROM s_rest.items GROUP BY 1 ORDER BY 1") == [
        (f"{url}&page=1", 10),
        (f"{url}&page=2", 10),
        (f"{url}&page=3", 3),
    ]


def shifting(request):
    start = {0: 0, 10: 9, 20: 20}.get(int(request.query["offset"]), 99)
    return {"data": ITEMS[start : start + 10], "total": 23}


def error_on_page_two(request):
    return {"data": ITEMS[:10]} if request.query["page"] == "1" else {"error": "quota used up"}


FAULTS = {
    "repeated page": (lambda _: ITEMS[:10], "--paging offset", "repeated the page"),
    "circle": (lambda _: {"data": [], "next": "/items"}, "", "circle"),
    "short count": (by_page(1, total=30), "--paging page", "30 records, but sent 23"),
    "short by header": (lambda _: Answer(ITEMS, headers={"X-Total-Count": 99}), "", "99 records"),
    "short by path": (lambda _: {"data": ITEMS, "n": 24}, "--total n", "24 records"),
    "overlap hides a gap": (shifting, "--paging offset", "sent 22 and 1 repeats"),
    "error with 200": (error_on_page_two, "--paging page", "quota used up"),
    "failure flag": (lambda _: {"ok": False, "data": []}, "", "error with status 200"),
    "more, unasked": (lambda _: {"data": ITEMS, "has_more": True}, "", "there is more"),
    "cursor, unasked": (by_cursor, "", "there is more"),
    "pages, unasked": (lambda _: {"data": ITEMS, "total_pages": 2}, "", "there is more"),
    "web page": (lambda _: "<!DOCTYPE html><p>Sign in", "", "web page"),
    "empty": (lambda _: "", "", "not valid JSON"),
    "cut JSON": (lambda _: '[{"id": 1}, {"i', "", "not valid JSON"),
    "cut reply": (lambda _: Answer("[]", headers={"Content-Length": 99}), "", "no complete reply"),
    "repeated key": (lambda _: '[{"a": 1, "a": 2}]', "", "key 'a' twice"),
    "two lists": (lambda _: {"cats": ITEMS, "dogs": ITEMS}, "", "$.cats, $.dogs"),
    "wrong path": (lambda _: {"data": ITEMS}, "--records rows", "nothing at $.rows"),
}


@pytest.mark.parametrize(("respond", "flags", "message"), FAULTS.values(), ids=FAULTS)
def test_a_fault_fails_the_run_and_leaves_the_table(
    cli, serve, sql, warehouse, respond, flags, message
):
    server = serve(lambda _: [{"id": "before"}])
    cli("ingest", "rest", f"{server.url}/items")
    server.respond = respond
    result = cli("ingest", "rest", f"{server.url}/items", *flags.split())
    assert result.code == 1
    assert message in result.err
    assert sql("SELECT id FROM s_rest.items") == [("before",)]
    assert message in warehouse.history("s_rest.items")[-1].error


@pytest.mark.parametrize(
    "reply",
    ['{"data": [{"name": "Ann"}, {', {"data": [{"name": "Ann"}], "ok": False}, {"a": "Ann"}],
)
def test_records_in_a_faulty_reply_are_shown_and_not_recorded(cli, serve, warehouse, reply):
    result = cli("ingest", "rest", f"{serve(lambda _: reply).url}/items", "--records", "data")
    assert "Ann" in result.err
    assert "Ann" not in warehouse.history("s_rest.items")[-1].error


def test_the_summary_says_what_it_could_not_check_or_did_not_load(cli, serve):
    server = serve(lambda _: {"data": ITEMS, "facets": [{"n": 1}]})
    notes = " ".join(cli("ingest", "rest", f"{server.url}/items", "--json").json["notes"])
    assert "no total" in notes
    assert "$.facets" in notes


def test_the_endpoint_and_its_flattening_log_are_in_the_catalog(catalog, serve):
    server = serve(lambda _: {"data": [{"userId": 1, "tags": ["a"]}]})
    catalog.connectors.rest(f"{server.url}/users", table="s_crm.users")
    endpoint = catalog.node(f"source:rest/-/-/127.0.0.1:{server.server_port}%2fusers")
    assert endpoint.props["url"] == f"{server.url}/users"
    assert endpoint.props["flattening_log"] == [
        {"path": "$.data[*].userId", "table": "s_crm.users", "column": "user_id", "type": "BIGINT"},
        {
            "path": "$.data[*].tags[*]",
            "table": "s_crm.users__tags",
            "column": "value",
            "type": "VARCHAR",
        },
    ]


def test_a_run_replaces_its_tables_and_empties_a_child_that_has_gone(sqlite_catalog, serve, sql):
    server = serve(lambda _: [{"id": 1, "tags": ["a", "b"]}])
    first = sqlite_catalog.connectors.rest(f"{server.url}/items")
    again = sqlite_catalog.connectors.rest(f"{server.url}/items")
    assert [e.version for e in again.entries] == [e.version for e in first.entries]
    server.respond = lambda _: [{"id": 2}]
    sqlite_catalog.connectors.rest(f"{server.url}/items")
    assert (sql("SELECT id FROM s_rest.items"), sql("FROM s_rest.items__tags")) == ([(2,)], [])
    server.respond = lambda _: []
    sqlite_catalog.connectors.rest(f"{server.url}/items")
    assert sql("SELECT id FROM s_rest.items") == []


def test_another_service_does_not_take_over_a_table_by_accident(cli, serve, sql):
    url = serve(lambda request: [{"path": request.path}]).url
    cli("ingest", "rest", f"{url}/shop/items")
    assert "--replace" in cli("ingest", "rest", f"{url}/museum/items").err
    assert sql("SELECT path FROM s_rest.items") == [("/shop/items",)]
    assert cli("ingest", "rest", f"{url}/museum/items", "--replace").code == 0


GAPPED = [ITEMS[:10], [], ITEMS[10:]]


def gapped(wrap):
    def respond(request):
        number = int(request.query.get("page") or request.query.get("cursor") or 1)
        return wrap(GAPPED[number - 1] if 1 <= number <= 3 else [], number)

    return respond


def capped_total(request):
    start = int(request.query["offset"])
    return {"data": ITEMS[start : start + 10], "total": 20}


def refuses_past_the_total(request):
    start = int(request.query["offset"])
    return {"data": ITEMS[start : start + 10], "total": 23} if start < 23 else Answer({}, 422)


FALSE_ENDS = {
    "page count": (gapped(lambda items, _: {"data": items, "total_pages": 3}), "page"),
    "page count in a header": (
        gapped(lambda items, _: Answer(items, headers={"X-WP-TotalPages": 3})),
        "page",
    ),
    "link header": (gapped(lambda items, n: in_header(items, n < 3 and f"?page={n + 1}")), "page"),
    "flag as a number": (gapped(lambda items, n: {"data": items, "has_more": int(n < 3)}), "page"),
    "not last": (gapped(lambda items, n: {"content": items, "last": n >= 3}), "page"),
    "cursor": (gapped(lambda items, n: {"data": items, "cursor": min(n + 1, 4)}), "cursor"),
    "named cursor": (
        gapped(lambda items, n: {"data": items, "mark": n + 1 if n < 3 else None}),
        "cursor --next mark",
    ),
    "capped total": (capped_total, "offset"),
    "true total": (refuses_past_the_total, "offset"),
}


@pytest.mark.parametrize(("respond", "flags"), FALSE_ENDS.values(), ids=FALSE_ENDS)
def test_what_only_looks_like_the_end_is_passed(cli, serve, sql, respond, flags):
    result = cli("ingest", "rest", f"{serve(respond).url}/items", "--paging", *flags.split())
    assert result.code == 0, result.err
    assert sql("SELECT id FROM s_rest.items ORDER BY id") == [(n,) for n in range(23)]


def window_of_fifteen(request):
    start = int(request.query["offset"])
    return {"data": ITEMS[start:15][:10], "has_more": True} if start < 15 else Answer({}, 400)


PARTIAL = {
    "refused though there is more": (window_of_fifteen, "--paging offset", "400"),
    "WordPress": (lambda _: Answer(ITEMS, headers={"X-WP-Total": 99}), "", "99 records"),
    "PostgREST": (lambda _: Answer(ITEMS, headers={"Content-Range": "0-22/99"}), "", "99 records"),
    "Jira": (lambda _: {"values": ITEMS, "isLast": False}, "", "there is more"),
    "truncated": (lambda _: {"data": ITEMS, "truncated": "true"}, "", "there is more"),
    "link, not cursor": (lambda _: in_header(ITEMS, "?p=2"), "--paging cursor", "there is more"),
    "facets of nothing": (lambda _: {"data": [], "facets": [{"n": 0}]}, "", "$.data, $.facets"),
    "messages": (lambda _: {"messages": ITEMS, "pins": []}, "", "--records"),
}


@pytest.mark.parametrize(("respond", "flags", "message"), PARTIAL.values(), ids=PARTIAL)
def test_a_part_is_not_taken_for_the_whole(cli, serve, respond, flags, message):
    result = cli("ingest", "rest", f"{serve(respond).url}/items", *flags.split())
    assert result.code == 1
    assert message in result.err


def loses_a_record(request):
    start = int(request.query["offset"])
    now = ITEMS[1:] if start else ITEMS
    return {"data": now[start : start + 10], "total": len(now)}


NOTED = {
    "included": (lambda _: {"data": ITEMS, "included": [{"id": 1}]}, "", "not loaded: $.included"),
    "deleted meanwhile": (loses_a_record, "--paging offset", "from 23 to 22"),
    "chosen list": (lambda _: {"orders": [], "facets": [{"n": 0}]}, "", "taken from $.facets"),
}


@pytest.mark.parametrize(("respond", "flags", "note"), NOTED.values(), ids=NOTED)
def test_a_doubt_is_noted(cli, serve, respond, flags, note):
    result = cli("ingest", "rest", f"{serve(respond).url}/items", "--json", *flags.split())
    assert note in " ".join(result.json["notes"])


WAYS_ONWARD = {
    "Airtable": {"records": ITEMS, "offset": "itr1/rec2"},
    "DynamoDB": {"Items": ITEMS, "LastEvaluatedKey": {"id": {"N": "22"}}},
    "Kubernetes": {"items": ITEMS, "metadata": {"continue": "ey"}},
    "MediaWiki": {"query": {"pages": ITEMS}, "continue": {"apcontinue": "B"}},
    "CouchDB": {"docs": ITEMS, "bookmark": "g1"},
    "Box": {"entries": ITEMS, "next_marker": "m"},
    "Elasticsearch": {"_scroll_id": "DX", "hits": {"hits": ITEMS}},
    "nested": {"data": ITEMS, "search": {"state": {"pageToken": "t"}}},
    "flag": {"data": ITEMS, "moreDataAvailable": True},
    "remaining": {"data": ITEMS, "remainingItemCount": 5},
    "full page": {"data": ITEMS, "offset": 0, "limit": 23},
    "GitLab": Answer(ITEMS, headers={"X-Next-Page": "2"}),
    "Cosmos DB": Answer(ITEMS, headers={"x-ms-continuation": "t"}),
    "range": Answer(ITEMS, 206, {"Content-Range": "0-22/*"}),
}


@pytest.mark.parametrize("paging", [Paging(), Paging("link"), Paging("cursor", next_path="typo")])
def test_any_way_to_more_pages_is_refused_unless_followed(serve, paging):
    server = serve(lambda request: WAYS_ONWARD[request.query["of"]])
    for service in WAYS_ONWARD:
        with pytest.raises(RunFailed, match="there is more"):
            records(f"{server.url}/?of={service}", paging)


@pytest.mark.parametrize(
    "reply",
    [
        {"data": ITEMS, "offset": 0, "limit": 50},
        {"data": ITEMS, "limit": 23, "total": 23},
        {"data": ITEMS, "offset": None, "prev_cursor": "a", "nextSyncToken": "b"},
        {"data": ITEMS, "utc_offset": "+01:00", "next_update": "soon", "quota_remaining": 9},
        {"data": ITEMS, "has_more": False, "bookmark": "z"},
        [{"page": 1, "pages": 1, "total": 23}, ITEMS],
        Answer(ITEMS, headers={"X-Next-Page": "", "X-RateLimit-Remaining": 59}),
    ],
)
def test_a_whole_reply_is_not_refused(serve, reply):
    assert records(serve(lambda _: reply).url, Paging()) == ITEMS


@pytest.mark.parametrize(
    "wrap",
    [
        lambda items, token: {"records": items} | ({"offset": token} if token else {}),
        lambda items, token: Answer(items, headers={"X-Next-Cursor": token}),
    ],
)
def test_a_cursor_of_any_name_is_followed(serve, wrap):
    def respond(request):
        start = int(request.query.get("offset", "t0")[1:])
        return wrap(ITEMS[start : start + 10], f"t{start + 10}" * (start < 20))

    assert records(serve(respond).url, Paging("cursor", "offset")) == ITEMS


def test_endless_empty_pages_are_not_taken_for_the_end_unasked(cli, serve, sql):
    server = serve(lambda r: {"data": [] if r.query else ITEMS, "cursor": len(server.requests)})
    command = ("ingest", "rest", f"{server.url}/items", "--paging", "cursor")
    assert "--stop-at-empty" in cli(*command).err
    assert cli(*command, "--stop-at-empty").code == 0
    assert sql("SELECT count(*) FROM s_rest.items") == [(23,)]


@pytest.mark.parametrize("number", ["9007199254740993.0", "0.12345678901234567", "1E+400"])
def test_a_number_keeps_the_digits_that_a_double_would_change(cli, serve, sql, number):
    server = serve(lambda _: f'[{{"long": {number}, "short": 1.50}}]')
    cli("ingest", "rest", f"{server.url}/items")
    assert sql("SELECT long, short FROM s_rest.items") == [(number, 1.5)]
