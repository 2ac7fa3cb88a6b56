"""The logic of a table that has several writers."""

from catalog.model.props import Fingerprints, Logic


def combined_logic(logics: list[Logic]) -> Logic:
    combined = Logic()
    for logic in logics:
        if "formulas" in logic:
            combined["formulas"] = combined.get("formulas", {}) | logic["formulas"]
        if "definitions" in logic:
            combined["definitions"] = combined.get("definitions", {}) | logic["definitions"]
    if reasons := [each["opaque"] for each in logics if "opaque" in each]:
        combined["opaque"] = "; ".join(dict.fromkeys(reasons))
    prints = sorted((each["fingerprints"] for each in logics), key=lambda each: each["whole"])
    combined["fingerprints"] = prints[0] if len(prints) == 1 else _fingerprints(prints)
    return combined


def _fingerprints(prints: list[Fingerprints]) -> Fingerprints:
    columns: dict[str, list[str]] = {}
    for each in prints:
        for name, logic in each.get("columns", {}).items():
            columns.setdefault(name, []).append(logic)
    return {
        "whole": _joined(*(each["whole"] for each in prints)),
        "rows": _joined(*sorted({each.get("rows", "") for each in prints})),
        "columns": {name: _joined(*sorted(set(each))) for name, each in sorted(columns.items())},
    }


def _joined(*fingerprints: str) -> str:
    if len(fingerprints) == 1:
        return fingerprints[0]
    from hashlib import blake2b  # slow to import, and most answers need none

    return blake2b("\0".join(fingerprints).encode(), digest_size=8).hexdigest()
