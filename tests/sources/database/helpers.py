"""What the tests of every platform ask of a catalog."""

import select
import socket
from contextlib import contextmanager
from dataclasses import dataclass
from threading import Thread
from urllib.parse import urlsplit

from tests.services.host import LOOPBACK


def columns(catalog, table):
    return {each.name: each.props.get("type") for each in catalog.show(table).columns}


def inputs(catalog, table, column):
    """The `table.column` names that give a column its value, in one step."""
    node = catalog.node(table, column=column).id
    return {
        name_of(catalog, edge.start)
        for edge in catalog.edges(node)
        if edge.kind == "DERIVES"
        and edge.end == node
        and any(each.derivation in ("copied", "computed", "aggregated") for each in edge.evidence)
    }


def name_of(catalog, node_id):
    node = catalog.node(node_id)
    table = node.props.get("dataset")
    return f"{catalog.node(table).name}.{node.name}" if table else node.name


def tables(catalog):
    return {each.name for each in catalog.nodes("Dataset")}


def reached(catalog, table):
    return {hit.node.name for hit in catalog.impact(table).hits}


def gaps(answer):
    return {each.code for each in answer.gaps}


def graph(catalog):
    nodes = [*catalog.nodes("Dataset"), *catalog.nodes("Column")]
    return nodes, {edge.link for node in nodes for edge in catalog.edges(node.id)}


def stored_bytes(catalog):
    return b"".join(each.read_bytes() for each in catalog.home.rglob("*") if each.is_file())


@dataclass
class Proxy:
    url: str
    round_trips: int = 0
    hang_up_after: int | None = None


@contextmanager
def proxied(url):
    """Stands between a client and a test server, to count round trips or to hang up."""
    server = urlsplit(url)
    with socket.create_server((LOOPBACK, 0)) as listener:
        netloc = f"{server.netloc.rpartition('@')[0]}@{LOOPBACK}:{listener.getsockname()[1]}"
        proxy = Proxy(server._replace(netloc=netloc).geturl())

        def relay(client, upstream):
            proxy.round_trips, last = 0, upstream
            while True:
                ready = select.select([client, upstream], [], [])[0][0]
                proxy.round_trips += ready is client and last is upstream
                if proxy.round_trips == proxy.hang_up_after or not (data := ready.recv(1 << 16)):
                    return
                (upstream if ready is client else client).sendall(data)
                last = ready

        def serve():
            while True:
                try:
                    client, _ = listener.accept()
                except OSError:
                    return
                with client, socket.create_connection((server.hostname, server.port)) as upstream:
                    relay(client, upstream)

        Thread(target=serve, daemon=True).start()
        try:
            yield proxy
        finally:
            listener.shutdown(socket.SHUT_RDWR)
