"""The text in a file, whatever it was encoded with."""

import codecs
import re
from collections.abc import Iterator
from dataclasses import dataclass

from ingest_jobs.files.extract import OpenFile, excerpt

_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_CHUNK = 1 << 20
_UNDECODED = re.compile("[\udc80-\udcff]")


@dataclass(frozen=True)
class Encoding:
    name: str
    note: str | None = None


def detect_encoding(file: OpenFile, *, whole: bool = True) -> Encoding:
    """Judge by every byte of the file or, unless `whole`, by its start."""
    if file.options.encoding:
        return Encoding(codecs.lookup(file.options.encoding).name)
    head = file.head(1024)
    for mark, name in _MARKS.items():
        if head.startswith(mark):
            return Encoding(name)
    for name, high_bytes in (("utf-16-le", head[1::2]), ("utf-16-be", head[::2])):
        if high_bytes.count(0) > len(head) / 3:
            return Encoding(name)
    has_multibyte = False
    with file.path.open(encoding="utf-8", errors="surrogateescape", newline="") as stream:
        while text := stream.read(_CHUNK):
            if not text.isascii():
                # Text in an older encoding is now and then valid UTF-8 by chance.
                undecoded = len(_UNDECODED.findall(text))
                decoded = len(text) - len(text.encode("ascii", "ignore")) - undecoded
                if undecoded and not has_multibyte and decoded < undecoded:
                    return _older_encoding(file, text.encode("utf-8", "surrogateescape"))
                has_multibyte = True
            if not whole:
                break
    return Encoding("utf-8")


def _older_encoding(file: OpenFile, sample: bytes) -> Encoding:
    """Western text has an accent here and there; other scripts have nothing but high bytes."""
    high = len(re.findall(rb"[\x80-\xff]", sample))
    in_runs = sum(map(len, re.findall(rb"[\x80-\xff]{3,}", sample)))
    if in_runs * 3 < high and not re.search(rb"[\x81\x8d\x8f\x90\x9d]", sample):
        word = re.findall(rb"\w{0,20}[\x80-\xff][\w\x80-\xff]{0,20}", sample)[0].decode("cp1252")
        return Encoding(
            "cp1252",
            f"Not UTF-8, so read as Windows-1252, which gives {excerpt(word)}. "
            "If that is wrong, pass --encoding.",
        )
    from charset_normalizer import from_bytes

    guess = from_bytes(sample).best()
    hint = f" (it may be {guess.encoding})" if guess else ""
    raise file.fault(f"This is not UTF-8 text. Name its encoding with --encoding{hint}.")


def read_lines(file: OpenFile, encoding: Encoding) -> Iterator[str]:
    """Each line with its own line end, less any byte-order mark."""
    with file.path.open(encoding=encoding.name, errors="surrogateescape", newline="") as stream:
        number = 0
        try:
            for number, line in enumerate(stream, 1):
                if not line.isascii() and _UNDECODED.search(line):
                    raise _undecodable(file, encoding, number)
                yield line.lstrip("\ufeff") if number == 1 else line
        except UnicodeError:
            raise _undecodable(file, encoding, number + 1) from None


def _undecodable(file: OpenFile, encoding: Encoding, line: int) -> Exception:
    return file.fault(
        f"These bytes are not {encoding.name} text. The file is cut short, mixes encodings, "
        "or needs another --encoding.",
        line,
    )
