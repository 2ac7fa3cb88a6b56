"""What a search finds, and in which order. Both stores follow these rules in their own language."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from enum import IntEnum
from urllib.parse import unquote

from catalog.model import ids
from catalog.model.graph import Node
from catalog.model.kinds import DATA_FLOW, Direction, NodeKind
from catalog.model.props import PROPERTIES
from catalog.store.encoding import name_key
from catalog.store.protocol import Reader

MAX_SEARCHED_BYTES = 30_000  # Neo4j's text indexes take values of 32 kB.

# Apostrophes are made straight and quotes dropped. A column's id is read as `table.column`.
_PLAIN = str.maketrans("\u2018\u2019\u201a\u02bc#\0", "''''. ", '"`\u201c\u201d\u201e\u00ab\u00bb')
_PLAIN = {code: code for code in range(128)} | _PLAIN  # A character that is not listed is slow.
_SEARCHED = {name for name, each in PROPERTIES.items() if each.searched}
_SEPARATORS = re.compile("[#/:]")


class Place(IntEnum):
    """Where a node that matches a word has it, the best first."""

    WHOLE_NAME = 0
    IN_NAME = 1
    ELSEWHERE = 2

    @classmethod
    def of(cls, word: str, name: str) -> "Place":
        return cls.WHOLE_NAME if word == name else cls.IN_NAME if word in name else cls.ELSEWHERE


class Query:
    def __init__(self, text: str, kinds: Sequence[NodeKind]) -> None:
        words = [_word(each) for each in ids.fold(text).split()]
        # The longest first, since an index finds it best.
        self.words = sorted(" ".join(words).split(), key=len, reverse=True) or [""]
        self.phrase = name_key(" ".join(words).strip())
        self.ending = f".{self.phrase}" if "." in self.phrase else None  # of a qualified name
        self.kinds = kinds

    def matches(self, node: Node) -> bool:
        return node.kind in self.kinds and all(word in search_text(node) for word in self.words)

    def fit(self, node: Node) -> tuple[bool, bool, int]:
        """Sorts the very name first, then a part of the name, and then by kind."""
        name = name_key(node.name)
        qualified = self.ending and _SEPARATORS.sub(".", node.id).endswith(self.ending)
        is_named = name == self.phrase or qualified
        return not is_named, self.words[0] not in name, self.kinds.index(node.kind)

    def ranked(self, reader: Reader, nodes: Collection[Node]) -> list[str]:
        """Their ids, the best first. A node's readers are the edges by which data leaves it."""
        leaving = reader.links([node.id for node in nodes], DATA_FLOW, Direction.DOWNSTREAM)
        readers = Counter(link.start for link in leaving)

        def rank(node: Node) -> tuple[object, ...]:
            begins = name_key(node.name).startswith(self.phrase)
            return self.fit(node), -readers[node.id], not begins, node.id

        return [node.id for node in sorted(nodes, key=rank)]


def plain(text: str) -> str:
    """Text as it is compared, whatever its case and its style of quotes.

    >>> plain("\u201cL\u2019Or\u00e9al\u201d")
    "l'or\u00e9al"
    """
    return ids.fold(text).translate(_PLAIN)


def search_text(node: Node) -> str:
    """Each distinct word once, those of the name first."""
    words = [node.name, unquote(ids.key_of(node.id))]
    props: Mapping[str, object] = node.props
    for key in sorted(_SEARCHED.intersection(props)):
        if type(value := props[key]) is str:
            words.append(value)
        else:  # A flag or a group of settings is also found by its name.
            words += _words({key: value} if isinstance(value, (bool, dict)) else value)
    distinct = " ".join(dict.fromkeys(plain(" ".join(words)).split()))
    return distinct.encode()[:MAX_SEARCHED_BYTES].decode(errors="ignore")


def _word(typed: str) -> str:
    """An id is searched for without its kind, and a word without the quotes around it."""
    return plain(unquote(ids.key_of(typed)) if ids.is_id(typed) else typed).strip("'")


def _words(value: object) -> Iterator[str]:
    """A key counts only when it is set, so that `hipaa: false` is not found by "hipaa"."""
    if isinstance(value, dict):
        for key, item in sorted(value.items()):
            if item:
                yield key
                yield from _words(item)
    elif isinstance(value, list):
        for item in value:
            yield from _words(item)
    elif value is not True:
        yield str(value)
