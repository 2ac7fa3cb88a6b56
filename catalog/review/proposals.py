"""What a table's new SQL or contract would break, judged from its text alone.

Both versions are laid over the catalog as a scratch source and compared as `diff` compares them.
The changes are then followed downstream from the real table. No file is opened.
"""

from collections.abc import Iterable
from pathlib import Path

from msgspec.structs import replace
from sqlglot import exp

from catalog.graph.refs import by_id
from catalog.graph.view import View
from catalog.model import ids
from catalog.model.claims import Claims, ColumnRef, DeferredUnit, Ref, Unit
from catalog.model.errors import BadInput
from catalog.model.findings import Finding, reading_order
from catalog.model.graph import Node
from catalog.model.kinds import SourceKind
from catalog.olc.layout import Layout, is_odcs
from catalog.olc.loaded import ContractFile, Home
from catalog.olc.placeholders import Variables
from catalog.olc.registry import DEFAULT_ENVIRONMENT
from catalog.olc.yaml_file import TextFile
from catalog.review.checks.deprecated_inputs import new_readers
from catalog.review.checks.report import Coverage
from catalog.review.diff.blast_radius import BlastRadius, DiffReport
from catalog.review.diff.changes import Change
from catalog.review.diff.claims import claim_changes
from catalog.review.diff.drafts import Comparison, mesh_comparison
from catalog.review.preview import Draft
from catalog.sources.dbt.sql import without_jinja
from catalog.sources.mesh.reader import mesh_units
from catalog.sources.scripts.reader import script_units
from catalog.sql.parse import guarded, known_dialect, parse_one
from catalog.sql.relation import Untraceable
from catalog.sql.trace import query_of
from catalog.store.overlay import Overlay
from catalog.sync.plan import SyncRequest, plan_sync

_SOURCE = "(proposed)"
_ALONE = "The contract was read alone: what it inherits from its system and domain was not seen."


def of_sql(view: View, table: Node, old: str | None, new: str, dialect: str | None) -> DiffReport:
    if not (old := old or table.props.get("sql")):
        raise BadInput(f"the catalog has no SQL for {table.name}; give today's as `was`")
    drafts = [
        _sql_draft(view, text, label, table, known_dialect(dialect))
        for text, label in ((old, "today's SQL"), (new, "the new SQL"))
    ]
    notes = [] if dialect else ["It was read as plain SQL, for want of a dialect."]
    return _judged(view, table, drafts, claim_changes, notes)


def of_contract(view: View, table: Node, old: str | None, new: str) -> DiffReport:
    if not old:
        raise BadInput("the catalog keeps no contract's text; give today's as `was`")
    drafts = [_contract_draft(old, "was", table), _contract_draft(new, "contract", table)]
    return _judged(view, table, drafts, mesh_comparison(*drafts), [_ALONE])


def _sql_draft(view: View, text: str, label: str, table: Node, dialect: str | None) -> Draft:
    try:
        text = without_jinja(text)
    except Untraceable:
        raise BadInput(
            f"{label} has Jinja; give both `was` and `sql` as dbt compiles them"
        ) from None
    try:
        with guarded():
            query = query_of(parse_one(text, dialect))
    except Untraceable as reason:
        raise BadInput(f"{label} cannot be read: {reason}") from None
    if not isinstance(query, exp.Query):
        raise BadInput(f"{label} must be the one query that makes the table")
    name = exp.table_(table.name, _SOURCE, quoted=True).sql(dialect)
    script = f"CREATE VIEW {name} AS {query.sql(dialect)}"
    bare = {ids.fold(each.name) for each in query.find_all(exp.Table) if not each.db}
    scripts = script_units(_SOURCE, script, dialect)
    units = {key: _reading_by_name(view, each, bare) for key, each in scripts.items()}
    return Draft(Claims(SourceKind.SQL, units), {})


def _reading_by_name(view: View, unit: Unit | DeferredUnit, bare: set[str]) -> Unit:
    """A script refers to tables by their addresses, and a proposal, as `ref()` does, by name."""

    def named(table: str | Ref) -> str | Ref:
        if isinstance(table, Ref) and table.otherwise.addresses:
            at = table.otherwise.addresses[0]
            schema = None if ids.fold(at.table) in bare else at.schema or None
            if len(found := by_id(view, ids.dataset(schema, at.table))) == 1:
                return found[0]
        return table

    def start(end: str | Ref | ColumnRef) -> str | Ref | ColumnRef:
        return replace(end, table=named(end.table)) if isinstance(end, ColumnRef) else named(end)

    built = unit.build() if isinstance(unit, DeferredUnit) else unit
    return replace(built, edges=[replace(each, start=start(each.start)) for each in built.edges])


def _contract_draft(text: str, label: str, table: Node) -> Draft:
    file = TextFile(Path(_SOURCE), _SOURCE, label, text, on_disk=False)
    place = {"domain": table.props.get("domain"), "system": table.props.get("system")}
    variables = Variables({key: it for key, it in place.items() if it}, hide_secrets=True)
    contracts = [ContractFile(file, Home(None, None, variables, None))]
    if is_odcs(file):
        from catalog.olc.odcs.contracts import read_odcs

        contracts = list(read_odcs(contracts)[0])
    layout = Layout(file.path, file.path, DEFAULT_ENVIRONMENT, contracts=contracts)
    return Draft(Claims(SourceKind.MESH, mesh_units(layout)), {}, layout)


def _judged(
    view: View, table: Node, drafts: list[Draft], compare: Comparison, notes: list[str]
) -> DiffReport:
    views = [view]
    for draft in drafts:
        base = views[-1].reader
        write, report = plan_sync(base, SyncRequest(_SOURCE, draft.claims, draft.units, force=True))
        views.append(View(Overlay(base, write)))
    scratch = _the_one(drafts[0].tables(), table)

    def real(node_id: str) -> str:
        if ids.dataset_of(node_id) != scratch:
            return node_id
        return table.id if node_id == scratch else ids.column_at(table.id, ids.column_part(node_id))

    def placed(change: Change) -> Change:
        holder = change.table and real(change.table)
        return replace(change, node=real(change.node), table=holder, file=None, line=None)

    introduced = [*report.new_findings, *new_readers(views[1], views[2])]
    radius = BlastRadius(view, view)
    changes = [radius.assess(placed(each)) for each in compare(_SOURCE, views[1], views[2], write)]
    return DiffReport(
        sorted(changes, key=lambda each: reading_order(each.finding)),
        [_introduced(each, real(each.node or table.id), scratch, table.id) for each in introduced],
        {},
        radius.whom_to_notify(each for each in changes if each.breaking),
        radius.gaps(),
        Coverage(view.revision, [], notes),
    )


def _introduced(finding: Finding, node: str, scratch: str, table: str) -> Finding:
    message = finding.message.replace(scratch, table)
    return replace(finding, message=message, node=node, file=None, line=None, source=None)


def _the_one(declared: Iterable[str], table: Node) -> str:
    """Of the tables in a text, the one that stands for the catalog's."""
    tables = sorted(declared)
    named = [each for each in tables if each.endswith(ids.part(table.name))]
    if len(tables) != 1 and len(named) != 1:
        raise BadInput(f"today's text has {len(tables)} tables, and not one that is {table.name}")
    return (named or tables)[0]
