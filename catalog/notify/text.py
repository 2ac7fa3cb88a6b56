"""A message as plain text, in which users' text cannot become a mention, a link or a header."""

import re
from collections.abc import Iterator

from catalog.notify.records import Message, MessageNode
from catalog.questions.history.moments import readable

_CAUSES, _NODES, _GAPS, _LONGEST = 5, 20, 5, 400

# Services differ in their markup and some have no escapes, so look-alikes stand in for it.
_LOOK_ALIKES = str.maketrans(
    {
        "<": "\N{SINGLE LEFT-POINTING ANGLE QUOTATION MARK}",
        ">": "\N{SINGLE RIGHT-POINTING ANGLE QUOTATION MARK}",
        "@": "\N{FULLWIDTH COMMERCIAL AT}",
        "[": "(",
        "]": ")",
        "`": "'",
    }
)
_MARKUP = {
    # The last dot of what could be a host name or an IP address, in any of IDNA's spellings.
    r"(?<=\S)[.\u3002\uff0e\uff61](?=[^\W\d_]{2,}(?![^\W_]|_\w)|xn--)": "\N{ONE DOT LEADER}",
    r"(?<=\bwww)\.|(?<=\d)\.(?=\d+\.\d+\.\d)": "\N{ONE DOT LEADER}",
    r"(?<![\w/])//": "\N{DIVISION SLASH}" * 2,
    r"(?<!\w)#(?=\w)": "\N{FULLWIDTH NUMBER SIGN}",  # a channel
    r"&(?=\N{FULLWIDTH NUMBER SIGN}|\w+;)": "\N{FULLWIDTH AMPERSAND}",  # an HTML entity
    r"(?<==)\?": "\N{FULLWIDTH QUESTION MARK}",  # an encoded word of a mail header
}


def inert(text: str) -> str:
    """One line with no markup, cut if it is very long.

    >>> inert("rows\\r\\nare [late](x) in shop.daily_orders")
    'rows are (late)(x) in shop.daily_orders'
    """
    line = " ".join("".join(each if each.isprintable() else " " for each in text).split())
    if len(line) > _LONGEST:
        line = f"{line[:_LONGEST]}… ({len(line) - _LONGEST:,} more characters)"
    for pattern, look_alike in _MARKUP.items():
        line = re.sub(pattern, look_alike, line, flags=re.IGNORECASE)
    return line.translate(_LOOK_ALIKES)


def subject_of(message: Message) -> str:
    return inert(message.title)


def body_of(message: Message, message_id: str) -> str:
    paragraphs = (
        _causes(message),
        _affected(message),
        _gaps(message),
        [f"On the map: {message.link}", f"{message_id}, {readable(message.at)}"],
    )
    return "\n\n".join(filter(None, map("\n".join, paragraphs)))


def _causes(message: Message) -> Iterator[str]:
    for cause in message.causes[:_CAUSES]:
        yield "- " + inert(f"{cause.name}: {cause.text}" if cause.name else cause.text)
        if cause.since:
            yield f"  {'Bad since' if cause.node else 'Last synced'} {readable(cause.since)}."
    if message.cause_count > _CAUSES:
        yield f"- and {message.cause_count - _CAUSES:,} more, of {message.cause_count:,} in all"


def _affected(message: Message) -> Iterator[str]:
    count, total = message.affected_count, message.total_affected_count
    kinds = ", ".join(f"{kind}: {n:,}" for kind, n in message.affected_by_kind.items())
    yours = f", of which you own or watch {count:,}" if message.owners else ""
    yield f"Affected nodes: {total:,}{yours}{f' ({kinds})' if kinds else ''}."
    yield from map(_node, message.affected[:_NODES])
    if count > _NODES:
        yield f"- and {count - _NODES:,} more"
    if message.possible_count:
        yield f"Only possibly affected: {message.possible_count:,} of these {count:,}."
    if message.unowned_count:
        yield f"With no owner: {message.unowned_count:,} of the {total:,}."


def _gaps(message: Message) -> Iterator[str]:
    if message.gaps:
        yield "What this list cannot know:"
    yield from (f"- {inert(gap)}" for gap in message.gaps[:_GAPS])
    if message.gap_count > _GAPS:
        yield f"- and {message.gap_count - _GAPS:,} more"


def _node(node: MessageNode) -> str:
    doubt = f", possibly: {inert(node.doubt)}" if node.doubt else ""
    return f"- {node.kind} {inert(node.name)}{doubt}"
