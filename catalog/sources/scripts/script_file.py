"""Traces one file."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from dataclasses import replace as changed

from msgspec.structs import replace

from catalog.model import ids
from catalog.model.address import Address
from catalog.model.claims import ColumnRef, Evidence, NodeClaim, Remark, Star, Unit
from catalog.model.findings import Finding, FindingCode, Severity
from catalog.model.kinds import EdgeKind
from catalog.sources.scripts.claims import SqlClaims, claims_of, ref_to, written_by
from catalog.sources.scripts.summary import Definition, Written
from catalog.sql.relation import Relation
from catalog.sql.script import ScriptLineage, trace_in_session
from catalog.sql.session import SqlSession
from catalog.sql.statements import StatementLineage

Answers = Mapping[str, list[str | Address]]


@dataclass
class ScriptFile:
    name: str
    dialect: str | None
    lineage: ScriptLineage
    asked: set[str] = field(default_factory=set)

    @classmethod
    def traced(cls, name: str, sql: str, session: SqlSession, answers: Answers) -> "ScriptFile":
        asked: set[str] = set()

        def columns(table: Address) -> list[str] | None:
            asked.add(question := f"columns {table.id}")
            return list(map(str, answers.get(question, ()))) or None

        def tables(question: str) -> list[Address] | None:
            asked.add(question)
            found = answers.get(question)
            return None if found is None else [e for e in found if isinstance(e, Address)]

        def routine(name: str) -> list[Address] | None:
            asked.add(f"writer {name}")  # What is asked before any answer is all that is answered.
            return tables(f"routine {name}")

        session = changed(
            session,
            columns=columns,
            routines=routine,
            triggers=lambda name: tables(f"triggers {name}") or (),
            writes=lambda name: tables(f"writer {name}") is not None,
        )
        return cls(name, session.dialect, trace_in_session(sql, session), asked)

    def asks(self) -> list[str]:
        """The sync expands `*` and places values, so columns are needed only for what is left."""
        statements = self.lineage.statements
        has_doubts = any(
            each.opaque and each.kind not in ("unknown", "call") for each in statements
        )
        return sorted(e for e in self.asked if has_doubts or not e.startswith("columns "))

    def offers(self) -> dict[str, list[str | Address]]:
        lineage = self.lineage
        found: dict[str, list[str | Address]] = {}
        found |= {f"routine {name}": [*reads] for name, reads in lineage.routines.items()}
        found |= {f"triggers {name}": [*tables] for name, tables in lineage.triggers.items()}
        found |= {f"writer {name}": [] for name in lineage.writers}
        for table in self.tables():
            if table.definitions:
                last = table.definitions[-1]
                names = [each for each in last.columns if isinstance(each, str)]
                is_known = last.complete and len(names) == len(last.columns)
                found[f"columns {table.address.id}"] = [*names] if is_known else []
        return found

    def tables(self) -> list[Written]:
        lineage, found = self.lineage, dict[str, Written]()
        logic = {a.id: it for a, it in claims_of(lineage, Evidence(""), None).logic.items()}
        for each in lineage.statements:
            # A table that may be in any of several schemas is left for another source to declare.
            if each.key and not each.temporary and each.key not in lineage.search_paths:
                address = lineage.addresses[each.key]
                table = Written(address, each.line, logic=logic.get(address.id))
                table = found.setdefault(address.id, table)
                table.definitions += self._definitions(each)
                table.is_filled |= each.kind not in ("create", "alter", "drop")
        return list(found.values())

    def files(self) -> list[Address]:
        read = (self.lineage.addresses[key] for e in self.lineage.statements for key in e.tables)
        return sorted({each for each in read if each.path})

    def unit(self, superseded: Collection[str]) -> Unit:
        """`superseded` are the tables and routines that a later migration replaces or drops."""
        lineage = self.lineage

        def counts(statement: StatementLineage) -> bool:
            target = written_by(statement, lineage)
            is_old = statement.kind == "create" and target and target.id in superseded
            return not (is_old or statement.routine in superseded)

        reader = ids.consumer(None, "script", self.name)
        current = changed(lineage, statements=list(filter(counts, lineage.statements)))
        claims = claims_of(current, Evidence("sql", self.name), reader)
        unit = claims.unit
        unit.remarks += self._remarks(claims)
        if any(edge.kind is EdgeKind.SERVES for edge in unit.edges):
            unit.nodes.append(NodeClaim(reader, self.name, {"type": "script", "file": self.name}))
        if not self.dialect:
            hint = "; it was read as plain SQL, for want of --dialect"
            unit.findings = [replace(e, message=e.message + hint) for e in unit.findings]
        for name, line in sorted(lineage.unset.items()):
            message = f"a table's name has the placeholder '{name}'; give it with --set {name}=…"
            code = FindingCode.UNREADABLE_SQL
            unit.findings.append(Finding(code, Severity.WARNING, message, None, self.name, line))
        return unit

    def _remarks(self, claims: SqlClaims) -> Iterator[Remark]:
        """The logic of the tables that it writes, and that only a search path finds."""
        lineage = self.lineage
        lines = {each.key: each.line for each in reversed(claims.statements)}
        for key in lineage.search_paths:
            if logic := claims.logic.get(lineage.addresses[key]):
                table, at = ref_to(key, lineage), Evidence("sql", self.name, lines.get(key))
                yield Remark(table, {"logic": logic}, at)
                for name in logic["fingerprints"].get("columns", ()):
                    yield Remark(ColumnRef(table, name, optional=True), {}, at)

    def _definitions(self, statement: StatementLineage) -> Iterator[Definition]:
        line, rows = statement.line, statement.relation
        if change := statement.change:
            yield Definition("alter", line, [change.old, change.new], {change.new: change.type})
        elif statement.kind == "drop":
            yield Definition("drop", line)
        elif statement.kind == "create":
            columns: list[str | Star] = [*(statement.unplaced or self._layout(rows))]
            is_starred = bool(rows.rest) and all(e.table for e in rows.rest)
            complete = statement.complete or (is_starred and not statement.opaque)
            yield Definition(
                "create", line, columns, dict(statement.types), statement.form, complete
            )

    def _layout(self, rows: Relation) -> Iterator[str | Star]:
        stars = [(each.at, each) for each in rows.rest if each.table]
        for position, column in enumerate([*rows.columns, None]):
            for at, rest in stars:
                if min(at, len(rows.columns)) == position:
                    table, without = str(rest.table), tuple(sorted(rest.without))
                    path = self.lineage.search_paths.get(table, ())
                    yield Star(self.lineage.addresses[table], without, path)
            if column:
                yield column.name
