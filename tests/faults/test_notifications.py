"""Senders and writers that are killed, and senders that race."""

from random import Random

import pytest

from tests.faults.victim import Victim, kills_within
from tests.notify.receivers import configure
from tests.notify.shop import everybody, later, shop, told

pytestmark = pytest.mark.slow

SENDING = "catalog.notify.destinations.Destination.send"
RECORDING = "catalog.notify.sender._record"
COLLECTING = "catalog.notify.collect.Collected.__call__"


@pytest.fixture
def environment(environment, catalog, hooks):
    variables = environment | configure(catalog, hooks.route)
    catalog.sync_claims(shop(), "shop")
    return variables


def paused(function, environment, *arguments):
    victim = Victim(*arguments or ["notify"], watch=[function], pause=True, environment=environment)
    victim.wait_for_entry()
    return victim


def test_a_killed_sender_loses_nothing(catalog, environment, hooks):
    # Killed after sending and before recording that, it sends the same id again.
    for function, repeats in ((COLLECTING, 0), (SENDING, 0), (RECORDING, 1)):
        catalog.mark_stale("orders", function)
        paused(function, environment).kill()
        catalog.notify()
        messages = hooks.take()
        assert told({each["id"]: each for each in messages}.values()) == everybody("stale")
        assert len(messages) == 3 + repeats


def test_a_killed_writer_queues_its_event_with_its_mark_or_neither(catalog, environment, hooks):
    store = "neo4j.Neo4jStore" if "NEO4J_URI" in environment else "sqlite.SqliteStore"

    def start(watch):
        return Victim("stale", "orders", "--reason", "late", watch=watch, environment=environment)

    for _ in kills_within(f"catalog.store.{store}.write", 0.02, Random(8), start):
        catalog.notify()
        assert told(hooks.received) == (everybody("stale") if catalog.marks() else [])


def test_two_senders_send_once(catalog, environment, hooks, tmp_path, monkeypatch):
    """The rival has its own home, as on another machine, so only the store keeps them apart."""
    elsewhere = tmp_path / "elsewhere"
    elsewhere.mkdir()
    if "NEO4J_URI" not in environment:
        (elsewhere / "catalog.sqlite").symlink_to(catalog.home / "catalog.sqlite")
    rivals = environment | {"LINEAGE_HOME": str(elsewhere)}

    for function in ("catalog.notify.collect._address", SENDING):
        catalog.mark_stale("orders", function)
        rival = paused(function, rivals)
        catalog.notify()
        rival.resume()
        assert rival.ending().code == 0
        assert told(hooks.take()) == everybody("stale")

    catalog.mark_stale("orders", "once more")
    paused(SENDING, rivals).kill()
    assert catalog.notify().waiting == 1
    later(monkeypatch, minutes=3)
    catalog.notify()
    assert told(hooks.take()) == everybody("stale")
