"""The one shape in which every endpoint reports an error: GraphQL's, with a code."""

from typing import Any

from catalog.model.errors import LineageError

Response = dict[str, Any]


class Internal(LineageError):
    """An internal error, whose details are hidden from the caller."""

    code = "INTERNAL"

    def __init__(self) -> None:
        super().__init__("Internal error. The server's log has the details.")


def failure(error: LineageError) -> Response:
    return {"data": None, "errors": [{"message": str(error), "extensions": extensions(error)}]}


def extensions(error: LineageError) -> dict[str, Any]:
    candidates = getattr(error, "candidates", None)
    return {"code": error.code, "candidates": candidates} if candidates else {"code": error.code}
