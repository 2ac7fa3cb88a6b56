"""Ada's `orders` feed Bob's `revenue`, which serves Cy's board. Nobody owns `loose`."""

from datetime import UTC, datetime, timedelta

from catalog.model import ids, time
from catalog.model.claims import NodeClaim, Unit
from catalog.model.runs import Outcome, Run
from tests.graphs import claims, edge, table, table_claim

ADA, BOB, CY = (f"user:{name}@example.com" for name in ("ada", "bob", "cy"))
BOARD = "consumer:tool/board"


def owned(node, owner):
    person = NodeClaim(owner, ids.default_name(owner))
    return Unit([node, person], [edge(node.id, "OWNED_BY", owner)])


def shop(*more, runs=(), **orders):
    flows = [
        edge(table("orders"), "FEEDS", table("revenue")),
        edge(table("revenue"), "SERVES", BOARD),
        edge(table("orders"), "FEEDS", table("loose")),
    ]
    return claims(
        owned(table_claim("orders", **orders), ADA),
        owned(table_claim("revenue"), BOB),
        owned(NodeClaim(BOARD, "Board"), CY),
        Unit([table_claim("loose")], flows),
        *more,
        runs=list(runs),
    )


def run(run_id, name="orders", outcome=Outcome.SUCCEEDED, hours_ago=0, **more):
    at = time.stamp(datetime.now(UTC) - timedelta(hours=hours_ago))
    return Run(run_id, table(name), outcome, at, at, **more)


def later(monkeypatch, **delay):
    monkeypatch.setattr(time, "now", lambda: time.stamp(datetime.now(UTC) + timedelta(**delay)))


def told(messages):
    """Who got which type of message about which nodes of theirs."""
    return sorted(
        (each["type"], *each["owners"], *(node["name"] for node in each["affected"]))
        for each in messages
    )


def everybody(message_type):
    return [(message_type, ADA), (message_type, BOB, "revenue"), (message_type, CY, "Board")]
