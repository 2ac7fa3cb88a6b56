"""Sound inputs with a few things broken, which reach far deeper into a parser than noise does.

LINEAGE_TEST_FUZZ multiplies the number of examples.
"""

import os
import signal
from contextlib import contextmanager, suppress
from copy import deepcopy

from hypothesis import settings
from hypothesis import strategies as st

from catalog.model.errors import LineageError

_SCALE = float(os.environ.get("LINEAGE_TEST_FUZZ", "1"))

SIGNS = [
    *"\"'`\\/#%:;,.|&*!?@=+-_~$<>()[]{} \t\r\n\0",
    "\ufeff",
    "\u2028",
    "\x85",
    "İ",
    "ß",
    "²",
    "٣",
]
WORDS = [
    *("", "null", "true", "NaN", "-Infinity", "1e999", "0x1F", "9" * 5000, "-0", "2026-02-30"),
    *("0001-01-01T00:00:00+23:00", "9999-12-31T23:59:59-23:00", "${A:-${B}}", "{domain}", "table:"),
    *("dataset:", "column:a#", "a.b.c.d.e", "x" * 3000, "[" * 2000, "(" * 300, "http://[", "://"),
    *("!!binary ", "!!int ", "!!float ", "!!set ", "&a ", "*a", "<<: ", "? ", "---\n", '"\\ud800"'),
    *(
        "&#0;",
        "&nope;",
        "<![CDATA[",
        "<!--",
        "\\u0000",
        "\\ud800",
        "SELECT * FROM ",
        "a@example.com",
    ),
]
PIECES = st.sampled_from(SIGNS) | st.sampled_from(WORDS) | st.text(max_size=4)
TEXTS = st.lists(PIECES, max_size=4).map("".join)
VALUES = TEXTS | st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | TEXTS,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(TEXTS, inner, max_size=2),
    max_leaves=3,
)


def examples(count):
    return settings(max_examples=max(1, int(count * _SCALE)))


def made_of(*words):
    """Texts in which these words abound."""
    return st.lists(st.sampled_from(words) | PIECES, max_size=8).map("".join)


@st.composite
def mangled(draw, sound):
    """Text or bytes in which stretches are cut, doubled or replaced."""
    pieces = PIECES if isinstance(sound, str) else PIECES.map(str.encode) | st.binary(max_size=4)
    place = draw(st.randoms(use_true_random=True))  # Hypothesis's own numbers favour the start.
    for _ in range(draw(st.integers(1, 3))):
        start = place.randint(0, len(sound))
        end = start + draw(st.sampled_from([0, 1, 3, 10, 60, len(sound)]))
        middle = draw(pieces | st.just(sound[start:end] * 2))
        sound = sound[:start] + middle + sound[end:]
    return sound


@st.composite
def reshaped(draw, sound):
    """A JSON value in which parts are dropped, replaced, or copied from elsewhere in it."""
    value, place = deepcopy(sound), draw(st.randoms(use_true_random=True))
    for _ in range(draw(st.integers(1, 3))):
        if not (slots := list(_slots(value))):
            break
        (parent, key), (donor, its_key) = place.choice(slots), place.choice(slots)
        change = draw(st.sampled_from(["replace", "mangle", "copy", "drop", "rename"]))
        if change == "drop":
            del parent[key]
        elif change == "copy":
            parent[key] = deepcopy(donor[its_key])
        elif change == "rename" and isinstance(parent, dict):
            parent[draw(TEXTS)] = parent.pop(key)
        elif change == "mangle" and isinstance(parent[key], str):
            parent[key] = draw(mangled(parent[key]))
        else:
            parent[key] = draw(VALUES)
    return value


def _slots(value):
    if isinstance(value, dict | list):
        for key in list(value) if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from _slots(value[key])


class Hung(BaseException):
    """Not an Exception, so that no handler in the product can swallow it."""


@contextmanager
def promptly(seconds=30):
    """Stops a hang. It counts this process's CPU time, so a busy machine does not trip it."""

    def give_up(*_):
        raise Hung(f"still at work after {seconds} s of CPU time")

    previous = signal.signal(signal.SIGVTALRM, give_up)
    signal.setitimer(signal.ITIMER_VIRTUAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, previous)


@contextmanager
def done_or_refused(seconds=30):
    """The block may end well or with one of our errors, and in no other way."""
    with promptly(seconds), suppress(LineageError):
        yield
