"""Chromium, and a server to point it at. The benchmark uses the first too."""

import os
import shutil
import socket
from contextlib import contextmanager
from threading import Thread

import uvicorn
from playwright.sync_api import sync_playwright

from catalog.api.server import create_app

_OFFLINE = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


def find_chromium():
    return os.environ.get("LINEAGE_TEST_CHROMIUM") or shutil.which("chromium")


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=find_chromium(), args=_OFFLINE)
        try:
            yield browser
        finally:
            browser.close()


@contextmanager
def served(catalog):
    """The address of the map of a catalog."""
    server = uvicorn.Server(uvicorn.Config(create_app(catalog), log_level="warning"))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}/"
        finally:
            server.should_exit = True
            thread.join()
