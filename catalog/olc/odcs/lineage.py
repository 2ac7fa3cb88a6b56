"""Table and column lineage from `transformSourceObjects` and `transformLogic`."""

from collections.abc import Iterator
from contextlib import suppress

from msgspec.structs import replace
from open_data_contract_standard import model as odcs
from sqlglot import exp

from catalog.model import ids
from catalog.model.address import Address
from catalog.model.claims import EdgeClaim, Evidence, Ref
from catalog.model.coverage import ListedColumns
from catalog.model.errors import BadInput
from catalog.model.kinds import EdgeKind
from catalog.model.secrets import redact
from catalog.olc.columns.claims import ColumnClaims
from catalog.olc.odcs.contracts import OdcsContract
from catalog.olc.odcs.translation import column_of, is_named, physical_name
from catalog.olc.yaml_file import FieldPath, field_name
from catalog.sql.claims import derives
from catalog.sql.parse import known_dialect, parse_one
from catalog.sql.relation import EVERY_COLUMN, Derivation, Input, Untraceable
from catalog.sql.trace import trace_query

_TABLE_ONLY = "the contract names the table that it comes from, and not the column"


def column_claims(loaded: OdcsContract) -> ColumnClaims:
    table, edges = loaded.dataset_id, []
    columns = (loaded.standard.schema_ or [])[loaded.index].properties or []
    feeding: dict[str, Evidence] = {}
    traced = []
    for position, column in enumerate(columns):
        key = "transformSourceObjects" if column.transformSourceObjects else "transformLogic"
        evidence = _evidence(loaded, ("schema", loaded.index, "properties", position, key))
        for used in dict.fromkeys(_inputs(loaded, column)):
            start, end = _ref(loaded, used.table), ids.column(table, physical_name(column))
            edges.append(derives(_as_stored(used, loaded), start, end, evidence))
            feeding.setdefault(ids.fold(used.table), evidence)
            traced.append(physical_name(column))
    # Where some columns name no source, the table's own definition knows better, if there is one.
    is_whole = len(set(traced)) == len(columns)
    known = ListedColumns() if is_whole else ListedColumns(tuple(sorted({*traced})), observed=True)
    for name, evidence in feeding.items():
        covered = replace(evidence, coverage=known)
        edges.append(EdgeClaim(_ref(loaded, name), EdgeKind.FEEDS, table, covered))
    return ColumnClaims([], edges, {}, {}, [])


def _inputs(loaded: OdcsContract, column: odcs.SchemaProperty) -> Iterator[Input]:
    """What the logic reads, if it is SQL, and then each source object that it does not mention."""
    logic = column.transformLogic
    written = [
        parts for each in column.transformSourceObjects or () if (parts := ids.split_name(each))
    ]
    sources = [
        (".".join(parts[:-1]), parts[-1])
        if _ends_in_a_column(parts, written, column, loaded)
        else (".".join(parts), None)
        for parts in written
    ]
    tables = list(dict.fromkeys(table for table, _ in sources))
    read = _read_by(logic, physical_name(column), tables, loaded) if logic else []
    named = {(ids.fold(table), ids.fold(name)) for table, name in sources if name}
    for used in read:
        if (ids.fold(used.table), ids.fold(used.column)) in named:
            yield used._replace(candidate=False, doubt=None)
        elif not (used.candidate and any(name == ids.fold(used.column) for _, name in named)):
            yield used
    found = {(ids.fold(each.table), ids.fold(each.column)) for each in read}
    how = Derivation.COMPUTED if logic else Derivation.COPIED
    for table, name in sources:
        if name and (ids.fold(table), ids.fold(name)) not in found:
            yield Input(table, name, how, logic)
        elif not name and not any(each == ids.fold(table) for each, _ in found | named):
            role, doubt = (Derivation.JOINS, None) if read else (Derivation.COMPUTED, _TABLE_ONLY)
            yield Input(table, EVERY_COLUMN, role, logic, doubt=doubt)


def _as_stored(used: Input, loaded: OdcsContract) -> Input:
    """A column of this same contract may be given by its logical name."""
    tables = (each for each in loaded.standard.schema_ or () if is_named(each, used.table))
    names = (column_of(each, used.column) for each in tables)
    return used._replace(column=next(names, None) or used.column)


def _ends_in_a_column(
    parts: list[str], written: list[list[str]], column: odcs.SchemaProperty, loaded: OdcsContract
) -> bool:
    """The standard means tables, but people also write `table.column`."""
    if len(parts) < 2:
        return False
    holder, last = map(ids.fold, parts[-2:])
    objects = loaded.standard.schema_ or []
    tables = {ids.fold(name or "") for each in objects for name in (each.name, each.physicalName)}
    tree = _parsed(column.transformLogic or "", loaded)
    mentioned = [each.name for each in tree.find_all(exp.Column)] if tree else []
    names = {ids.fold(each or "") for each in (column.name, column.physicalName, *mentioned)}
    is_listed = parts[:-1] in written or (holder in tables and last not in tables)
    return len(parts) > 3 or last in names or is_listed


def _read_by(logic: str, name: str, tables: list[str], loaded: OdcsContract) -> list[Input]:
    """The logic is a query, an expression over the source objects, or else prose."""
    tree, dialect = _parsed(logic, loaded), _dialect(loaded)
    if tree is None or (isinstance(tree, exp.Alias) and ids.fold(tree.alias) != ids.fold(name)):
        return []
    if isinstance(tree, exp.Query) and not tree.find(exp.From):
        tree = tree.selects[0] if tree.selects else exp.null()
    if not isinstance(tree, exp.Query):
        if not tables:
            return []
        quoted = (".".join(exp.to_identifier(p).sql(dialect) for p in t.split(".")) for t in tables)
        logic = f"SELECT {tree.sql(dialect)} FROM {', '.join(quoted)}"
    traced = trace_query(logic, dialect)
    relation = traced.relation
    output = relation.columns[0] if len(relation.columns) == 1 else relation.find(name)
    if output is None or traced.opaque:
        return []
    by_last_part = {ids.fold(each.rpartition(".")[2]): each for each in tables}
    return [
        used._replace(table=by_last_part.get(ids.fold(used.table), used.table))
        for used in (*output.inputs, *relation.conditions)
    ]


def _parsed(logic: str, loaded: OdcsContract) -> exp.Expr | None:
    with suppress(Untraceable):
        tree = parse_one(logic, _dialect(loaded))
        return tree if isinstance(tree, exp.Query | exp.Condition | exp.Alias) else None
    return None


def _dialect(loaded: OdcsContract) -> str | None:
    for address in loaded.stored_at:
        with suppress(BadInput):
            return known_dialect(address.platform)
    return None


def _ref(loaded: OdcsContract, name: str) -> Ref:
    """A contract's table of that name, or else the table that SQL on this server would find."""
    by_name = loaded.ref(name)
    here = next((each for each in loaded.stored_at if each.table), None)
    *qualifiers, table = ids.split_name(redact(name))
    if here is None:
        return replace(by_name, addresses=by_name.addresses or (Address(table=table),))
    database, schema = [here.database, *([] if qualifiers else [here.schema]), *qualifiers][-2:]
    there = Ref.to(Address.of(here.platform, here.host, database, schema, table, exact=False))
    return replace(
        there, text=by_name.text, tries=there.tries + by_name.tries, guesses=by_name.guesses
    )


def _evidence(loaded: OdcsContract, field: FieldPath) -> Evidence:
    return Evidence(field_name(field), loaded.file, loaded.original.line_of(field))
