"""Links one unit: a pure function of its claims and of what names mean."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from catalog.model import consumers, ids
from catalog.model.claims import ColumnRef, EdgeClaim, Evidence, NodeClaim, Override, Ref, Rename
from catalog.model.findings import Finding, FindingCode, Severity
from catalog.model.graph import Claimed, Link
from catalog.model.kinds import FLOW, TABLE_FLOW, EdgeKind, NodeKind, Precedence
from catalog.model.matching import Table, is_physical
from catalog.model.resolve import Provider, current_id, first_answer, nodes_answering, same_nodes
from catalog.store.collections import StoredUnit
from catalog.sync.alternatives import Alternatives, ambiguous_table
from catalog.sync.canonical import canonical
from catalog.sync.link_findings import renamed_reference, still_declared, unknown_column, unresolved
from catalog.sync.names import Meaning, matcher
from catalog.sync.stars import Stars

_DATASET = NodeKind.DATASET.prefix
_COLUMN = NodeKind.COLUMN.prefix
_CONSUMER = NodeKind.CONSUMER.prefix
_OF_NO_NODE = (FindingCode.UNRESOLVED_REFERENCE, FindingCode.UNKNOWN_COLUMN)


@dataclass
class Linked:
    """What a unit adds to the graph: the distinct claims of each node and evidence of each edge."""

    nodes: dict[str, list[Claimed]] = field(default_factory=dict)
    edges: dict[Link, list[Evidence]] = field(default_factory=dict)
    findings: set[Finding] = field(default_factory=set)
    consulted: set[str] = field(default_factory=set)


class _End(Struct, gc=False):
    """Where one end of an edge landed, and what else follows if the edge is kept."""

    id: str
    stand_in: NodeClaim | None = None  # the node to add, as nothing declares one
    candidates: Collection[str] = ()  # what a stand-in might have meant
    table: "_End | None" = None  # of a column
    guessed: bool = False
    old_name: str | None = None  # by which it was found, though it has been renamed
    complete: bool = False  # its table has no columns besides those that it declares
    matched: str | None = None  # how, if only by its name


def link_unit(stored: StoredUnit, meaning: Callable[[str], Meaning]) -> Linked:
    linker = _Linker(stored, meaning)
    linked = linker.link()
    vars(linker).clear()  # Its helpers call it back, and the cycle would wait for the collector.
    return linked


class _Linker:
    def __init__(self, stored: StoredUnit, meaning: Callable[[str], Meaning]) -> None:
        self._source = stored.source
        self._precedence = stored.precedence
        self._unit = stored.unit
        self._tables = stored.tables
        self._look_up = meaning
        self._linked = Linked()
        self._true_ids: dict[str, str] = {}
        self._renamed: set[str] = set()
        self._resolved: dict[tuple[str, ...], tuple[Ref, _End]] = {}
        self._matcher = matcher(self._meaning)
        self._alternatives = Alternatives(self._matcher)
        self._members: dict[str, set[str]] = {}  # a table's id → the ids that its claims have
        self._declared: dict[tuple[str, int], tuple[Collection[str], bool]] = {}
        self._matched: dict[str, str] = {}
        self._stars = Stars(lambda table: self._node(table).id, self._meanings_of)

    def link(self) -> Linked:
        for claim in self._unit.nodes:
            if consumers.keys_of(claim, self._precedence):
                self._true_ids[claim.id] = self._consumer(claim.id)
                self._report_namesakes(claim)
            elif claim.same_as or claim.id.startswith(_DATASET):
                self._identify(claim)
        nodes, edges = self._stars.expand(self._unit)
        for claim in nodes:
            self._add_node(self._redirected(claim))
        for edge in edges:
            self._link_edge(edge)
        for finding in self._unit.findings:
            self._report(finding)
        for override in self._unit.overrides:
            self._link_override(override)
        for remark in self._unit.remarks:
            if end := self._end(remark.node):
                if end.stand_in:
                    self._add_stand_in(remark.node, end, remark.evidence)
                self._add_node(NodeClaim(end.id, props=remark.props, placeholder=True))
        self._add_unclaimed_ends()
        for rename in self._unit.renames:
            self._link_rename(rename)
        if self._unit.correction:
            self._sign(self._unit.correction.evidence)
        _drop_repeats(self._linked.nodes.values())
        _drop_repeats(self._linked.edges.values())
        return self._linked

    def _sign(self, evidence: Evidence) -> None:
        """Notes a correction on the nodes whose edges it adds or denies, so that they list it."""
        for link in self._linked.edges:
            if link.kind is not EdgeKind.HAS_COLUMN:
                for end in (link.start, link.end) if link.kind in FLOW else (link.start,):
                    self._annotate(end, evidence)

    def _identify(self, claim: NodeClaim) -> None:
        found = same_nodes(Provider(claim.id, self._precedence, claim.same_as), self._providers)
        joined = found[0] if len(found) == 1 else claim.id
        renamed = current_id(joined, self._providers)
        self._true_ids[claim.id] = true = self._located(renamed, claim.id)
        if renamed != joined or self._matcher.table(joined).renamed:
            self._renamed.add(claim.id)
            # An event or a log tells of its own time, when the name was right.
            if not claim.placeholder and self._precedence.rank < Precedence.RUNTIME.rank:
                self._report(still_declared(claim, true))
        if (
            claim.addresses
            and not claim.placeholder
            and (alternatives := self._alternatives.of(true))
        ):
            place = (claim.props.get("file"), claim.props.get("line"))
            self._report(ambiguous_table(true, alternatives, self._source, *place))
        if len(found) > 1:
            message = f"{claim.id} could be any of {', '.join(found)}, so is joined to none"
            code, candidates = FindingCode.AMBIGUOUS_REFERENCE, (*found, claim.id)
            self._report(Finding(code, Severity.ERROR, message, claim.id, candidates=candidates))

    def _true_id(self, node_id: str) -> str:
        """Where a plain id leads."""
        if node_id in self._true_ids:
            return self._true_ids[node_id]
        if node_id.startswith(_DATASET):
            # A correction stays with its table when that joins a more authoritative source's.
            found = nodes_answering(node_id, self._providers) if self._unit.correction else ()
            now = found[0] if len(found) == 1 else current_id(node_id, self._providers)
            self._true_ids[node_id] = self._located(now)
            if self._is_former(node_id):
                self._renamed.add(node_id)
        elif node_id.startswith(_CONSUMER):
            is_correction = self._precedence is Precedence.CORRECTION  # Others claim their own.
            self._true_ids[node_id] = self._consumer(node_id) if is_correction else node_id
        return self._true_ids.get(node_id, node_id)

    def _consumer(self, node_id: str) -> str:
        """The node that a report is, where a BI tool and a contract or an exposure have it."""
        same = consumers.same_consumers(node_id, self._providers)
        if len(same) > 1:
            self._members.setdefault(same[0], set()).update(same)
        return same[0]

    def _report_namesakes(self, claim: NodeClaim) -> None:
        is_named = consumers.is_named(claim, self._precedence)
        if found := is_named and consumers.namesakes(claim.id, self._providers):
            message = (
                f"'{claim.name}' could be any of {', '.join(found)}, so is joined to none. "
                "Give it the `url` of one, or give them different names."
            )
            code, place = (
                FindingCode.AMBIGUOUS_REFERENCE,
                (claim.props.get("file"), claim.props.get("line")),
            )
            self._report(Finding(code, Severity.WARNING, message, claim.id, *place))

    def _is_former(self, table_id: str) -> bool:
        is_renamed = current_id(table_id, self._providers) != table_id
        return is_renamed or self._matcher.table(table_id).renamed

    def _located(self, node_id: str, claimed_as: str | None = None) -> str:
        """The node that a table is, once its addresses are matched with all the others."""
        true = self._matcher.table(node_id).id
        for each in {true, node_id, claimed_as or node_id}:
            if not self._matcher.located(each):
                continue
            table = self._matcher.table(each)
            self._members.setdefault(true, {true}).update(table.members)
            self._alternatives.note(true, table)
            if table.matched and each == (claimed_as or node_id):
                self._matched[each] = str(table.matched)
        return true

    def _redirected(self, claim: NodeClaim) -> NodeClaim:
        """The claim, moved to the node that its own, or its table, is the same as."""
        if table := claim.props.get("dataset"):
            true_table = self._true_id(table)
            if true_table != table:
                self._true_ids[claim.id] = ids.column_at(true_table, ids.column_part(claim.id))
                claim = replace(claim, props=claim.props | {"dataset": true_table})
            if true_table.startswith(_DATASET) and self._meaning(true_table).renamed_columns:
                self._follow_column(claim, true_table)
        if matched := self._matched.get(claim.id):
            details = claim.props.get("details", {}) | {"matched_by_name": matched}
            claim = replace(claim, props=claim.props | {"details": details})
        true = self._true_ids.get(claim.id, claim.id)
        if true in self._members and consumers.is_named(claim, self._precedence):
            props = claim.props.copy()  # The tool knows best what it calls it.
            props.pop("platform", None)
            claim = replace(claim, name=None, props=props)
        if true == claim.id:
            return claim
        name = None if claim.id in self._renamed else claim.name
        return replace(claim, id=true, name=name, aliases=(*claim.aliases, claim.id))

    def _follow_column(self, claim: NodeClaim, table_id: str) -> None:
        old = ids.column_part(claim.id)
        if (new := self._meaning(table_id).current_column(old, table_id)) != old:
            self._true_ids[claim.id] = true = ids.column_at(table_id, new)
            self._renamed.add(claim.id)
            if not claim.placeholder and self._precedence.rank < Precedence.RUNTIME.rank:
                self._report(still_declared(claim, true))

    def _link_edge(self, claim: EdgeClaim) -> None:
        start, end = self._end(claim.start), self._end(claim.end)
        if start is None or end is None or self._lapses(claim, start, end):
            return
        evidence = claim.evidence
        is_settled = type(claim.start) is ColumnRef and claim.start.optional and not start.stand_in
        if claim.unless and (alternative := self._column(claim.unless)):
            if not alternative.stand_in:
                return
            is_settled = alternative.complete
        if is_settled and evidence.doubt and not evidence.inferred:
            details = {key: value for key, value in evidence.details.items() if key != "doubt"}
            evidence = replace(evidence, details=details)
        for written, landed in ((claim.start, start), (claim.end, end)):
            if landed.guessed and isinstance(written, Ref):
                note = f"No table has the address '{written.text}'; it was matched by its name."
                evidence = replace(evidence, inferred=True, note=evidence.note or note)
            if landed.matched and claim.kind in TABLE_FLOW:
                note = f"It was matched by name to {landed.matched}."
                evidence = replace(evidence, note=evidence.note or note)
            if landed.stand_in and isinstance(written, Ref) and self._is_repeated(claim):
                self._add_node(landed.stand_in)
            elif landed.stand_in:
                self._add_stand_in(written, landed, claim.evidence)
                if isinstance(written, ColumnRef) and written.optional:
                    evidence = replace(evidence, inferred=True)
        if (start.old_name or end.old_name) and self._precedence is not Precedence.CORRECTION:
            self._report_old_names(claim, start, end)
        into_table = end.id.startswith(_DATASET) and claim.kind is EdgeKind.SERVES
        link = Link(start.id, EdgeKind.FEEDS if into_table else claim.kind, end.id)
        self._add_edge(link, evidence)
        if link.kind in FLOW and self._alternatives:
            for other, doubt in self._alternatives.possible_links(link, self._exists):
                details = evidence.details | {"doubt": doubt}
                self._add_edge(other, replace(evidence, inferred=True, note=doubt, details=details))

    def _lapses(self, claim: EdgeClaim, start: _End, end: _End) -> bool:
        if start.id == end.id and claim.kind in FLOW and self._has_two_names(start.id):
            return True  # A job that reads a table by its path, and writes it by its name.
        if start.id == end.id and (start.old_name or end.old_name):
            return True  # The old table was copied to the new one, or is now a view of it.
        return claim.stand_in_only and any(
            isinstance(written, Ref) and not landed.stand_in
            for written, landed in ((claim.start, start), (claim.end, end))
        )

    def _report_old_names(self, claim: EdgeClaim, start: _End, end: _End) -> None:
        """What a unit says of its own table, such as its columns and inputs, breaks nothing."""
        if start.old_name and claim.kind in FLOW:
            self._report(
                renamed_reference(start.id, start.old_name, ids.dataset_of(end.id), claim.evidence)
            )
        if end.old_name and claim.kind is EdgeKind.REFERENCES:
            self._report(renamed_reference(end.id, end.old_name, start.id, claim.evidence))
        elif end.old_name and isinstance(claim.end, Ref):
            declaring = self._providers(claim.end.otherwise.id)
            if not any(e.declares and e.precedence is self._precedence for e in declaring):
                self._report(renamed_reference(end.id, end.old_name, None, claim.evidence))

    def _is_repeated(self, claim: EdgeClaim) -> bool:
        """A model's own edge from a table reports it if it is unknown; each field's need not."""
        return self._precedence is Precedence.APPLICATION and claim.kind is EdgeKind.DERIVES

    def _has_two_names(self, node_id: str) -> bool:
        return len(self._members.get(ids.dataset_of(node_id), ())) > 1

    def _exists(self, node_id: str) -> bool:
        table = ids.dataset_of(node_id)
        return table == node_id or node_id in self._columns_of(self._located(table))[0]

    def _link_override(self, override: Override) -> None:
        if (end := self._end(override.node)) is None:
            return
        if end.stand_in:
            self._add_stand_in(override.node, end, override.evidence)
        for each in (end.id, *filter(self._exists, self._alternatives.ids_for(end.id))):
            self._annotate(each, override.evidence, overrides=override.props, tags=override.tags)

    def _link_rename(self, rename: Rename) -> None:
        table = ids.dataset_of(rename.old)
        now = current_id(table, self._providers)
        if table != rename.old:
            meaning, name = self._meaning(table), ids.column_part(rename.old)
            column = ids.column_at(now, new_name := meaning.current_column(name, table))
            # A steward's counts before any source declares the new name.
            is_held = now == table and any(each.id == column for each in self._unit.nodes)
            if new_name == name or not (is_held or column in self._meaning(now).columns):
                return
            now = column
        if now != rename.old:
            now = ids.at_table(now, self._located(ids.dataset_of(now)))
            self._annotate(now, rename.evidence, aliases=(rename.old,), renamed_from=rename.old)

    def _annotate(self, node_id: str, evidence: Evidence, **says: Any) -> None:
        """Says something of a node without declaring it."""
        evidence = replace(evidence, source=self._source, count=1)
        claimed = Claimed(self._source, Precedence.PLACEHOLDER, evidence=evidence, **says)
        self._linked.nodes.setdefault(node_id, []).append(claimed)

    def _end(self, written: str | Ref | ColumnRef) -> _End | None:
        if type(written) is str and written.startswith(_COLUMN) and written not in self._true_ids:
            return _End(written)  # as most are
        return self._column(written) if isinstance(written, ColumnRef) else self._node(written)

    def _node(self, written: str | Ref) -> _End:
        if isinstance(written, str):
            true = self._true_id(written)
            old_name = ids.key_of(written) if written in self._renamed else None
            return _End(true, matched=self._matched.get(written), old_name=old_name)
        known = self._resolved.get(written.tries)
        if known is None or (known[0] is not written and known[0] != written):
            known = self._resolved[written.tries] = written, self._resolve(written)
        return known[1]

    def _resolve(self, ref: Ref) -> _End:
        name, answering = first_answer(ref.tries, self._providers)
        is_former = bool(answering) and not any(each.declares for each in self._providers(name))
        for address in ref.search_path:
            claimed = self._matcher.claimed_at(address)
            meant = {self._located(e) for e in claimed if self._matcher.table(e).declared}
            if len(meant) == 1:
                is_former = any(map(self._is_former, claimed))
                return _End(meant.pop(), old_name=ref.text if is_former else None)
            if meant:
                break
        if ref.otherwise.addresses and not is_former:
            end = self._by_own_address(ref.otherwise)
            if self._is_former(ref.otherwise.id):
                end.old_name = ref.text
                if end.stand_in and self._matcher.table(ref.otherwise.id).declared:
                    self._add_node(end.stand_in)  # It is declared, if only by its old name.
                    end.stand_in = None
            return end
        found = sorted(
            {self._located(each, name if is_physical(name) else None) for each in answering}
        )
        if len(found) == 1 and found[0].startswith(_CONSUMER):
            return _End(self._consumer(found[0]))
        if len(found) == 1:
            declared = (each.node for each in self._providers(name) if each.declares)
            is_former = is_former or any(map(self._is_former, declared))
            # Its bare name is still right if it has only moved.
            is_right = is_former and name == ids.dataset(None, found[0].rpartition(".")[2])
            old_name = ref.text if is_former and not is_right else None
            return _End(found[0], guessed=name in ref.guesses, old_name=old_name)
        if not found and ref.addresses:
            # A contract has aliases for its addresses, so one found only here is a namesake.
            at = (each for address in ref.addresses for each in self._matcher.find(address))
            meanings = [
                e for e in sorted(set(at)) if is_physical(e) and self._matcher.table(e).declared
            ]
            if len(meanings) == 1:
                return _End(self._located(meanings[0]), matched=meanings[0])
            alternatives = [at for each in meanings for at in self._matcher.located(each)]
            self._alternatives.note(
                ref.otherwise.id, Table(ref.otherwise.id, (), alternatives=alternatives)
            )
        return _End(ref.otherwise.id, ref.otherwise, found)

    def _by_own_address(self, claim: NodeClaim) -> _End:
        """Its id stays as an alias, so that a mark on the placeholder follows."""
        true = self._true_ids[claim.id] = self._located(claim.id)
        matched = self._matched.get(claim.id)
        if true != claim.id:
            claim = NodeClaim(true, aliases=(claim.id,), placeholder=True)
        if not self._matcher.table(true).declared:
            return _End(true, claim, matched=matched)
        if claim.id == true and claim.aliases:
            self._add_node(claim)
        return _End(true, matched=matched)

    def _meanings_of(self, table_id: str) -> list[Meaning]:
        return [self._meaning(each) for each in sorted(self._members.get(table_id) or [table_id])]

    def _columns_of(self, table_id: str) -> tuple[Collection[str], bool]:
        """The columns that any claim of a table declares, and whether they are all that it has."""
        key = table_id, len(self._members.get(table_id, ()))
        if key not in self._declared:
            meanings = self._meanings_of(table_id)
            if any(each.has_stars for each in meanings):
                self._declared[key] = self._stars.column_ids(table_id)
            elif len(meanings) == 1:
                self._declared[key] = meanings[0].columns, meanings[0].complete > 0
            else:
                names = (ids.column_part(column) for each in meanings for column in each.columns)
                columns = {ids.column_at(table_id, name) for name in names}
                self._declared[key] = columns, any(each.complete for each in meanings)
        return self._declared[key]

    def _column(self, written: ColumnRef) -> _End | None:
        table = self._node(written.table)
        column_id = ids.column(table.id, written.column)
        meaning = self._meaning(table.id)
        declared, complete = self._columns_of(table.id)
        if meaning.renamed_columns:
            name = meaning.current_column(ids.column_part(column_id), table.id)
            renamed = ids.column_at(table.id, name)
            if renamed != column_id and (renamed in declared or column_id in declared):
                is_used = column_id in declared or not written.optional
                return _End(renamed, old_name=written.column) if is_used else None
            if renamed != column_id and not declared:  # They are declared under a former id.
                claim = NodeClaim(renamed, None, {"dataset": table.id}, placeholder=True)
                return _End(renamed, claim, table=table, old_name=written.column)
        if column_id in declared:
            return _End(column_id)
        if not complete and any(each.has_stars for each in self._meanings_of(table.id)):
            declared = ()  # It has more, by a `*` over a table whose columns nobody knows.
        if declared and written.optional:
            return None
        stand_in = NodeClaim(column_id, written.column, {"dataset": table.id}, placeholder=True)
        return _End(column_id, stand_in, declared, table, complete=complete)

    def _add_stand_in(self, written: str | Ref | ColumnRef, end: _End, evidence: Evidence) -> None:
        assert end.stand_in is not None
        self._add_node(end.stand_in)
        if end.table is not None:
            if end.table.stand_in:
                self._add_node(end.table.stand_in)
            where = Evidence(evidence.field, evidence.file, evidence.line, evidence.row, True)
            self._add_edge(Link(end.table.id, EdgeKind.HAS_COLUMN, end.id), where)
            if end.candidates:
                table = (end.table.id, end.candidates, end.complete)
                self._report(unknown_column(end.id, *table, evidence))
        elif alternatives := self._alternatives.of(end.id):
            place = (evidence.file, evidence.line)
            self._report(ambiguous_table(end.id, alternatives, self._source, *place))
        elif isinstance(written, Ref) and (end.candidates or end.stand_in.placeholder):
            self._report(unresolved(written, end.id, end.candidates, evidence))

    def _add_unclaimed_ends(self) -> None:
        """An id that an edge merely names is a placeholder until some source declares it."""
        named = {self._true_ids.get(end, end) for end in self._tables if type(end) is str}
        if unclaimed := named - self._linked.nodes.keys():
            linked = {end for link in self._linked.edges for end in (link.start, link.end)}
            for node_id in unclaimed & linked:
                self._add_node(NodeClaim(node_id, placeholder=True))

    def _add_node(self, claim: NodeClaim) -> None:
        precedence = Precedence.PLACEHOLDER if claim.placeholder else self._precedence
        claimed = Claimed(self._source, precedence, claim.name, claim.props, claim.aliases)
        self._linked.nodes.setdefault(claim.id, []).append(claimed)

    def _add_edge(self, link: Link, evidence: Evidence) -> None:
        evidence = replace(evidence, source=self._source, count=1)
        self._linked.edges.setdefault(link, []).append(evidence)

    def _report(self, finding: Finding) -> None:
        if self._unit.correction and finding.code in _OF_NO_NODE:
            return  # It is reported as orphaned.
        node = finding.node and self._true_ids.get(finding.node, finding.node)
        self._linked.findings.add(replace(finding, node=node, source=self._source))

    def _meaning(self, name: str) -> Meaning:
        self._linked.consulted.add(name)
        return self._look_up(name)

    def _providers(self, name: str) -> Collection[Provider]:
        return self._meaning(name).providers


def _drop_repeats(lists: Iterable[list[Any]]) -> None:
    for said in lists:
        if len(said) > 1:
            said[:] = {canonical(each): each for each in said}.values()
