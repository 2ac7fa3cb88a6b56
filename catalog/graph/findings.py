"""The findings that every answer consults, read in one round trip for each commit."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from catalog.graph.view import View
from catalog.model.findings import Finding, FindingCode
from catalog.store.collections import FINDINGS

_OF_WALKS = (FindingCode.AMBIGUOUS_TABLE, FindingCode.POSSIBLE_EDGE)
_OF_WHOLE_ANSWERS = (
    FindingCode.AMBIGUOUS_REFERENCE,
    FindingCode.ANALYSIS_WITHOUT_TABLE,
    FindingCode.DANGLING_CONSUMED_BY,
    FindingCode.DENIED_EDGE,
    FindingCode.DEPRECATED,
    FindingCode.INCOMPLETE_HISTORY,
    FindingCode.NOT_VISIBLE,
    FindingCode.UNDECLARED_READS,
    FindingCode.UNORDERED_TABLES,
    FindingCode.UNREADABLE_SQL,
)


def findings_with(view: View, code: FindingCode) -> Sequence[Finding]:
    codes = next((each for each in (_OF_WALKS, _OF_WHOLE_ANSWERS) if code in each), (code,))

    def by_code() -> Mapping[str, list[Finding]]:
        found = defaultdict(list)
        # The shared cache gets a flat list, since it weighs an entry by its length.
        for each in view.per_commit(codes, lambda: FINDINGS.scan_each(view.reader, codes)):
            found[each.code].append(each)
        return found

    return view.once(codes, by_code).get(code, ())
