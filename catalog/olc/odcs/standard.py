"""Validation by the standard's own package."""

import json
from collections.abc import Iterator
from importlib.resources import files
from typing import Any

from open_data_contract_standard.model import OpenDataContractStandard
from pydantic import BaseModel, ValidationError

from catalog.model.findings import CheckCode, Finding, FindingCode, Severity
from catalog.olc.validation import closest, did_you_mean, finding_at, refusal
from catalog.olc.yaml_file import Document, FieldPath, field_name


def validated(data: dict[str, Any], document: Document) -> OpenDataContractStandard:
    """The package's model lets any key be missing, so `kind` and `apiVersion` are checked here."""
    try:
        contract = OpenDataContractStandard.model_validate(data, extra="allow")
    except ValidationError as error:
        faults = [
            fault | {"loc": _written_part(fault["loc"], document)}
            for fault in error.errors(include_url=False)
        ]
        # Each branch of a union has a fault. The deepest is that of the branch which was meant.
        outer = {fault["loc"][:end] for fault in faults for end in range(len(fault["loc"]))}
        raise refusal([each for each in faults if each["loc"] not in outer], document) from None
    if contract.kind != "DataContract":
        raise document.error("kind", "an ODCS contract needs 'kind: DataContract'")
    if not (contract.apiVersion or "").startswith("v3."):
        raise document.error("apiVersion", "apiVersion should be an ODCS v3, such as v3.1.0")
    return contract


def unknown_keys(model: BaseModel, document: Document, path: FieldPath = ()) -> Iterator[Finding]:
    keys = {field.alias or name: name for name, field in type(model).model_fields.items()}
    for key in model.model_extra or ():
        if not key.startswith("x-"):
            close = closest(key, keys)
            where = f" in {field_name(path)}" if path else ""
            message = f"unknown key '{key}'{where}{did_you_mean(close)}"
            code = FindingCode.UNKNOWN_KEY
            yield finding_at(document, (*path, key), code, message, None, candidates=close)
    for key, name in keys.items():
        value = getattr(model, name)
        if isinstance(value, BaseModel):
            yield from unknown_keys(value, document, (*path, key))
        for index, item in enumerate(value) if isinstance(value, list) else ():
            if isinstance(item, BaseModel):
                yield from unknown_keys(item, document, (*path, key, index))


def strict_findings(document: Document) -> Iterator[Finding]:
    """All that the standard's JSON Schema rejects. A value is never quoted: it may be a secret."""
    from jsonschema.validators import validator_for

    schema = json.loads(files("open_data_contract_standard").joinpath("schema.json").read_bytes())
    for fault in validator_for(schema)(schema).iter_errors(document.data):
        path = tuple(fault.absolute_path)
        if fault.validator_value == ["map"] and not document.has((*path, "logicalType")):
            continue  # The schema's test for a map also passes a property that has no type.
        cause = fault.message.replace(repr(fault.instance), "its value")
        message = f"{field_name(path) or 'the contract'}: {cause}"
        code = CheckCode.SCHEMA_VIOLATION
        yield finding_at(document, path, code, message, None, severity=Severity.ERROR)


def _written_part(place: FieldPath, document: Document) -> tuple[str | int, ...]:
    """Without pydantic's names for the branches of a union."""
    path: tuple[str | int, ...] = ()
    for step in place:
        if document.has((*path, step)):
            path = (*path, step)
    return path
