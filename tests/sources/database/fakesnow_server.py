"""Serves fakesnow on a port of loopback. Run by the Python of fakesnow's own environment."""

import sys

import fakesnow.server
import uvicorn
from starlette.responses import JSONResponse


class WithSession(JSONResponse):
    """fakesnow's answer to a login lacks two fields on which the driver's version 5 insists."""

    def render(self, content):
        if "token" in (data := content.get("data") or {}):
            data |= {"masterToken": data["token"], "sessionId": 1}
        return super().render(content)


fakesnow.server.JSONResponse = WithSession
uvicorn.run(fakesnow.server.app, host="127.0.0.1", port=int(sys.argv[1]))
