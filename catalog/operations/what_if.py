"""What a proposed change would break."""

from typing import Annotated

from catalog.graph.refs import find
from catalog.graph.view import View
from catalog.model.errors import BadInput
from catalog.model.kinds import NodeKind
from catalog.operations.arguments import Ref
from catalog.operations.registry import question
from catalog.operations.shapes import Shape, as_json, fields, node, notification, shape
from catalog.review.diff.blast_radius import Affected, Assessed, DiffReport


@question(fails=DiffReport.fails)
def what_if(
    view: View,
    ref: Ref,
    *,
    sql: Annotated[str | None, "The table's new query; dbt's ref() and source() may stay."] = None,
    contract: Annotated[str | None, "Or its new contract, as YAML."] = None,
    was: Annotated[str | None, "Today's text. For SQL, by default the catalog's."] = None,
    dialect: Annotated[str | None, "The SQL's dialect, as sqlglot names it."] = None,
) -> DiffReport:
    """What a change to one table's SQL or contract would break, and whom to tell."""
    from catalog.review import proposals

    table = find(view, ref, kinds=[NodeKind.DATASET])
    if sql and not contract:
        return proposals.of_sql(view, table, was, sql, dialect)
    if contract and not sql:
        return proposals.of_contract(view, table, was, contract)
    raise BadInput("give the new `sql` or the new `contract`, and not both")


@shape(DiffReport)
def _report(it: DiffReport) -> Shape:
    return {"failed": it.fails()} | fields(it, "notify") | notification(it.notify)


@shape(Assessed)
def _assessed(it: Assessed) -> Shape:
    return fields(it.finding) | {"breaking": it.breaking, "affected": as_json(it.affected)}


@shape(Affected)
def _affected(it: Affected) -> Shape:
    table = it.node.props.get("dataset")
    return {
        **node(it.node),
        **({"dataset": table} if table else {}),
        "depth": it.depth,
        "certain": it.certain,
        **({"doubt": it.doubt} if it.doubt else {}),
        "owners": [owner.id for owner in it.owners],
    }
