"""A real SMTP server and a webhook receiver on loopback, and a lineage.yaml that leads to them."""

import json
import socket
from base64 import b64encode
from email import message_from_bytes, policy
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

from aiosmtpd.controller import Controller
from standardwebhooks import Webhook

KEY = "whsec_" + b64encode(b"a signing key for the tests only").decode()
PATH_SECRET = "s3cr3t-path"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        return taken.getsockname()[1]


class Mail:
    def __init__(self):
        self.port, self.received, self._server = free_port(), [], None
        self.url = f"mailto://127.0.0.1:{self.port}?from=lineage@example.com"

    async def handle_DATA(self, server, session, envelope):  # noqa: N802
        mail = message_from_bytes(envelope.content, policy=policy.default)
        self.received.append((envelope.rcpt_tos, mail))
        return "250 OK"

    def start(self):
        self._server = Controller(self, "127.0.0.1", self.port, server_hostname="localhost")
        self._server.start()

    def stop(self):
        self._server.stop()

    @property
    def recipients(self):
        return sorted(address for addresses, _ in self.received for address in addresses)

    def body_for(self, address):
        [mail] = [mail for addresses, mail in self.received if address in addresses]
        return mail.get_content().replace("\r\n", "\n")


class Hooks:
    """Accepts only what the `standardwebhooks` package verifies, except as a chat channel."""

    def __init__(self):
        self.port, self.status, self.received, self.chat, self.tried = free_port(), 204, [], [], []
        self.url = f"http://127.0.0.1:{self.port}/{PATH_SECRET}"
        self.chat_url = f"json://127.0.0.1:{self.port}/chat/{PATH_SECRET}"

    def start(self):
        hooks = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = self.rfile.read(int(self.headers["content-length"]))
                hooks.tried.append(self.headers["webhook-id"])
                if hooks.status < 300 and self.path.startswith("/chat"):
                    hooks.chat.append(json.loads(body))
                elif hooks.status < 300:
                    payload = Webhook(KEY).verify(body, dict(self.headers))
                    hooks.received.append({"id": self.headers["webhook-id"], **payload["data"]})
                self.send_response(hooks.status)
                self.send_header("location", "/elsewhere")
                self.end_headers()

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", self.port), Handler)
        Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def stop(self):
        self._server.shutdown()
        self._server.server_close()

    @property
    def route(self):
        return {"to": self.url, "secret_env": "HOOK_KEY"}

    def take(self):
        taken, self.received = self.received, []
        return taken


def configure(catalog, *routes):
    """As if the process were started again with these routes."""
    file = catalog.home.parent / "lineage.yaml"
    file.write_text(json.dumps({"notify": routes} if routes else {}))
    catalog._config_file = file
    vars(catalog).pop("config", None)
    return {"LINEAGE_CONFIG": str(file), "HOOK_KEY": KEY}
