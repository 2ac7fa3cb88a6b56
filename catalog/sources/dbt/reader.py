"""Makes one unit of each table and of each reader in a manifest."""

from collections import Counter
from collections.abc import Iterator
from functools import partial
from typing import Any, cast

from msgspec.structs import replace

from catalog.model import ids
from catalog.model.claims import Claims, DeferredUnit, EdgeClaim, Evidence, NodeClaim, Rename, Unit
from catalog.model.findings import Finding, FindingCode, Severity
from catalog.model.kinds import EdgeKind, SourceKind
from catalog.model.props import Props
from catalog.model.secrets import redact
from catalog.sources.dbt.cache import Cache, hashed
from catalog.sources.dbt.columns import Columns, Traced
from catalog.sources.dbt.manifest import Column, Documented, Manifest, Resource
from catalog.sources.dbt.project import BUILT, Project
from catalog.sources.dbt.renames import find_renames
from catalog.sources.dbt.results import TESTS, Observed
from catalog.sources.dbt.sql import shown_code
from catalog.sources.dbt.target import StoredColumn, Target
from catalog.sources.interface import Context
from catalog.sources.principals import principal_claim


def read_target(target: Target, context: Context) -> Claims:
    project = Project(target.manifest, context.namespaces, context.host)
    state = context.state or {}
    cache = Cache(context.version, state.get("cache", {}))
    columns, observed = Columns(project, target, cache), Observed(target, project, state)
    renames, tables = find_renames(project, state)
    units: dict[str, Unit | DeferredUnit] = {}
    for key, table in project.tables.items():
        said = observed.props(table), renames.get(key, [])
        behind = [_tables_behind(each, project) for each in project.parents(table)]
        ends = [[project.end(each) for each in parents] for parents in behind]
        units[key] = DeferredUnit(
            hashed(columns.fingerprint(table), project.claims[key], ends, said),
            partial(_table_unit, table, project, columns, target, *said),
        )
    units |= {key: _reader_unit(each, project) for key, each in project.readers.items()}
    units |= {each.unique_id: _group_unit(each) for each in project.groups.values()}
    units["manifest"] = Unit(findings=list(_left_out(target.manifest, project)))
    state = observed.state | tables | {"cache": cache.used}
    return Claims(SourceKind.DBT, units, runs=list(observed.runs()), state=state)


def _table_unit(
    table: Resource,
    project: Project,
    columns: Columns,
    target: Target,
    observed: Props,
    renames: list[Rename],
) -> Unit:
    claim, unit = project.claims[table.unique_id], Unit(renames=renames)
    props = _described(table) | _given(
        type=table.kind,
        file=table.original_file_path,
        addresses=[] if table.ephemeral else [redact(".".join(table.relation))],
        details=_given(dbt_id=table.unique_id, materialized=_materialized(table)),
        deprecation_date=table.deprecation_date and table.deprecation_date[:10],
        logic=columns.logic(table),
    )
    if table.kind in BUILT:
        props |= _given(sql=shown_code(table))
        _add_inputs(unit, table, project, columns)
        compiled = table.compiled_code or table.compiled_sql
        unit.edges += columns.edges(table, _at(table, "compiled_code" if compiled else "raw_code"))
        unit.findings += _doubts(table, claim.id, columns)
    _add_node(unit, table, claim, props | observed)
    _add_columns(unit, table, columns.traced[table.unique_id], target)
    _add_owners(unit, claim.id, table)
    return unit


