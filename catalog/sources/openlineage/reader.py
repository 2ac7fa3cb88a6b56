"""Reads events from a file or a request. One bad event refuses them all."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec

from catalog.model import ids
from catalog.model.errors import BadInput, LimitExceeded
from catalog.model.secrets import redact
from catalog.model.text import json_values
from catalog.sources import json_text
from catalog.sources.openlineage.events import Dataset, Event

MAX_BODY_BYTES = 16 << 20
MAX_FILE_BYTES = 256 << 20
MAX_PAIRS = 50_000  # each input of an event feeds each of its outputs
MAX_JOB_ID = 500  # it names a source
MAX_NAME_BYTES = 900  # a column's id holds two such names

_SUFFIXES = (".json", ".jsonl", ".ndjson", ".gz")


def read_events(path: Path) -> list[Event]:
    """The events in a file, or in the JSON files of a folder."""
    files = [path]
    if path.is_dir():
        files = sorted(each for each in path.rglob("*") if each.suffix.lower() in _SUFFIXES)
    events = [
        event
        for file in files
        for event in _events(json_text.read_text(file, MAX_FILE_BYTES), str(file))
    ]
    return _at_least_one(events, str(path))


def parse_events(body: bytes, origin: str = "the request") -> list[Event]:
    text = json_text.text_of(body, origin, MAX_BODY_BYTES)
    return _at_least_one(list(_events(text, origin)), origin)


def _at_least_one(events: list[Event], origin: str) -> list[Event]:
    if not events:
        raise BadInput("there is no OpenLineage event in it", file=origin)
    return events


def _events(text: str, origin: str) -> Iterator[Event]:
    for line, value in json_values(text, origin):
        try:
            used = msgspec.to_builtins(msgspec.convert(value, Event, strict=False))
            event = msgspec.json.decode(msgspec.json.encode(_redacted(used)), type=Event)
        except (msgspec.ValidationError, UnicodeError) as error:
            cause = f"not an OpenLineage event: {redact(str(error))}"
            raise BadInput(cause, file=origin, line=line) from None
        if excess := next(_excesses(event), None):
            raise LimitExceeded(f"{origin}:{line}: {excess}. Nothing was changed.")
        yield event


def _redacted(value: Any) -> Any:
    """Not `redact_value`, which would take a column named `password` for a credential."""
    if isinstance(value, dict):
        return {key: _redacted(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_redacted(item) for item in value]
    return redact(value) if isinstance(value, str) else value


def _excesses(event: Event) -> Iterator[str]:
    """Found now, so that no job of a file fails after others have been written."""
    inputs, outputs = event.inputs or [], event.outputs or []
    if len(inputs) * len(outputs) > MAX_PAIRS:
        yield f"its inputs times its outputs are over the limit of {MAX_PAIRS:,} edges"
    if len(event.source) > MAX_JOB_ID:
        yield f"the id {event.source[:80]}… is over the limit of {MAX_JOB_ID} characters"
    for name in _names(event, [*inputs, *outputs, *filter(None, [event.dataset])]):
        # Escaping and folding make at most nine bytes of a character.
        if len(name) * 9 > MAX_NAME_BYTES and len(ids.part(name).encode()) > MAX_NAME_BYTES:
            yield f"the name {name[:80]!r}… is over the limit of {MAX_NAME_BYTES} bytes"


def _names(event: Event, datasets: list[Dataset]) -> Iterator[str]:
    """All text that becomes a part of an id."""
    if event.run:
        yield event.run.run_id
    if event.job and event.job.facets and event.job.facets.ownership:
        yield from (owner.name for owner in event.job.facets.ownership.owners or ())
    yield from (each.namespace + each.name for each in datasets)
    for facets in filter(None, (each.facets for each in datasets)):
        if facets.schema:
            yield from (each.name for each in facets.schema.fields or ())
        if facets.ownership:
            yield from (each.name for each in facets.ownership.owners or ())
        if facets.symlinks:
            yield from (each.namespace + each.name for each in facets.symlinks.identifiers or ())
        if lineage := facets.column_lineage:
            fields = lineage.fields or {}
            yield from fields
            for inputs in (lineage.dataset, *(each.input_fields for each in fields.values())):
                for each in inputs or ():
                    yield from (each.namespace + each.name, each.field)
