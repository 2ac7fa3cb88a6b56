"""One JSON text for each value, by which claims are counted and compared."""

from msgspec import json

canonical = json.Encoder(order="sorted").encode


def alike(one: object, other: object) -> bool:
    """Python takes 1, 1.0 and True for equal, and claims that are stored do not."""
    return one == other and canonical(one) == canonical(other)