def _add_columns(unit: Unit, table: Resource, traced: Traced, target: Target) -> None:
    node, stored = unit.nodes[0].id, target.stored_columns(table)
    documented = {ids.part(each.name): each for each in (table.columns or {}).values()}
    for position, (key, name) in enumerate((traced.names | traced.leftovers).items()):
        column = NodeClaim(ids.column(node, name), name, {"dataset": node})
        props = _column_props(documented.get(key), stored.get(key), target.catalog_is_current)
        if key in traced.leftovers:
            props["details"] = props.get("details", {}) | {"selected": False}
        _add_node(unit, table, column, props | {"position": position})
        evidence = _at(table, "columns", inferred=key not in documented and key not in stored)
        unit.edges.append(EdgeClaim(node, EdgeKind.HAS_COLUMN, column.id, evidence))
        if key in traced.leftovers and ids.part(struct := name.partition(".")[0]) in traced.names:
            evidence = _at(table, "columns", derivation="computed", expression=name)
            unit.edges.append(
                EdgeClaim(ids.column(node, struct), EdgeKind.DERIVES, column.id, evidence)
            )


def _add_node(unit: Unit, table: Resource, claim: NodeClaim, props: Props) -> None:
    """What is said of a table that is built elsewhere ranks last, and so yields to its builder."""
    described = replace(claim, props=claim.props | props)
    if table.kind == "source" or not table.original_file_path:
        unit.nodes += [replace(claim, name=None), replace(described, placeholder=True)]
    else:
        unit.nodes.append(described)


def _add_inputs(unit: Unit, table: Resource, project: Project, columns: Columns) -> None:
    node = project.claims[table.unique_id].id
    for number, parent in enumerate(project.parents(table)):
        coverage = columns.coverage(table, parent)
        evidence = _at(table, f"depends_on.nodes[{number}]", coverage=coverage)
        # A model can read a metric, and then reads what the metric does.
        for start in _tables_behind(parent, project):
            if start not in project.claims or project.claims[start].id != node:
                unit.edges.append(EdgeClaim(project.end(start), EdgeKind.FEEDS, node, evidence))
    for number, name in enumerate(columns.read_by_name(table)):
        note, coverage = "named with no ref() or source()", columns.coverage(table, name)
        evidence = _at(table, f"sql.tables[{number}]", inferred=True, note=note, coverage=coverage)
        unit.edges.append(EdgeClaim(columns.end(table, name), EdgeKind.FEEDS, node, evidence))


def _tables_behind(unique_id: str, project: Project) -> list[str]:
    found = [unique_id]
    for each in found:
        if each in project.readers:
            found += [more for more in project.parents(project.readers[each]) if more not in found]
    return [each for each in found if each not in project.readers]


def _doubts(table: Resource, node: str, columns: Columns) -> Iterator[Finding]:
    traced, file = columns.traced[table.unique_id], table.original_file_path
    if traced.query.opaque and file:
        message = f"the column lineage of {table.name} is opaque: {redact(traced.query.opaque)}"
        yield Finding(FindingCode.DBT_OPAQUE_MODEL, Severity.INFO, message, node, file)
    if traced.query.opaque and file and not traced.query.tables:
        message = f"the code of {table.name} was not read, and may name tables with no ref()"
        yield Finding(FindingCode.UNDECLARED_READS, Severity.INFO, message, node, file)
    for name in traced.query.missing:
        message = f"{table.name} reads the column '{redact(name)}', which none of its inputs has"
        yield Finding(FindingCode.UNKNOWN_COLUMN, Severity.ERROR, message, node, file)
    for name in traced.leftovers.values():
        if ids.part(name.partition(".")[0]) not in traced.names:
            message = f"the table {table.name} has the column '{name}', which its SQL does not make"
            yield Finding(FindingCode.DBT_COLUMN_NOT_SELECTED, Severity.INFO, message, node, file)
    for column in (table.columns or {}).values():
        # `address.city` documents a field of a struct.
        spellings = (column.name, column.name.partition(".")[0])
        if not any(ids.part(each) in traced.names for each in spellings):
            message = f"{table.name} documents the column '{column.name}', and does not select it"
            yield Finding(
                FindingCode.DBT_COLUMN_NOT_SELECTED, Severity.WARNING, message, node, file
            )


