"""`catalog.monitoring`: service levels, why a number may be wrong, and who can see PII."""

from catalog.operations.explain import explain
from catalog.operations.pii import pii
from catalog.operations.slos import slos
from catalog.service.session import Session


class Monitoring:
    """Service levels, why a number may be wrong, and who can see PII."""

    slos = slos
    explain = explain
    pii = pii

    def __init__(self, session: Session) -> None:
        self.perform = session.perform
