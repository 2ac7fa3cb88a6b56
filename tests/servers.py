"""The product's server on loopback: in memory, on a thread, or as a process of its own."""

import socket
import subprocess
import sys
from contextlib import contextmanager
from threading import Thread

import uvicorn
from fastapi.testclient import TestClient

from catalog.api.server import create_app


def client_of(catalog, **options):
    return TestClient(create_app(catalog, **options), base_url="http://127.0.0.1:8000")


def bearer(catalog, name, role="viewer", **more):
    _, secret = catalog.tokens.create(name, role, **more)
    return {"Authorization": f"Bearer {secret}"}


def code_of(response):
    return response.json()["errors"][0]["extensions"]["code"]


@contextmanager
def serving(app, listener=None):
    """The URL of an application that listens on a real socket."""
    with listener or socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        server = uvicorn.Server(uvicorn.Config(app, log_config=None, ws="none"))
        thread = Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            yield url
        finally:
            server.should_exit = True
            thread.join()


@contextmanager
def server_process(log_file, *options):
    """The URL of `lineage serve`, on the store that the environment names."""
    command = [sys.executable, "-m", "catalog", "serve", "--port", "0", *options]
    with (
        log_file.open("w") as log,
        subprocess.Popen(command, stdout=subprocess.PIPE, stderr=log, text=True) as server,
    ):
        try:
            yield server.stdout.readline().split()[-1].rstrip("/")
        finally:
            server.terminate()
