"""Routes, retries, secrets and users' text, against a real SMTP server and a webhook receiver."""

import json
import logging
import re
import time
from collections import defaultdict

import pytest
from hypothesis import given
from hypothesis import strategies as st

from catalog.model.claims import NodeClaim, Unit
from catalog.notify.text import inert
from catalog.service.notifying import sender_of
from catalog.store.contents import record_batches
from tests.graphs import edge, table
from tests.notify.receivers import KEY, PATH_SECRET, configure
from tests.notify.shop import BOB, everybody, later, shop, told
from tests.servers import bearer, client_of, server_process
from tests.shared_data import shared


@pytest.mark.slow
def test_each_owner_in_the_real_mesh_gets_one_message_that_agrees_with_impact(catalog, mail, hooks):
    configure(catalog, {"to": mail.url}, hooks.route)
    catalog.sync(shared("rideflow-mesh"))
    assert catalog.notify().sent == []
    catalog.mark_stale("silver_rideflow_trips", "fares are doubled", since="2026-03-31")
    impact, state = catalog.impact("silver_rideflow_trips"), catalog.store.read(lambda r: r.state)
    planned = [each.id for each in catalog.notify(dry_run=True).sent]
    assert mail.received == hooks.received == []
    assert [each.id for each in catalog.notify().sent] == planned
    assert catalog.notify().sent == []
    assert catalog.store.read(lambda reader: reader.state) == state

    owners = {each.principal.id: each for each in impact.notify.owners}
    assert sorted(each["owners"][0] for each in hooks.received) == sorted(owners)
    for each in hooks.received:
        assert {node["id"] for node in each["affected"]} == {*owners[each["owners"][0]].affected}
        assert each["unownedCount"] == len(impact.notify.unowned)
        assert each["gaps"] == [gap.message for gap in impact.gaps]
    by_address = defaultdict(set)
    for owner in owners.values():
        for address in (each for each in owner.contacts if "@" in each):
            by_address[address].update(owner.affected)
    assert mail.recipients == sorted(by_address)
    assert len(by_address) > 1
    for address, theirs in by_address.items():
        body = mail.body_for(address)
        assert f"Affected nodes: {impact.total}, of which you own or watch {len(theirs)} " in body
        assert "fares are doubled\n  Bad since 2026-03-31 00:00 UTC." in body


@pytest.fixture
def marked(sqlite_catalog):
    def mark(*routes, reason="late", more=()):
        configure(sqlite_catalog, *routes)
        sqlite_catalog.sync_claims(shop(*more), "shop")
        sqlite_catalog.mark_stale("orders", reason, by="ada")
        return sqlite_catalog

    return mark


def test_a_channel_gets_one_message_on_its_topics_and_owners(marked, hooks, mail):
    marked(
        {"to": hooks.chat_url},
        {"to": hooks.chat_url, "owners": ["Bob@example.com", "cy@example.com"], "on": "stale"},
        {"to": hooks.chat_url, "owners": "somebody else"},
        {"to": hooks.chat_url, "on": ["slo", "pii"]},
        {"to": f"{mail.url}&to=desk@example.com"},
    ).notify()
    whole, theirs = (each["message"] for each in hooks.chat)
    assert "Affected nodes: 3 (Consumer: 1, Dataset: 2).\n- Consumer Board\n" in whole
    assert "of which you own or watch 2 (Consumer: 1, Dataset: 1)" in theirs
    assert mail.recipients == ["desk@example.com"]


