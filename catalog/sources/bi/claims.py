"""From models and reports to claims. Both are Consumers, and a field is a Column of its model."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache, partial
from typing import Any, cast

from msgspec.structs import replace

from catalog.model import ids, platforms
from catalog.model.address import Address
from catalog.model.claims import ColumnRef, DeferredUnit, EdgeClaim, Evidence, NodeClaim, Ref, Unit
from catalog.model.consumers import url_key
from catalog.model.coverage import AllColumns, ListedColumns, UnknownColumns
from catalog.model.findings import Finding, FindingCode, Severity
from catalog.model.kinds import EdgeKind
from catalog.model.props import Logic, Props
from catalog.model.secrets import redact
from catalog.sources.bi.joins import Joins
from catalog.sources.bi.model import (
    ANY,
    ROWS,
    Content,
    Field,
    File,
    Item,
    Link,
    Model,
    Report,
    Table,
    Use,
)
from catalog.sources.bi.scrub import scrub
from catalog.sources.principals import principal_claim
from catalog.sql.relation import Derivation, Reveals, digest

_Holder = Address | File | Link
_consumer_id = lru_cache(maxsize=1024)(ids.consumer)


def unit_of(platform: str, content: Content) -> Unit:
    """The claims of some models and reports. Every text in them is scrubbed."""
    return _Builder(platforms.canonical(platform), content).build()


def deferred(platform: str, fingerprint: str, parse: Callable[[], Content]) -> DeferredUnit:
    """As `unit_of`. `parse` is called only if the fingerprint is new, perhaps in a fork."""
    return DeferredUnit(fingerprint, partial(_parsed, platform, parse))


def _parsed(platform: str, parse: Callable[[], Content]) -> Unit:
    return unit_of(platform, parse())


class _Builder:
    def __init__(self, platform: str, content: Content) -> None:
        self._platform, self._content = platform, content
        self._unit = Unit(findings=[replace(e, message=scrub(e.message)) for e in content.findings])
        self._own = {self._id(each.link) for each in (*content.models, *content.reports)}
        self._models = {
            self._id(Link(model.type, key)): (model, joins)
            for model in (*content.context, *content.models)
            for joins in [Joins(model)]
            for key in (*model.other_keys, model.key)
        }
        self._ends: dict[_Holder, str | Ref] = {}
        self._read: dict[_Holder, None] = {}  # by the item in hand
        self._home: Link | None = None  # the model in hand

    def build(self) -> Unit:
        for model in self._content.models:
            self._add_model(model)
        for report in self._content.reports:
            self._add_report(report)
        return self._unit

    def _add_model(self, model: Model) -> None:
        node, at = self._id(model.link), _place(model)
        self._read, self._home = {}, model.link
        rows = list(self._resolved(model.uses, model.link))
        self._add_uses(map(_as_condition, rows), EdgeKind.DERIVES, node, at)
        self._add_uses(self._resolved(model.needs, model.link), EdgeKind.USED_BY, node, at)
        for join in model.joins:
            keys = self._resolved(map(partial(_as_join, join.doubt), join.uses), model.link)
            self._add_uses(keys, EdgeKind.USED_BY, node, at)
        for table in model.tables:
            self._read |= dict.fromkeys(each.of for each in table.uses if each.of)
        prints, formulas = {}, {}
        names = Counter(each.name or each.key for each in model.fields)
        for position, field in enumerate(model.fields):
            uses = self._add_field(model, field, position, names[field.name or field.key] == 1)
            prints[ids.part(field.key)] = _fingerprint(uses, field.logic, field.formula)
            if field.formula and not any(each.how.gives_value and each.name for each in uses):
                formulas[field.name or field.key] = scrub(field.formula)
        of_rows = _fingerprint(rows, model.logic)
        whole = digest(of_rows, *(name + each for name, each in sorted(prints.items())))
        logic = Logic(fingerprints={"whole": whole, "rows": of_rows, "columns": prints})
        if formulas:
            logic["formulas"] = formulas
        if not model.complete:
            logic["keeps_undeclared"] = True
        self._add_item(model, logic)

    def _add_field(self, model: Model, field: Field, position: int, unique: bool) -> list[Use]:
        holder, name = self._id(model.link), field.name or field.key
        node, formula = ids.column(holder, field.key), field.formula and scrub(field.formula)
        at = Evidence(f"the field '{name}'", field.file or model.file, field.line)
        props = _given(
            dataset=holder,
            position=position,
            type=field.type,
            formula=formula,
            description=field.description and redact(field.description),
            url=field.url and redact(field.url),
            file=at.file,
            line=at.line,
            details=_given(
                model=model.name or model.key,
                key=None if unique else field.key,
                role=field.role,
                table=field.table,
                hidden=field.hidden or None,
                opaque=field.opaque and scrub(field.opaque),
            ),
        )
        self._unit.nodes.append(NodeClaim(node, name, props))
        self._unit.edges.append(EdgeClaim(holder, EdgeKind.HAS_COLUMN, node, at))
        written = [*field.uses, *([Use(ROWS, table=field.table)] if field.table else ())]
        if field.opaque:
            written += (guesses := _guesses(model, field))
            if not guesses:
                self._report_unseen(model, field.opaque)
            if not field.table:
                written.append(Use(ANY, None, Derivation.COMPUTED, field.opaque))
        uses = list(self._resolved(written, model.link))
        uses += self._joined(field.uses, model.link, field.table)
        uses = [e for e in uses if e.of != model.link or ids.fold(e.name) != ids.fold(field.key)]
        self._add_uses(uses, EdgeKind.DERIVES, node, replace(at, expression=formula))
        return uses

    def _add_report(self, report: Report) -> None:
        node, at = self._id(report.link), _place(report)
        self._read = {}
        uses = list(self._resolved(report.uses, report.model))
        for model in dict.fromkeys(each.of or report.model for each in report.uses):
            if isinstance(model, Link):
                of_it = [each for each in report.uses if (each.of or report.model) == model]
                uses += self._joined(of_it, model)
        self._add_uses(uses, EdgeKind.USED_BY, node, at)
        if report.model and (report.opaque or not (self._read or report.shows)):
            self._read[report.model] = None
        for shown in dict.fromkeys(report.shows):
            evidence = replace(at, coverage=AllColumns())
            self._unit.edges.append(EdgeClaim(self._end(shown), EdgeKind.SERVES, node, evidence))
            self._unit.edges.append(EdgeClaim(self._end(shown), EdgeKind.PART_OF, node, at))
        self._add_item(report, Logic(fingerprints={"whole": _fingerprint(uses, report.logic)}))

    def _add_item(self, item: Item, logic: Logic) -> None:
        """With an edge from all that it was seen to read."""
        node, at, opaque = self._id(item.link), _place(item), item.opaque and scrub(item.opaque)
        if opaque:
            logic["opaque"] = opaque
            if isinstance(item, Model) or not self._read:
                self._report_unseen(item, opaque)
        props = _given(
            type=item.type,
            platform=self._platform,
            traced=True,
            description=item.description and redact(item.description),
            tags=sorted(set(item.tags)),
            url=item.url and redact(item.url),
            file=item.file,
            line=item.line,
            logic=logic,
        )
        aliases = sorted({self._id(Link(item.type, each)) for each in item.other_keys} - {node})
        urls = tuple(url_key(redact(each)) for each in item.other_urls)
        self._unit.nodes.append(NodeClaim(node, item.name or item.key, props, tuple(aliases), urls))
        for owner in filter(None, map(principal_claim, item.owners)):
            self._unit.nodes.append(owner)
            self._unit.edges.append(EdgeClaim(node, EdgeKind.OWNED_BY, owner.id, at))
        evidence = replace(at, coverage=UnknownColumns(opaque) if opaque else ListedColumns())
        for read in self._read:
            if (start := self._end(read)) != node:
                unseen = isinstance(read, Link) and self._id(read) not in self._models
                details = {"joins": "unknown"} if unseen else {}
                edge = EdgeClaim(start, EdgeKind.SERVES, node, replace(evidence, details=details))
                self._unit.edges.append(edge)

    def _report_unseen(self, item: Item, reason: str) -> None:
        """No edge can stand for what it may read, so this is a gap in every answer."""
        at, node = _place(item), self._id(item.link)
        message = f"{at.field} may read tables that are not known: {scrub(reason)}"
        code = FindingCode.UNDECLARED_READS
        self._unit.findings.append(Finding(code, Severity.INFO, message, node, at.file, at.line))

    def _resolved(self, uses: Iterable[Use], home: Link | None) -> Iterator[Use]:
        """Each with its `of`, and what a table of a model stands for in its place."""
        pending = [each if each.of or not home else replace(each, of=home) for each in uses]
        seen = set(pending)
        for use in pending:
            if not isinstance(use.of, Link) or (
                use.name != ROWS and not (use.name == ANY and use.table)
            ):
                yield use
                continue
            yield Use(ROWS, use.of, logic=use.logic)
            if (known := self._models.get(self._id(use.of))) is None:
                how = use.how if use.name == ANY else Derivation.FILTERS
                doubt = f"what its table '{use.table}' reads is told only in another source"
                yield from [Use(ANY, use.of, how, doubt)] if use.table else ()
                continue
            model = known[0]
            key = ids.fold(use.table or model.base or "")
            found = [
                replace(_as_condition(each), of=each.of or use.of, doubt=use.doubt or each.doubt)
                for table in model.tables
                for each in (table.uses if key in ("", ids.fold(table.key)) else ())
            ]
            if use.name == ANY:
                fields = (each for each in model.fields if ids.fold(each.table or "") == key)
                found += [replace(use, name=each.key, table=None) for each in fields]
            pending += [each for each in found if each not in seen]
            seen.update(found)

    def _joined(self, uses: list[Use], model: Link, table: str | None = None) -> Iterator[Use]:
        if known := self._models.get(self._id(model)):
            own = [each for each in uses if each.of in (None, model)]
            certain = known[1].needed_by([each for each in own if not each.doubt], table)
            for join in known[1].needed_by(own, table):
                doubt = None if join in certain else next(e.doubt for e in own if e.doubt)
                keys = map(partial(_as_join, doubt or join.doubt), join.uses)
                yield from self._resolved(keys, model)

    def _add_uses(self, uses: Iterable[Use], kind: EdgeKind, end: str, at: Evidence) -> None:
        uses = dict.fromkeys(replace(each, logic="") if each.logic else each for each in uses)
        by_column = {each.of for each in uses if each.name and not (each.doubt or each.optional)}
        for use in uses:
            if use.of is None:
                continue
            self._read[use.of] = None
            holder = self._end(use.of)
            if use.name == ROWS:
                # A column's edge implies it, and so does the edge from what a report reads.
                if kind is EdgeKind.DERIVES and use.of not in by_column and use.of != self._home:
                    rows = {"rows": True} | ({"doubt": scrub(use.doubt)} if use.doubt else {})
                    counted = replace(at, derivation="filters", expression="its rows", details=rows)
                    self._unit.edges.append(EdgeClaim(holder, kind, end, counted))
                continue
            start = holder if use.name == ANY else ColumnRef(holder, use.name, use.optional)
            details = {"doubt": scrub(use.doubt)} if use.doubt else {}
            if use.how.gives_value and use.reveals is not Reveals.VALUE:
                details["reveals"] = use.reveals.value
            own = at.expression if use.how.gives_value else None
            expression = own or (scrub(use.expression) if use.expression else use.name)
            evidence = replace(at, derivation=use.how.value, expression=expression, details=details)
            evidence = replace(evidence, inferred=True) if use.inferred else evidence
            self._unit.edges.append(EdgeClaim(start, kind, end, evidence))

    def _end(self, holder: _Holder) -> str | Ref:
        if holder not in self._ends:
            self._ends[holder] = self._reference(holder)
        return self._ends[holder]

    def _reference(self, holder: _Holder) -> str | Ref:
        if isinstance(holder, Address):
            return Ref.to(holder)
        if isinstance(holder, File):
            return _file(holder)
        if (node := self._id(holder)) in self._own:
            return node
        props = Props(type=holder.type, platform=self._platform)
        return Ref(holder.key, (node,), NodeClaim(node, holder.key, props, placeholder=True))

    def _id(self, link: Link) -> str:
        return _consumer_id(self._platform, link.type, link.key)


def _file(file: File) -> Ref:
    """A Source, unless some job is known to write a table there."""
    path = scrub(file.path).replace("\\", "/")
    part = f"!{file.part}" if file.part else ""
    name = (path.partition("?")[0].rstrip("/").rpartition("/")[2] or path) + part
    node = ids.source(file.type, None, None, path + part)
    claim = NodeClaim(node, name, {"type": file.type, "path": path})
    addresses = () if part else (Address.from_path(path),)
    return Ref(path, (), claim, addresses=addresses)


def _guesses(model: Model, field: Field) -> list[Use]:
    """What a field that cannot be traced may read."""
    key = ids.fold(field.table or "")
    tables = [each for each in model.tables if ids.fold(each.key) == key]
    readers: list[Model | Table | Field] = [*tables] or [model, *model.tables, *model.fields]
    read = dict.fromkeys(use.of for each in readers for use in each.uses if use.of)
    return [Use(ANY, each, Derivation.COMPUTED, field.opaque) for each in read]


def _as_condition(use: Use) -> Use:
    return replace(use, how=Derivation.FILTERS) if use.how.gives_value and use.name else use


def _as_join(doubt: str | None, use: Use) -> Use:
    return replace(use, how=Derivation.JOINS, doubt=use.doubt or doubt)


def _fingerprint(uses: Iterable[Use], logic: str, formula: str | None = None) -> str:
    read = sorted(
        {f"{it.of} {ids.fold(it.name)} {it.how} {it.expression}{it.logic}" for it in uses}
    )
    return digest(" ".join(redact(formula or "").split()), logic, *read)


def _place(item: Item) -> Evidence:
    kind = item.type.replace("_", " ")
    return Evidence(f"the {kind} '{item.name or item.key}'", item.file, item.line)


def _given(**values: Any) -> Props:
    return cast(Props, {key: each for key, each in values.items() if each or each == 0})
