"""What the catalog's benchmarks share: stores, a server, a client, timing and the report."""

import http.client
import json
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any
from urllib.parse import urlsplit

from catalog import Catalog
from catalog.store.sqlite import SqliteStore
from tests.services.neo4j import LocalNeo4j
from tests.stores import neo4j_environment, neo4j_store

LINEAGE = [sys.executable, "-m", "catalog"]


@dataclass
class Deployment:
    """An empty catalog on one store, in this process and for child processes."""

    store: str
    catalog: Catalog
    environment: dict[str, str]
    neo4j: LocalNeo4j | None


@contextmanager
def deployment(store: str, heap: str = "2g", keep: Path | None = None) -> Iterator[Deployment]:
    """With `keep`, the catalog is the one in that folder, and stays there."""
    with ExitStack() as stack:
        home = keep or Path(stack.enter_context(TemporaryDirectory(prefix="lineage-benchmark-")))
        inherited = {
            k: v for k, v in os.environ.items() if not k.startswith(("NEO4J_", "LINEAGE_"))
        }
        inherited.pop("PYTHONDONTWRITEBYTECODE", None)
        environment = inherited | {"LINEAGE_HOME": str(home)}
        if store == "Neo4j":
            kept = {"server.directories.data": keep.resolve() / "neo4j"} if keep else {}
            server = stack.enter_context(LocalNeo4j(heap=heap, settings=kept))
            if keep:
                stack.callback(server.stop)
            catalog = Catalog(home, store=neo4j_store(server))
            environment |= neo4j_environment(server)
        else:
            server, catalog = None, Catalog(home, store=SqliteStore(home / "catalog.sqlite"))
        yield Deployment(store, stack.enter_context(catalog), environment, server)


@contextmanager
def serving(where: Deployment, *options: str) -> Iterator[str]:
    """The URL of `lineage serve`, running as a process of its own."""
    with server_process(where, *options) as (url, _):
        yield url


@contextmanager
def server_process(where: Deployment, *options: str) -> Iterator[tuple[str, int]]:
    command = [*LINEAGE, "serve", "--port", "0", *options]
    with subprocess.Popen(
        command, env=where.environment, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
    ) as server:
        try:
            assert server.stdout is not None
            yield server.stdout.readline().split()[-1], server.pid
        finally:
            server.terminate()


class Client:
    """The standard library's client on one connection, so that the client costs next to nothing."""

    def __init__(self, url: str) -> None:
        self._connection = http.client.HTTPConnection(urlsplit(url).netloc, timeout=600)
        self._used = 0.0

    def post(self, path: str, body: object) -> Any:
        if time.monotonic() - self._used > 3:  # The server drops idle connections.
            self._connection.close()
        self._connection.request(
            "POST", path, json.dumps(body), {"Content-Type": "application/json"}
        )
        response = self._connection.getresponse()
        content = response.read()
        self._used = time.monotonic()
        if response.status >= 300:
            raise RuntimeError(f"{response.status}: {content!r}")
        return json.loads(content or "null")

    def ask(self, query: str, **variables: object) -> Any:
        response = self.post("/graphql", {"query": query, "variables": variables})
        if "errors" in response:
            raise RuntimeError(response["errors"])
        return response["data"]


def seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def medians(contenders: Mapping[Any, Callable[[Any], object]], inputs: Sequence[Any]) -> dict:
    """The contenders take turns on each input, so that a noisy moment falls on all alike."""
    times: dict[Any, list[float]] = {name: [] for name in contenders}
    for each in inputs:
        for name, work in contenders.items():
            times[name].append(seconds(lambda: work(each)))  # noqa: B023
    return {name: median(each) for name, each in times.items()}


def duration(value: float) -> str:
    return f"{value * 1000:.1f} ms" if value < 1 else f"{value:.1f} s"


@dataclass
class Report:
    rows: list[str] = field(default_factory=list)

    def ratio(self, work: str, store: str, ours: float, base: float, at_most: float) -> None:
        ratio = ours / base
        cells = (duration(ours), duration(base), f"{ratio:.2f}×", f"≤ {at_most:g}×")
        self.row(work, store, *cells, met=ratio <= at_most)

    def row(self, *cells: str, met: bool | None = None) -> None:
        verdict = {True: "met", False: "**missed**", None: ""}[met]
        self.rows.append(f"| {' | '.join(cells)} | {verdict} |")
        note(self.rows[-1])

    def print(self) -> None:
        print("| Work | Store | Ours | Against | Ratio | Target | |\n|---|---|---|---|---|---|---|")
        print("\n".join(self.rows))


def note(message: str) -> None:
    print(message, file=sys.stderr, flush=True)
