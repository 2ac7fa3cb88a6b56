"""Service levels, why a number may be wrong, and who can see PII."""

from typing import TYPE_CHECKING

from catalog.graph.refs import find
from catalog.model.errors import BadInput
from catalog.questions.explain.explanation import RECENTLY, Explanation, explain
from catalog.questions.freshness.slos import SloReport, slo_report
from catalog.questions.history.moments import When
from catalog.questions.pii.audit import PiiAudit, pii_audit
from catalog.questions.pii.report import pii_report

if TYPE_CHECKING:
    from catalog.service.catalog import Catalog


class Monitoring:
    def __init__(self, catalog: "Catalog") -> None:
        self._catalog = catalog

    def slos(self, ref: str | None = None, *, upstream: bool = False) -> SloReport:
        """The service levels of every table, or of those that `ref` is, holds, owns or reads."""
        return self._catalog.read(
            lambda view: slo_report(view, find(view, ref) if ref else None, upstream=upstream)
        )

    def explain(
        self, ref: str, *, column: str | None = None, since: When = RECENTLY
    ) -> Explanation:
        """Why a number may be wrong. Changes to contracts are suspects from `since` on."""
        return self._catalog.read(lambda view: explain(view, find(view, ref, column), since))

    def pii(self, ref: str | None = None, *, column: str | None = None) -> PiiAudit:
        """Where the PII that a node holds goes, or all PII, with everyone's owners."""
        if column and not ref:
            raise BadInput("a column needs its table")
        return self._catalog.read(
            lambda view: pii_audit(view, pii_report(view, find(view, ref, column) if ref else None))
        )
