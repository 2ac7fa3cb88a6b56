"""Reads events from a file or a request. A bad facet is left out; a bad event is refused."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from catalog.model.errors import BadInput, LimitExceeded, LineageError
from catalog.model.secrets import redact
from catalog.model.text import json_values
from catalog.sources import json_text
from catalog.sources.openlineage.events import (
    DatasetFacets,
    Event,
    JobFacets,
    OutputFacets,
    RunFacets,
    check_names,
)
from catalog.sources.openlineage.normalize import normalize

MAX_BODY_BYTES = 16 << 20
MAX_FILE_BYTES = 256 << 20
MAX_PAIRS = 50_000  # each input of an event feeds each of its outputs
MAX_JOB_ID = 500  # it names a source

SUFFIXES = (".json", ".jsonl", ".ndjson", ".gz")
_MALFORMED = (msgspec.ValidationError, UnicodeError)

T = TypeVar("T")


def read_events(path: Path) -> list[Event]:
    """The events in a file, or in the JSON files of a folder."""
    files = [path]
    if path.is_dir():
        files = sorted(each for each in path.rglob("*") if each.suffix.lower() in SUFFIXES)
    events = [
        event
        for file in files
        for event in _events(json_text.read_text(file, MAX_FILE_BYTES), str(file))
    ]
    return _at_least_one(events, str(path))


def parse_events(body: bytes, origin: str = "the request") -> list[Event]:
    text = json_text.text_of(body, origin, MAX_BODY_BYTES)
    return _at_least_one(list(_events(text, origin)), origin)


def parse_batch(body: bytes, origin: str = "the request") -> list[Event | LineageError]:
    """Each event of a request, or why that one is refused."""
    found: list[Event | LineageError] = []
    for line, value in json_values(json_text.text_of(body, origin, MAX_BODY_BYTES), origin):
        try:
            found.append(_event(value, origin, line))
        except (BadInput, LimitExceeded) as error:
            found.append(error)
    return found


def _at_least_one(events: list[Event], origin: str) -> list[Event]:
    if not events:
        raise BadInput("there is no OpenLineage event in it", file=origin)
    return events


def _events(text: str, origin: str) -> Iterator[Event]:
    return (_event(value, origin, line) for line, value in json_values(text, origin))


def _event(value: Any, origin: str, line: int) -> Event:
    try:
        try:
            event = _converted(value, Event)
        except _MALFORMED:
            dropped = list(_drop_unreadable(value))
            event = _converted(value, Event)
            event.dropped = [*event.dropped, *dropped]
        as_sent = msgspec.json.encode(event)
        normalize(event)
        if excess := next(_excesses(event), None):
            raise LimitExceeded(f"{origin}:{line}: {redact(excess)}. Nothing was changed.")
        if _has_secrets(encoded := msgspec.json.encode(event)):
            return msgspec.convert(_redacted(msgspec.to_builtins(event)), Event)
        return event if encoded == as_sent else msgspec.json.decode(encoded, type=Event)
    except _MALFORMED as error:
        cause = f"not an OpenLineage event: {redact(str(error))}"
        raise BadInput(cause, file=origin, line=line) from None


def _converted(value: Any, type_: type[T]) -> T:
    converted = msgspec.convert(value, type_, strict=False)
    msgspec.json.encode(converted)  # A lone surrogate could not be stored.
    return converted


def _drop_unreadable(event: Any) -> Iterator[str]:
    """Removes and reports each facet that cannot be read and each table with no name."""
    if not isinstance(event, dict):
        return
    yield from _drop_facets(event.get("run"), "facets", RunFacets, "the run")
    yield from _drop_facets(event.get("job"), "facets", JobFacets, "the job")
    datasets = [event.get("dataset")]
    for side in (each for each in ("inputs", "outputs") if isinstance(event.get(each), list)):
        named = [each for each in event[side] if not _has_blank_name(each)]
        if len(named) < len(event[side]):
            yield f"One of the {side} was left out, as its name is blank"
        event[side] = named
        datasets += named
    for dataset in (each for each in datasets if isinstance(each, dict)):
        name = f"{dataset.get('name')!r:.200}"
        yield from _drop_facets(dataset, "facets", DatasetFacets, name)
        yield from _drop_facets(dataset, "outputFacets", OutputFacets, name)


def _drop_facets(holder: Any, key: str, type_: type[Any], whose: str) -> Iterator[str]:
    facets = holder.get(key) if isinstance(holder, dict) else None
    if not isinstance(facets, dict | None):
        del holder[key]
        yield f"The {key} of {whose} were left out, as they are not an object"
    elif facets:
        for name in list(facets):
            try:
                _converted({name: facets[name]}, type_)
            except _MALFORMED as error:
                del facets[name]
                yield f"The facet {name!r} of {whose} was left out: {error}"


def _has_blank_name(dataset: Any) -> bool:
    name = dataset.get("name") if isinstance(dataset, dict) else None
    return isinstance(name, str) and not name.strip()


def _has_secrets(encoded: bytes) -> bool:
    """Looks once at each text, as an event repeats most of them for every column."""
    unquoted = encoded.replace(rb"\\", rb"\u005c").replace(rb"\"", rb"\u0022")
    texts = msgspec.json.decode(b'["%b"]' % b'","'.join(set(unquoted.split(b'"')[1::2])))
    return any(redact(each) != each for each in texts)


def _redacted(value: Any) -> Any:
    """Not `redact_value`, which would take a column named `password` for a credential."""
    if isinstance(value, dict):
        return {key: _redacted(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_redacted(item) for item in value]
    return redact(value) if isinstance(value, str) else value


def _excesses(event: Event) -> Iterator[str]:
    """Checks limits up front, so that no job of a file fails after others have been written."""
    inputs, outputs = event.inputs or [], event.outputs or []
    if len(inputs) * len(outputs) > MAX_PAIRS:
        yield f"its inputs times its outputs are over the limit of {MAX_PAIRS:,} edges"
    if len(event.source) > MAX_JOB_ID:
        yield f"the id {event.source[:80]}… is over the limit of {MAX_JOB_ID} characters"
    tables = [*inputs, *outputs, *filter(None, [event.dataset])]
    try:
        check_names(
            event.run.run_id if event.run else None, *(t.namespace + t.name for t in tables)
        )
    except ValueError as error:
        yield str(error)