@pytest.mark.slow
def test_receivers_that_are_down_for_a_while_lose_nothing(catalog, mail, hooks, monkeypatch):
    configure(catalog, {"to": mail.url}, hooks.route)
    catalog.sync_claims(shop(), "shop")
    catalog.mark_stale("orders", "late")
    catalog.resolve("orders")
    sender = sender_of(catalog)
    mail.stop()
    hooks.stop()
    assert len(sender.send(wait=True).failed) == 6
    assert sender.send(wait=True).failed == []

    hooks.start()
    hooks.status = 302
    later(monkeypatch, seconds=30)
    assert {each.attempts for each in sender.send(wait=True).failed} == {2}
    health = catalog.notifications()
    assert (health.queued_messages, len(health.failing)) == (12, 6)
    assert "the receiver answered with HTTP 302" in {each.error for each in health.failing}

    mail.start()
    hooks.status = 204
    catalog.notify()
    assert [each["id"] for each in hooks.received[:3]] == hooks.tried[:3]
    assert told(hooks.received[:3]) == everybody("stale")
    assert told(hooks.received[3:]) == everybody("stale.cleared")
    assert len(mail.received) == 6
    assert catalog.notifications().queued_messages == 0


def test_a_message_is_given_up_after_a_week_and_doctor_says_so(marked, hooks, monkeypatch, cli):
    catalog = marked(hooks.route | {"owners": "bob@example.com", "on": "stale"})
    hooks.status = 500
    assert cli("notify").code == 1
    doctor = cli("doctor")
    assert doctor.code == 1
    assert "undeliverable messages: 1 (route 1 (webhook): the receiver answered" in doctor.out
    assert "nobody to tell of 'Stale: orders': consumer:tool/board, dataset:d.lo" in doctor.out
    later(monkeypatch, days=8)
    catalog.notify()
    assert catalog.notifications().queued_messages == 0
    assert f"failed for 7 days, to {BOB}" in cli("doctor").out


def test_no_secret_is_shown_logged_or_stored(marked, hooks, mail, cli, caplog):
    caplog.set_level(logging.DEBUG)
    login = mail.url.replace("//", f"//me:{PATH_SECRET}@")
    catalog = marked(hooks.route, {"to": hooks.chat_url}, {"to": login, "owners": BOB})
    hooks.status = 500
    commands = ["notify --dry-run", "notify", "notify --json", "notifications --json", "doctor"]
    outputs = [cli(*each.split()) for each in commands]
    assert len(outputs[2].json["failed"]) == 5
    stored = catalog.store.read(lambda reader: list(record_batches(reader)))
    ours = [each.getMessage() for each in caplog.records if each.name != "mail.log"]
    everything = str([outputs, stored, ours, catalog.config])
    assert PATH_SECRET not in everything
    assert KEY[6:-2] not in everything


@pytest.mark.parametrize(
    ("route", "complaint"),
    [
        ({"to": f"https://example.com/{PATH_SECRET}"}, "a webhook needs secret_env"),
        ({"to": f"nothing://{PATH_SECRET}"}, "no URL that Apprise can use"),
        ({"to": "json://example.com", "on": "stael"}, "'stale'"),
        ({"to": "json://example.com", "owner": "x"}, "owners"),
        ({"to_env": PATH_SECRET}, "that is not set"),
        ({"to": "https://example.com", "secret_env": "PATH"}, "should be whsec_"),
        ({"on": "stale"}, "exactly one of to, to_env"),
    ],
)
def test_a_route_that_cannot_work_is_refused(sqlite_catalog, cli, route, complaint):
    configure(sqlite_catalog, route)
    result = cli("notify", "--dry-run")
    assert result.code == 2
    assert complaint in result.err
    assert PATH_SECRET not in result.err


def test_an_owners_address_adds_no_recipient_or_parameter(marked, mail):
    addresses = [
        "a@example.com,b@example.com",
        "c?bcc=d@example.com",
        "e@example.com&cc=f",
        "g/h@a.b",
    ]
    groups = [
        Unit(
            [NodeClaim(f"group:g{n}", "g", {"email": each})],
            [edge(table("loose"), "OWNED_BY", f"group:g{n}")],
        )
        for n, each in enumerate(addresses)
    ]
    report = marked({"to": mail.url}, more=groups).notify()
    assert mail.recipients == ["ada@example.com", "bob@example.com", "cy@example.com"]
    assert report.undelivered[0].node_ids == (table("loose"),)


