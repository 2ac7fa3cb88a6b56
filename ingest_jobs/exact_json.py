"""JSON read without losing a digit or a repeated key."""

import json
from collections import Counter
from decimal import Decimal, InvalidOperation
from typing import Any

import msgspec

_ENCODER = msgspec.json.Encoder(decimal_format="number")


class RepeatedKey(ValueError):
    def __init__(self, key: str) -> None:
        super().__init__(f"an object has the key {key!r} twice")
        self.key = key


def loads(data: bytes | str) -> Any:
    """Raises ValueError. A number whose digits a double would change becomes a Decimal."""
    try:
        value = json.loads(
            data, parse_float=_number, parse_constant=str, object_pairs_hook=without_repeats
        )
        _ENCODER.encode(value)  # refuses half a surrogate pair, which no table can hold
    except InvalidOperation:
        raise ValueError("a number has too large an exponent") from None
    except RecursionError:
        raise ValueError("it is nested too deeply") from None
    return value


def dumps(value: Any) -> str:
    return _ENCODER.encode(value).decode()


def _number(text: str) -> float | Decimal:
    number = float(text)
    is_exact = repr(number) == text or Decimal(repr(number)) == Decimal(text)
    return number if is_exact else Decimal(text)


def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """An `object_pairs_hook`. Parsers keep only the last value of a repeated key."""
    members = dict(pairs)
    if len(members) < len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise RepeatedKey(key)
    return members
