"""Validates a contract as the format's JSON Schema (version 1) does, on the text as written.

Our models already know every key and its type. They are lenient, so this module says where the
format asks for more, and walks the document with no shorthand and no conversion.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from catalog.model.findings import CheckCode, Finding, Severity
from catalog.olc import contract, output, quality, slo, transformations
from catalog.olc.block import Block
from catalog.olc.validation import closest, did_you_mean, finding_at
from catalog.olc.yaml_file import Document, FieldPath, field_name

_Fault = tuple[FieldPath, str]


@dataclass(frozen=True)
class _Pattern:
    regex: str
    meaning: str


@dataclass(frozen=True, eq=False)
class _Keys:
    """A mapping that has no keys but these."""

    types: Mapping[str, Any]
    required: tuple[str, ...]


def _keys(required: str = "", /, **types: Any) -> Any:
    return Annotated[dict, _Keys(types, tuple(required.split()))]


def _like(
    model: type[Block], required: str = "", /, *, ours: str = "", nullable: str = "", **types: Any
) -> _Keys:
    """A model's keys but those that are `ours` alone, with other `types` for some."""
    fields = model.model_fields
    needed = [*required.split(), *(key for key in fields if fields[key].is_required())]
    known: dict[str, Any] = {k: fields[k].annotation for k in fields if k not in ours.split()}
    known |= dict.fromkeys(required.split(), str)
    known |= {key: known[key] | None for key in nullable.split()}
    return _Keys(known | types, tuple(key for key in needed if key in known))


_NUMBER = r"(?:0|[1-9]\d*)"
_PRE_RELEASE = rf"(?:{_NUMBER}|\d*[A-Za-z-][\dA-Za-z-]*)"
_VERSION = _Pattern(
    rf"{_NUMBER}(?:\.{_NUMBER}){{2}}(?:-{_PRE_RELEASE}(?:\.{_PRE_RELEASE})*)?"
    r"(?:\+[\dA-Za-z-]+(?:\.[\dA-Za-z-]+)*)?",
    "a version like 1.0.0",
)
_NAMESPACED = _Pattern(r"[A-Za-z0-9]+(?:[._-][A-Za-z0-9]+)+", "a name like com.example.retention")

_Text = str | None
_Texts = list[str]
_Label: Any = Annotated[str, _Pattern(r"(?s).+", "some text")]
_TextByName = dict[str, str]
_Free = dict[str, Any]


def _any_text(names: str) -> dict[str, Any]:
    return dict.fromkeys(names.split(), _Text)


_SQL_RULE = Annotated[
    dict,
    _like(quality.QualityRule, "name sql", nullable="must_be_between", category=str, severity=str),
]
_ROW_RULES = (
    _SQL_RULE,
    _keys("not_null", not_null=str | _Free | list[str | _Free]),
    *(_keys(k, **{k: dict}) for k in quality.ROW_RULE_KINDS if k not in ("sql", "not_null")),
)
_DATASET_RULES = (
    _SQL_RULE,
    _keys("unique", unique=str | _Texts | dict, name=_Label),
    _keys("null_ratio", null_ratio=dict, name=_Label),
    _keys("row_count_between", row_count_between=dict, name=_Label),
)
_NOTIFICATION = _keys(
    type=str,
    targets=_Texts | None,
    on_events=_Texts,
    template_context=dict,
    **_any_text("target to channel url subject_template message_template body_template"),
    **_any_text("subject_template_file message_template_file body_template_file"),
)
_PREPROCESSING = _keys(
    "content_type",
    content_type=str,
    file_column=_Text,
    text_output_column=str,
    **dict.fromkeys(("ocr", "transcription", "frame_extraction", "chunking"), dict | None),
)


def _list_of(*choices: Any) -> Any:
    return list[Union[choices]]  # type: ignore[valid-type]  # noqa: UP007


