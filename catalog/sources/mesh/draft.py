"""The unit of one file, while it is being put together."""

from collections.abc import Iterable
from email.utils import getaddresses, parseaddr
from functools import lru_cache
from typing import Any

from catalog.model import ids
from catalog.model.claims import EdgeClaim, Evidence, NodeClaim, Ref, Unit
from catalog.model.findings import Finding, FindingCode
from catalog.model.kinds import EdgeKind
from catalog.model.secrets import HIDDEN, is_secret_name, redact
from catalog.olc.neighbours import given
from catalog.olc.ownership import SLOTS, Contact, Ownership
from catalog.olc.placeholders import unfilled
from catalog.olc.validation import finding_at
from catalog.olc.yaml_file import Document, FieldPath

End = str | NodeClaim | Ref

_is_secret_key = lru_cache(maxsize=4096)(is_secret_name)


class Draft:
    """An edge's end may be an id, a reference, or a claim, which is then added too."""

    def __init__(self, document: Document, findings: Iterable[Finding] = ()) -> None:
        self._document = document
        self._nodes: dict[str, list[NodeClaim]] = {}
        self._edges: list[EdgeClaim] = []
        self._findings = list(findings)

    def unit(self) -> Unit:
        nodes = [claim for claims in self._nodes.values() for claim in claims]
        return Unit(nodes, self._edges, self._findings)

    def place(self, field: FieldPath) -> dict[str, Any]:
        """The `file` and `line` properties of a node that is declared at this field."""
        return {"file": self._document.file.name, "line": self._document.line_of(field)}

    def node(self, claim: NodeClaim) -> None:
        claims = self._nodes.setdefault(claim.id, [])
        if claim not in claims:
            claims.append(claim)

    def edge(
        self,
        start: End,
        kind: EdgeKind,
        end: End,
        field: FieldPath,
        *,
        stand_in_only: bool = False,
        **evidence: Any,
    ) -> None:
        file, line = self._document.file.name, self._document.line_of(field)
        where = Evidence(self._document.name_of(field), file, line, **evidence)
        self._edges.append(EdgeClaim(self._end(start), kind, self._end(end), where, stand_in_only))

    def describe(
        self, node: End, kind: EdgeKind, end: End, field: FieldPath, **evidence: Any
    ) -> None:
        """An edge that is not said of a table to which a reference turns out to lead."""
        self.edge(node, kind, end, field, stand_in_only=isinstance(node, Ref), **evidence)

    def finding(
        self, field: FieldPath, code: str, message: str, node: str, candidates: Iterable[str] = ()
    ) -> None:
        self._findings.append(
            finding_at(self._document, field, code, message, node, candidates=candidates)
        )

    def ownership(self, node: End, ownership: Ownership | None) -> None:
        for slot in SLOTS if ownership else ():
            self.owners(node, getattr(ownership, slot), ("ownership", slot), slot)

    def owners(
        self, node: End, contacts: Iterable[Contact], field: FieldPath, slot: str = "owner"
    ) -> None:
        for index, contact in enumerate(contacts):
            listed = isinstance(self._document.value_at(field), list)
            at = (*field, index) if listed else field
            for each in _one_for_each_address(contact):
                if principal := self._principal(each, at, _id_of(node)):
                    role = contact.role or ("contact" if slot == "contacts" else slot)
                    self.describe(node, EdgeKind.OWNED_BY, principal, at, role=role, slot=slot)

    def _principal(self, contact: Contact, field: FieldPath, node: str) -> NodeClaim | None:
        """A User if there is an email address, or a Group if there is only a name or a channel."""
        email, name = contact.email, contact.name or contact.team or contact.slack
        written = (email if email is not None else name or "").strip()
        details = given(slack=contact.slack, phone=contact.phone, url=contact.url)
        named, at = self._document.name_of(field), (*field, "email")
        if variables := unfilled(written):
            message = f"{named} is not set, so nobody is notified; pass --set {variables[0]}=…"
            self.finding(at, FindingCode.UNSET_CONTACT, message, node)
        elif not written or HIDDEN in written:
            self.finding(at, FindingCode.UNSET_CONTACT, f"{named} names nobody", node)
        elif ids.is_email(address := parseaddr(written)[1] if written[-1] == ">" else written):
            shown = contact.name or parseaddr(written)[0] or None
            props = given(email=ids.fold(address), details=details)
            return NodeClaim(ids.user(address), shown, props)
        elif email is None:
            return NodeClaim(ids.group(written), written, given(details=details))
        else:
            self.finding(
                at, FindingCode.UNUSABLE_CONTACT, f"{named} is not one email address", node
            )
        return None

    def _end(self, end: End) -> str | Ref:
        if isinstance(end, NodeClaim):
            self.node(end)
            return end.id
        return end


def storable(value: Any) -> Any:
    """A free-form value as plain JSON, with no credential in it."""
    if isinstance(value, str):
        return redact(value)
    if isinstance(value, dict):
        return {k: HIDDEN if _is_secret_key(k) else storable(item) for k, item in value.items()}
    if isinstance(value, (list, tuple)):
        return [storable(item) for item in value]
    return float(value) if isinstance(value, float) else value


def _one_for_each_address(contact: Contact) -> list[Contact]:
    """`a@example.com, B <b@example.com>` is two people."""
    listed = (contact.email or "").replace(";", ",")
    if listed.count("@") < 2 or unfilled(listed):
        return [contact]
    people = [(name, address) for name, address in getaddresses([listed]) if name or address]
    return [Contact(name=name or None, email=address) for name, address in people] or [contact]


def _id_of(node: End) -> str:
    if isinstance(node, str):
        return node
    return node.otherwise.id if isinstance(node, Ref) else node.id
