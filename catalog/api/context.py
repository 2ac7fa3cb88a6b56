"""What resolvers share during one request."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import strawberry

from catalog.graph.view import View
from catalog.model.access import Token
from catalog.model.errors import LineageError
from catalog.operations.registry import Arguments, Operation


@dataclass
class WriteRequested(Exception):
    """Defers a mutation. A request's reads may be retried, so it cannot write during them."""

    field: str | int
    operation: Operation[..., Any]
    arguments: Arguments


@dataclass(frozen=True)
class Context:
    view: View
    token: Token | None  # None where none is asked for
    written: Mapping[str | int, object]  # the result, or the error, of each mutation so far

    def write(self, field: str | int, operation: Operation[..., Any], arguments: Arguments) -> Any:
        if field not in self.written:
            raise WriteRequested(field, operation, arguments)
        if isinstance(result := self.written[field], LineageError):
            raise result
        return result


Info = strawberry.Info[Context, None]
