"""Users and groups, and the edges by which a row names them."""

from collections import Counter
from collections.abc import Iterator

from catalog.model import ids
from catalog.model.claims import EdgeClaim, NodeClaim, Unit
from catalog.model.findings import FindingCode
from catalog.model.kinds import EdgeKind, NodeKind
from catalog.sources.app import rows
from catalog.sources.app.rows import Row, known_props

_REVIEWER_ROLES = {"steward", "admin"}
_DEFAULT_OWNER = "The app gives a data source with no owner to its admin, so this may be a default."


class People:
    def __init__(self, snapshot: rows.Snapshot) -> None:
        self._snapshot = snapshot
        self._users = {key: ids.user(row.email or key) for key, row in snapshot.users.items()}
        self._groups = {key: ids.group(row.name or key) for key, row in snapshot.groups.items()}
        self._rows_of_node = Counter([*self._users.values(), *self._groups.values()])

    def units(self) -> Iterator[tuple[str, Unit]]:
        for user in self._snapshot.users.values():
            yield user.unit_name, self._user_unit(user)
        for group in self._snapshot.groups.values():
            yield group.unit_name, self._group_unit(group)
        for membership in self._snapshot.memberships.values():
            yield membership.unit_name, self._membership_unit(membership)

    def add_owner_and_creator(self, unit: Unit, node: str, row: rows.Owned) -> None:
        """`owner` wins over the older pair, `owner_id` and `owner_type`."""
        group, paired = self._owning_group(unit, node, row), self._paired_owner(unit, node, row)
        if group and paired and group != paired:
            fault = f"owner names {group} but owner_id names {paired}; the first is used"
            both = (group, paired)
            unit.findings.append(
                row.finding(FindingCode.OWNER_DISAGREEMENT, node, fault, candidates=both)
            )
        if group:
            evidence = row.evidence("owner", role="owner")
            unit.edges.append(EdgeClaim(node, EdgeKind.OWNED_BY, group, evidence))
        elif paired:
            note = _DEFAULT_OWNER if self._may_be_default_owner(row) else None
            evidence = row.evidence("owner_id", role="owner", note=note)
            unit.edges.append(EdgeClaim(node, EdgeKind.OWNED_BY, paired, evidence))
        self.add_creator(unit, node, row)

    def add_creator(self, unit: Unit, node: str, row: rows.Owned | rows.Group) -> None:
        self._add_user_edge(unit, node, EdgeKind.CREATED_BY, row, "created_by")

    def add_reviewer(self, unit: Unit, node: str, row: rows.Insight | rows.Page) -> None:
        self._add_user_edge(unit, node, EdgeKind.VERIFIED_BY, row, "reviewed_by")

    def check_reviewer(self, unit: Unit, node: str, row: rows.Insight) -> None:
        """The app lets anyone verify an insight, though only a Steward or an Admin should."""
        reviewer = self._snapshot.users.get(row.reviewed_by or "")
        if reviewer is None:
            fault = "it is verified, but has no known reviewer"
            unit.findings.append(row.finding(FindingCode.MISSING_REVIEWER, node, fault))
        elif (reviewer.role or "").strip().lower() not in _REVIEWER_ROLES:
            fault = (
                f"it was verified by {reviewer.email or reviewer.id}, whose role is "
                f"{reviewer.role or 'not recorded'}, not Steward or Admin"
            )
            unit.findings.append(row.finding(FindingCode.UNQUALIFIED_REVIEWER, node, fault))

    def _user_unit(self, row: rows.User) -> Unit:
        props = known_props(email=row.email, role=row.role, status=row.status)
        return self._principal_unit(row, NodeClaim(self._users[row.id], row.name, props))

    def _group_unit(self, row: rows.Group) -> Unit:
        node = self._groups[row.id]
        props = known_props(description=row.description)
        unit = self._principal_unit(row, NodeClaim(node, row.name, props))
        self._add_user_edge(unit, node, EdgeKind.OWNED_BY, row, "owner_id", role="owner")
        self.add_creator(unit, node, row)
        return unit

    def _principal_unit(self, row: Row, claim: NodeClaim) -> Unit:
        unit = Unit([claim])
        if (count := self._rows_of_node[claim.id]) > 1:
            fault = f"{count} rows are called {ids.key_of(claim.id)!r}, and are shown as one"
            unit.findings.append(row.finding(FindingCode.DUPLICATE_PRINCIPAL, claim.id, fault))
        return unit

    def _membership_unit(self, row: rows.Membership) -> Unit:
        unit = Unit()
        user, group = self._users.get(row.user_id), self._groups.get(row.group_id)
        if user is None:
            unit.findings.append(row.dangling(group, "user_id", row.user_id, "app.users"))
        if group is None:
            unit.findings.append(row.dangling(user, "group_id", row.group_id, "app.user_groups"))
        if user and group:
            evidence = row.evidence(role=row.role_in_group)
            unit.edges.append(EdgeClaim(user, EdgeKind.MEMBER_OF, group, evidence))
        return unit

    def _add_user_edge(
        self, unit: Unit, node: str, kind: EdgeKind, row: Row, column: str, role: str | None = None
    ) -> None:
        key = getattr(row, column)
        if key in self._users:
            evidence = row.evidence(column, role=role)
            unit.edges.append(EdgeClaim(node, kind, self._users[key], evidence))
        elif key:
            unit.findings.append(row.dangling(node, column, key, "app.users"))

    def _owning_group(self, unit: Unit, node: str, row: rows.Owned) -> str | None:
        # Where an analysis has no owner, the app writes its creator into this group column.
        if row.owner and row.owner not in self._groups and row.owner != row.created_by:
            unit.findings.append(row.dangling(node, "owner", row.owner, "app.user_groups"))
        return self._groups.get(row.owner or "")

    def _paired_owner(self, unit: Unit, node: str, row: rows.Owned) -> str | None:
        if not row.owner_id:
            return None
        user, group = self._users.get(row.owner_id), self._groups.get(row.owner_id)
        owner = (group or user) if row.owner_type == "group" else (user or group)
        if owner is None:
            target = "app.users or app.user_groups"
            unit.findings.append(row.dangling(node, "owner_id", row.owner_id, target))
        elif row.owner_type == ("group" if ids.kind_of(owner) is NodeKind.USER else "user"):
            fault = f"owner_type is '{row.owner_type}' but owner_id names {owner}"
            unit.findings.append(
                row.finding(FindingCode.OWNER_DISAGREEMENT, node, fault, candidates=[owner])
            )
        return owner

    def _may_be_default_owner(self, row: rows.Owned) -> bool:
        owner = self._snapshot.users.get(row.owner_id or "")
        if not isinstance(row, rows.DataSource) or owner is None:
            return False
        return (owner.role or "").lower() == "admin" and owner.id != row.created_by