def _reader_unit(reader: Resource, project: Project) -> Unit:
    claim = project.claims[reader.unique_id]
    props = _described(reader) | _given(
        title=reader.label,
        url=reader.url and redact(reader.url),
        file=reader.original_file_path,
        details={"dbt_id": reader.unique_id},
    )
    unit = Unit([replace(claim, props=claim.props | props)])
    for number, parent in enumerate(project.parents(reader)):
        evidence = _at(reader, f"depends_on.nodes[{number}]")
        unit.edges.append(EdgeClaim(project.end(parent), EdgeKind.SERVES, claim.id, evidence))
    _add_owners(unit, claim.id, reader)
    return unit


def _group_unit(group: Resource) -> Unit:
    slack = (group.owner and group.owner.slack) or group.settings.get("slack")
    props = _given(channels=sorted(filter(None, map(str.strip, _names(slack)))))
    unit = Unit([NodeClaim(ids.group(group.name), group.name, props)])
    _add_owners(unit, ids.group(group.name), group)
    return unit


def _add_owners(unit: Unit, node: str, resource: Resource) -> None:
    owner, settings = resource.owner, (resource.source_meta or {}) | resource.settings
    declared = {
        "owner": owner and (owner.email or owner.name),
        "group": resource.group or (resource.config and resource.config.group),
        "meta.owner": settings.get("owner") or settings.get("owners"),
    }
    for field, written in declared.items():
        for principal in filter(None, map(principal_claim, _names(written))):
            if principal.id != node:
                role = "team" if field == "group" else "owner"
                # A slot of its own, so that it hides no owner that a contract inherits.
                evidence = _at(resource, field, role=role, slot="dbt")
                unit.nodes.append(principal)
                unit.edges.append(EdgeClaim(node, EdgeKind.OWNED_BY, principal.id, evidence))


def _names(written: object) -> list[str]:
    """`meta` is free-form: an owner may be text, a mapping, or a list of either."""
    if isinstance(written, list):
        return [name for each in written for name in _names(each)]
    if isinstance(written, dict):
        return _names(written.get("email") or written.get("name"))
    return [redact(written)] if isinstance(written, str) else []


def _left_out(manifest: Manifest, project: Project) -> Iterator[Finding]:
    others = (each for key, each in project.resources.items() if key not in project.claims)
    kinds = Counter(each.kind for each in others if not _tests_a_table(each, project))
    if kinds:
        listed = ", ".join(f"{kind} ({count})" for kind, count in sorted(kinds.items()))
        message = f"these kinds of dbt node hold no data, and are not in the graph: {listed}"
        yield Finding(FindingCode.DBT_LEFT_OUT, Severity.INFO, message)
    for each in manifest.switched_off():
        if each.kind != "test" and each.unique_id not in project.resources:
            message = f"{each.unique_id} is disabled, and is not in the graph"
            yield Finding(
                FindingCode.DBT_DISABLED, Severity.INFO, message, file=each.original_file_path
            )


def _tests_a_table(resource: Resource, project: Project) -> bool:
    tested = [resource.attached_node] if resource.attached_node else resource.parents
    return resource.kind in TESTS and any(each in project.tables for each in tested)


def _column_props(column: Column | None, stored: StoredColumn | None, current: bool) -> Props:
    """The database's type counts, unless the manifest is newer and declares one."""
    props = (
        _given(description=redact(stored.comment or ""), type=stored.type) if stored else Props()
    )
    if column is None:
        return props
    if column.data_type and current and "type" in props:
        return props | _described(column) | {"details": {"declared_type": column.data_type}}
    return props | _described(column) | _given(type=column.data_type)


def _described(thing: Documented) -> Props:
    settings, tags = thing.settings, thing.all_tags
    flagged = settings.get("pii") is True or settings.get("contains_pii") is True
    return _given(
        description=redact(thing.description or ""),
        tags=tags,
        pii=flagged or "pii" in map(ids.fold, tags),
    )


def _materialized(table: Resource) -> str | None:
    return table.config.materialized if table.config else None


def _at(resource: Resource, field: str, **more: Any) -> Evidence:
    return Evidence(field, resource.original_file_path, **more)


def _given(**values: Any) -> Props:
    return cast(Props, {key: value for key, value in values.items() if value})
