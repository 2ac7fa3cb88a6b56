"""What is doubtful in one contract, though it can be read."""

import re
from collections.abc import Iterator

from catalog.model import ids
from catalog.model.findings import Finding, FindingCode
from catalog.model.masks import MASK_NAMES
from catalog.olc.contract import NO_MASK, Contract, FieldDefinition
from catalog.olc.references import Scope
from catalog.olc.registry import misplaced
from catalog.olc.validation import closest, did_you_mean, doubts, finding_at
from catalog.olc.yaml_file import Document, FieldPath

_SEMANTIC_VERSION = re.compile(r"\d+\.\d+\.\d+(?:[-+].+)?")

_Doubt = tuple[FieldPath, str, str]


def contract_findings(
    contract: Contract, document: Document, scope: Scope, node: str, registered: bool
) -> list[Finding]:
    found = list(_format(contract))
    if not registered:
        message = f"the system '{scope.system}' does not list this contract, so it never runs"
        found.append((("info",), FindingCode.UNREGISTERED_CONTRACT, message))
    return [
        *doubts(contract, document, node),
        *(finding_at(document, path, code, message, node) for path, code, message in found),
        *content_findings(contract, document, node),
        *misplaced(document, "info.domain", contract.info.domain, scope.domain, node),
        *misplaced(document, "info.system", contract.info.system, scope.system, node),
    ]


def content_findings(contract: Contract, document: Document, node: str) -> list[Finding]:
    """Those that do not depend on the format in which the contract is written."""
    found = (*_columns(contract, document), *_service_levels(contract, document))
    return [finding_at(document, path, code, message, node) for path, code, message in found]


def _format(contract: Contract) -> Iterator[_Doubt]:
    for key in ("version", "info", "model"):
        if key not in contract.model_fields_set:
            yield (), FindingCode.MISSING_KEY, f"the contract has no '{key}'"
    if contract.version and not _SEMANTIC_VERSION.fullmatch(contract.version):
        yield (
            ("version",),
            FindingCode.MALFORMED_VALUE,
            f"version '{contract.version}' is not like 1.0.0",
        )
    for key in contract.extensions:
        if "." not in key:
            message = f"the extension '{key}' has no namespace, as in com.example.{key}"
            yield ("extensions", key), FindingCode.MALFORMED_VALUE, message
    for index, link in enumerate(contract.links):
        if not (link.path or link.table or link.query):
            message = f"the link '{link.name}' has no path or table, so what it reads is unknown"
            yield ("links", index), FindingCode.MISSING_KEY, message


def _columns(contract: Contract, document: Document) -> Iterator[_Doubt]:
    declared: dict[str, int] = {}
    for index, column in enumerate(contract.model.fields):
        path = ("model", "fields", index)
        if (first := declared.setdefault(ids.fold(column.name), index)) != index:
            earlier = document.name_of(("model", "fields", first))
            message = f"the column '{column.name}' repeats {earlier}"
            yield path, FindingCode.DUPLICATE_COLUMN, message
        if column.protected and column.masking is None and document.has((*path, "masking")):
            message = f"masking of '{column.name}' is null, which masks nothing; write 'nullify'"
            yield (*path, "masking"), FindingCode.MALFORMED_VALUE, f"{message} to blank the column"
        yield from _idle_masking(column, (*path, "masking"))
    for index, name in enumerate(contract.primary_key):
        if declared and ids.fold(name) not in declared:
            message = f"primary_key names '{name}', which the model does not declare"
            hint = did_you_mean(closest(name, declared))
            yield ("primary_key", index), FindingCode.UNDECLARED_KEY_COLUMN, message + hint


def _idle_masking(column: FieldDefinition, path: FieldPath) -> Iterator[_Doubt]:
    if column.masking in NO_MASK or column.mask:
        return
    said = f"masking of '{column.name}' is '{column.masking}', which"
    if column.protected:
        hint = did_you_mean(closest(column.masking or "", MASK_NAMES))
        yield (
            path,
            FindingCode.UNKNOWN_VALUE,
            f"{said} is no strategy, so it counts as unmasked{hint}",
        )
    else:
        yield path, FindingCode.MALFORMED_VALUE, f"{said} masks nothing without `pii: true`"


def _service_levels(contract: Contract, document: Document) -> Iterator[_Doubt]:
    objectives = contract.service_levels.objectives() if contract.service_levels else {}
    for name, example in (("freshness", "6h or 30m"), ("availability", "0.99 or 99%")):
        if None in objectives.get(name, {}).values():
            path = ("service_levels", name)
            yield (
                path,
                FindingCode.UNREADABLE_SLO,
                f"{document.name_of(path)} needs a threshold such as {example}",
            )