# A model that is not here is in the format just as we have it.
_FORMAT: dict[type[Block], _Keys] = {
    contract.Contract: _like(
        contract.Contract,
        "version info model",
        ours="tags ownership",
        nullable="server lineage materialization observatory quality quarantine",
        version=Annotated[str, _VERSION],
        info=contract.Info,
        model=contract.Model,
        extensions=dict[Annotated[str, _NAMESPACED], Any],
    ),
    contract.Info: _like(
        contract.Info, "title", ours="tags", owner=_Text, contact=_Text | _TextByName
    ),
    contract.FieldDefinition: _like(
        contract.FieldDefinition, "type", ours="tags", rules=_list_of(_SQL_RULE)
    ),
    contract.Source: _like(
        contract.Source,
        "type",
        nullable="options watermark_strategy",
        empty_behavior=Literal["skip", "fail"] | None,
        watermark_date_parts=_Texts | _TextByName | None,
    ),
    contract.DltSource: _like(contract.DltSource, nullable="endpoints", credentials=_TextByName),
    contract.DltEndpoint: _like(contract.DltEndpoint, paginator=_Text),
    contract.Consumer: _like(contract.Consumer, "type", owner=_Text),
    contract.UpstreamSource: _like(contract.UpstreamSource, owner=_Text),
    contract.ExternalLogic: _like(contract.ExternalLogic, "type path engine"),
    contract.Extraction: _like(
        contract.Extraction,
        "provider",
        nullable="patterns",
        preprocessing=_PREPROCESSING | None,
        retry=_keys(max_attempts=int, backoff=str, initial_delay=float) | None,
        confidence=_keys(enabled=bool, method=str, column=str, consistency_runs=int) | None,
    ),
    output.Materialization: _like(
        output.Materialization,
        nullable="compaction merge_dedup_guard",
        scd2=dict | None,
        unknown_member=dict | None,
        table_properties=_TextByName | None,
    ),
    output.SchemaPolicy: _like(
        output.SchemaPolicy,
        evolution=Literal["strict", "append", "merge", "overwrite", "compatible", "allow"],
        unknown_fields=Literal["quarantine", "drop", "allow"],
    ),
    output.PostIngestion: _like(
        output.PostIngestion,
        ours="retry_orphaned_files",
        action=Literal["retain", "delete", "archive"],
    ),
    output.Server: _like(output.Server, "path", mode=Literal["validate", "ingest"]),
    output.Environment: _like(output.Environment, "path"),
    output.Quarantine: _like(output.Quarantine, notifications=_list_of(_NOTIFICATION)),
    quality.Quality: _like(
        quality.Quality, row_rules=_list_of(*_ROW_RULES), dataset_rules=_list_of(*_DATASET_RULES)
    ),
    slo.ServiceLevels: _like(
        slo.ServiceLevels,
        freshness=_Text | slo.Objective,
        availability=float | slo.Objective | None,
    ),
    slo.Objective: _like(slo.Objective, threshold=_Text | float),
    transformations.Rename: _like(
        transformations.Rename, ours="from_", nullable="mappings", **_any_text("from")
    ),
    transformations.Deduplicate: _like(transformations.Deduplicate, nullable="sort_by", by=_Texts),
    transformations.Rollup: _like(
        transformations.Rollup,
        nullable="rollup_keys_column rollup_keys_count_column "
        "upstream_run_id_column upstream_run_ids_column",
        keys=_Text | _Texts,
    ),
    transformations.Pivot: _like(
        transformations.Pivot, nullable="pivot_cols value_cols pivot_values"
    ),
    transformations.Unpivot: _like(transformations.Unpivot, nullable="value_cols"),
}

_IN_WORDS = {
    NoneType: "blank",
    bool: "true or false",
    int: "a whole number",
    float: "a number",
    str: "text",
    list: "a list",
    dict: "keys and values",
}


def strict_findings(document: Document) -> list[Finding]:
    """All that the schema would reject, but `upstream_sources`, which is newer than it."""
    return [
        finding_at(
            document, path, CheckCode.SCHEMA_VIOLATION, message, None, severity=Severity.ERROR
        )
        for path, message in _faults(document.data, contract.Contract, ())
    ]


def _faults(value: Any, expected: Any, path: FieldPath) -> list[_Fault]:
    """Of several forms that are allowed, the value is judged by the one that it is nearest to."""
    if expected is Any:
        return []
    is_union = get_origin(expected) in (Union, UnionType)
    forms = get_args(expected) if is_union else (expected,)
    if fitting := [form for form in forms if _is_a(value, _outer_type(form))]:
        return min((list(_inner_faults(value, form, path)) for form in fitting), key=len)
    allowed = dict.fromkeys(_IN_WORDS[_outer_type(form)] for form in forms if form is not NoneType)
    found = next(words for type_, words in _IN_WORDS.items() if isinstance(value, type_))
    return [(path, f"{field_name(path)} should be {' or '.join(allowed)}, not {found}")]


def _inner_faults(value: Any, form: Any, path: FieldPath) -> Iterator[_Fault]:
    origin, arguments = get_origin(form), get_args(form)
    detail = arguments[1] if origin is Annotated else _keys_of(form)
    if isinstance(detail, _Keys):
        yield from _key_faults(value, detail, path)
    elif isinstance(detail, _Pattern) and not re.fullmatch(detail.regex, value):
        yield path, f"{field_name(path)} should be {detail.meaning}"
    elif origin is Literal and value not in arguments:
        yield path, f"{field_name(path)} should be one of {', '.join(arguments)}"
    elif origin in (list, tuple):
        for index, item in enumerate(value):
            yield from _faults(item, arguments[0], (*path, index))
    elif origin in (dict, Mapping):
        for key, item in value.items():
            yield from _faults(key, arguments[0], (*path, key))
            yield from _faults(item, arguments[1], (*path, key))
    elif origin is Annotated:
        yield from _faults(value, arguments[0], path)


def _key_faults(value: dict[str, Any], keys: _Keys, path: FieldPath) -> Iterator[_Fault]:
    where = field_name(path) or "the contract"
    for key in keys.required:
        if key not in value:
            yield path, f"{where} needs '{key}'"
    for key, item in value.items():
        if key in keys.types:
            yield from _faults(item, keys.types[key], (*path, key))
        else:
            hint = did_you_mean(closest(key, keys.types))
            yield (*path, key), f"the format has no key '{key}' in {where}{hint}"


def _is_a(value: Any, type_: type) -> bool:
    """By JSON's rules: `true` is no number, and `2.0` is a whole one."""
    if type_ in (int, float) and isinstance(value, int | float):
        return not isinstance(value, bool) and (type_ is float or value == int(value))
    return isinstance(value, type_)


def _outer_type(form: Any) -> type:
    origin = get_origin(form) or form
    if origin is Annotated:
        return _outer_type(get_args(form)[0])
    if origin is Mapping or _keys_of(origin):
        return dict
    stands_for: dict[object, type] = {Literal: str, tuple: list}
    return stands_for.get(origin, origin)


@cache
def _keys_of(form: Any) -> _Keys | None:
    if isinstance(form, type) and issubclass(form, Block):
        return _FORMAT.get(form) or _like(form)
    return None
