"""Service levels, why a number may be wrong, and who can see PII."""

from typing import TYPE_CHECKING

from catalog.lineage.explain.explanation import RECENTLY, Explanation, explain
from catalog.lineage.history.moments import When
from catalog.lineage.pii import pii_report
from catalog.lineage.pii_audit import PiiAudit, pii_audit
from catalog.lineage.refs import find
from catalog.lineage.slos.report import SloReport, slo_report
from catalog.model.errors import BadInput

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