MARKUP = re.compile(r"[<>@\[\r\n]|://|www\.|evil\.(com|io)\b|(?<!\w)#\w|&#|&lt;|=\?|10\.0\.0\.1")
PIECES = [
    *("<!channel>", "@here", "<@U123>", "[a](https://evil.com)", "<a href='//evil.io'>"),
    *("\r\nBcc: x@evil.com", "www.evil.com", "evil.com/x", "#general", "&#64;", "&lt;"),
    *("=?utf-8?q?=40?=", "10.0.0.1", "slack://open", "_evil.io_", " ", "\u200b", "\u2028"),
]


@given(st.lists(st.sampled_from(PIECES), max_size=6))
def test_no_markup_survives(pieces):
    assert not MARKUP.search(inert(" ".join(pieces)))


def test_users_text_stays_text_in_mail_and_chat(marked, mail, hooks):
    text = " ".join(PIECES)
    named = Unit([NodeClaim(table("x"), text)], [edge(table("orders"), "FEEDS", table("x"))])
    routes = {"to": f"{mail.url}&to=desk@example.com"}, {"to": hooks.chat_url}
    catalog = marked(*routes, reason=text, more=[named])
    catalog.mark_stale(table("x"), "late")
    catalog.notify()
    assert mail.recipients == ["desk@example.com"] * 2
    texts = [f"{it['title']}\n{it['message']}" for it in hooks.chat]
    texts += [f"{it['subject']}\n{it.get_content()}" for _, it in mail.received]
    assert sum("general" in each for each in texts) == 4
    for line in "\n".join(texts).splitlines():
        assert line.startswith("On the map: http://127.0.0.1:8000/#/") or not MARKUP.search(line)


def test_a_viewer_watches_only_for_themselves_and_reads_the_health(marked, hooks):
    catalog = marked(hooks.route)
    viewer, client = bearer(catalog, "di@example.com"), client_of(catalog)

    def ask(query):
        return client.post("/graphql", json={"query": query}, headers=viewer).json()["data"]

    catalog.watch("orders", by="boss@example.com")
    watched = ask('mutation { watch(ref: "loose", by: "boss@example.com") { by } }')
    assert watched == {"watch": {"by": "di@example.com"}}
    assert ask('mutation { unwatch(ref: "orders", by: "boss@example.com") { by } }') == {
        "unwatch": None
    }
    assert ask("{ notifications { enabled queuedEvents } }") == {
        "notifications": {"enabled": True, "queuedEvents": 1}
    }


@pytest.mark.slow
def test_a_server_sends_by_itself(sqlite_catalog, hooks, tmp_path, monkeypatch, cli):
    sqlite_catalog.sync_claims(shop(), "shop")
    file = tmp_path / "server.yaml"
    file.write_text(json.dumps({"notify": [hooks.route]}))
    monkeypatch.setenv("LINEAGE_CONFIG", str(file))
    with server_process(tmp_path / "log") as url:
        monkeypatch.delenv("LINEAGE_CONFIG")
        monkeypatch.setenv("LINEAGE_URL", url)
        assert cli("watch", "loose", "--by", "di@example.com").code == 0
        assert cli("stale", "orders", "--reason", "late", "--since", "3h").code == 0
        deadline = time.monotonic() + 60
        while len(hooks.received) < 4 and time.monotonic() < deadline:
            time.sleep(0.1)
        assert cli("notifications", "--json").json["enabled"]
        assert "sends by itself" in cli("notify").err
    assert told(hooks.received) == [*everybody("stale"), ("stale", "user:di@example.com", "loose")]
    assert hooks.received[0]["link"].startswith(url.rstrip("/"))
    assert hooks.received[0]["causes"][0]["since"]
