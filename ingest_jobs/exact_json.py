"""JSON read without losing a digit or a repeated key."""

import json
from collections import Counter
from decimal import Decimal
from math import isfinite
from typing import Any

import msgspec

_DOUBLE_DIGITS = 17
_ENCODER = msgspec.json.Encoder(decimal_format="number")


def loads(data: bytes | str) -> Any:
    """Raises ValueError. A number that a double cannot hold becomes a Decimal."""
    try:
        value = json.loads(data, parse_float=_number, parse_constant=str, object_pairs_hook=_object)
        _ENCODER.encode(value)  # refuses half a surrogate pair, which no table can hold
    except RecursionError:
        raise ValueError("it is nested too deeply") from None
    return value


def dumps(value: Any) -> str:
    return _ENCODER.encode(value).decode()


def _number(text: str) -> float | Decimal:
    number = float(text)
    if len(text) <= _DOUBLE_DIGITS and number and isfinite(number):
        return number
    exact = Decimal(text)
    digits = "".join(map(str, exact.as_tuple().digits)).rstrip("0")
    fits = len(digits) <= _DOUBLE_DIGITS and isfinite(number) and bool(number) == bool(exact)
    return number if fits else exact


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members = dict(pairs)
    if len(members) < len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise ValueError(f"an object has the key {key!r} twice")
    return members
