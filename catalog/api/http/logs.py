"""The server's log: one JSON object a line, on standard error, with no secret in it."""

import logging
import re
from datetime import UTC, datetime
from typing import Any

from msgspec import json

from catalog.model import time
from catalog.model.access import TOKEN_PREFIX
from catalog.model.secrets import HIDDEN, redact

_TOKEN = re.compile(rf"{TOKEN_PREFIX}[\w-]{{43}}")


class JsonFormatter(logging.Formatter):
    """A record's `fields`, given as `extra`, become keys of their own."""

    def format(self, record: logging.LogRecord) -> str:
        entry = {
            "time": time.stamp(datetime.fromtimestamp(record.created, UTC)),
            "level": record.levelname.lower(),
            "logger": record.name,
            "pid": record.process,
            "message": _safe(record.getMessage()),
            **getattr(record, "fields", {}),
        }
        if record.exc_info:
            entry["exception"] = _safe(self.formatException(record.exc_info))
        return _TOKEN.sub(HIDDEN, json.encode(entry).decode())


def log_config(level: str) -> dict[str, Any]:
    """For `logging.config.dictConfig`. Libraries log only warnings, whatever our level."""
    return {
        "version": 1,
        "disable_existing_loggers": False,
        "formatters": {"json": {"()": JsonFormatter}},
        "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "json"}},
        "root": {"handlers": ["stderr"], "level": "WARNING"},
        "loggers": {"catalog": {"level": level.upper()}},
    }


def _safe(text: str) -> str:
    return redact(text).encode(errors="replace").decode()
