"""What one contract says."""

from collections.abc import Mapping
from typing import cast

from catalog.model import ids
from catalog.model.claims import NodeClaim, Unit
from catalog.model.coverage import ColumnCoverage
from catalog.model.kinds import EdgeKind
from catalog.model.props import Logic, Props
from catalog.model.secrets import redact
from catalog.olc import neighbours
from catalog.olc.columns.claims import ColumnClaims, column_claims
from catalog.olc.contract import FieldDefinition
from catalog.olc.loaded import LoadedContract
from catalog.olc.neighbours import folded, given
from catalog.olc.yaml_file import FieldPath, field_name
from catalog.sources.mesh.draft import Draft, storable
from catalog.sources.mesh.registries import domain_claim, system_claim


def contract_unit(loaded: LoadedContract) -> Unit:
    draft = Draft(loaded.document, loaded.findings)
    columns = _column_claims(loaded)
    _add_table(draft, loaded, columns.logic)
    _add_columns(draft, loaded)
    parent = _add_place(draft, loaded)
    _add_owners(draft, loaded)
    _add_upstream(draft, loaded, parent, columns.coverage)
    _add_downstream(draft, loaded)
    unit = draft.unit()
    return Unit(
        unit.nodes + columns.nodes, unit.edges + columns.edges, unit.findings + columns.findings
    )


def _column_claims(loaded: LoadedContract) -> ColumnClaims:
    if loaded.format is None:
        return column_claims(loaded)
    from catalog.olc.odcs import contracts, lineage

    assert isinstance(loaded, contracts.OdcsContract)
    return lineage.column_claims(loaded)


def _add_table(draft: Draft, loaded: LoadedContract, logic: Logic) -> None:
    contract, info = loaded.contract, loaded.contract.info
    shared = given(
        title=info.title,
        domain=folded(loaded.domain),
        system=folded(loaded.system),
        layer=loaded.layer,
        entity=loaded.entity,
        status=info.status,
        enabled=loaded.enabled,
        registered=loaded.registered,
        slo=storable(loaded.slo),
        **draft.place(("info",)),
    )
    details = given(
        **loaded.details,
        tier=contract.tier,
        schedule=contract.schedule,
        grain=contract.model.grain,
        strategy=None if loaded.format else contract.materialization.strategy,
        **(contract.ownership.accounting if contract.ownership else {}),
    )
    table = shared | given(
        description=info.description,
        classification=info.classification,
        tags=sorted(set(map(redact, (*contract.tags, *info.tags)))),
        addresses=sorted(map(redact, loaded.addresses)),
        compliance=storable(loaded.compliance),
        retention=storable(loaded.retention),
        logic=logic,
        details=details,
    )
    version = info.version if "version" in info.model_fields_set else contract.version
    terms = shared | given(contract_version=version, format=loaded.format)
    draft.edge(
        NodeClaim(ids.contract(loaded.dataset_id), loaded.table, terms),
        EdgeKind.GOVERNS,
        NodeClaim(
            loaded.dataset_id,
            loaded.table,
            table,
            loaded.aliases,
            addresses=loaded.physical_addresses,
        ),
        ("info",),
    )


def _add_columns(draft: Draft, loaded: LoadedContract) -> None:
    table, key = loaded.dataset_id, set(map(ids.fold, loaded.contract.primary_key))
    for position, column in enumerate(loaded.contract.model.fields):
        field = ("model", "fields", position)
        props: Props = {"dataset": table, "position": position}
        props |= _column_props(column, ids.fold(column.name) in key)
        props |= {"file": loaded.file, "line": loaded.line_of(field)}
        claim = NodeClaim(ids.column(table, column.name), column.name, props)
        draft.edge(table, EdgeKind.HAS_COLUMN, claim, field)


def _column_props(column: FieldDefinition, in_key: bool) -> Props:
    """A flag that is false is left out."""
    parent = column.foreign_key
    details = {
        "type_is_physical": (column.model_extra or {}).get("type_is_physical"),
        "phi": column.phi,
        "sensitive": column.sensitive,
        "foreign_key": parent and f"{parent.contract}.{parent.column}",
        "security_groups": list(column.security_groups),
    }
    props = {
        "type": column.type,
        "description": column.description and redact(column.description),
        "required": column.required,
        "primary_key": in_key,
        "pii": column.is_pii,
        "classification": column.classification,
        "masking": column.mask and column.mask.value,
        "tags": sorted(set(map(redact, column.tags))),
        "details": {key: value for key, value in details.items() if value},
    }
    return cast(Props, {key: value for key, value in props.items() if value})


def _add_place(draft: Draft, loaded: LoadedContract) -> str | None:
    """Put the table in its system, or else in its domain, and return that node's id."""
    home, table = loaded.home, loaded.dataset_id
    domain = domain_claim(loaded.domain) if loaded.domain else None
    if home.system:
        draft.edge(table, EdgeKind.PART_OF, home.system.id, ("info", "system"))
        if domain and home.scope.domain is None:
            draft.edge(table, EdgeKind.PART_OF, domain, ("info", "domain"))
        return home.system.id
    system = system_claim(loaded.domain, loaded.system) if loaded.system else None
    if system:
        draft.edge(table, EdgeKind.PART_OF, system, ("info", "system"))
    if domain:
        draft.edge(system or table, EdgeKind.PART_OF, domain, ("info", "domain"))
    parent = system or domain
    return parent.id if parent else None


def _add_owners(draft: Draft, loaded: LoadedContract) -> None:
    table, info = loaded.dataset_id, loaded.contract.info
    draft.owners(table, info.owner, ("info", "owner"))
    draft.owners(table, info.contact, ("info", "contact"), "contacts")
    draft.ownership(table, loaded.contract.ownership)


def _add_upstream(
    draft: Draft, loaded: LoadedContract, parent: str | None, coverage: Mapping[str, ColumnCoverage]
) -> None:
    def covered(field: FieldPath) -> ColumnCoverage | None:
        return coverage.get(field_name(field).partition(".")[0])

    table = loaded.dataset_id
    for each in neighbours.inputs(loaded):
        if each.is_query:  # its tables come with the column lineage
            continue
        draft.edge(each.node, EdgeKind.FEEDS, table, each.field, coverage=covered(each.field))
        if parent and each.is_in(loaded.scope):
            draft.describe(each.node, EdgeKind.PART_OF, parent, each.field)
    for upstream in neighbours.upstream_tables(loaded):
        field = upstream.field
        draft.edge(upstream.node, EdgeKind.FEEDS, table, field, coverage=covered(field))
    for origin in neighbours.origins(loaded):
        node, declared, field = origin.node, origin.declared, origin.field
        used = given(columns_used=list(declared.columns_used))
        note = declared.note and redact(declared.note)
        known = covered(field) if origin.feeds == table else None
        draft.edge(
            node, EdgeKind.FEEDS, origin.feeds, field, note=note, details=used, coverage=known
        )
        draft.owners(node, declared.owner, (*field, "owner"))
        if parent and origin.is_in(loaded.scope):
            draft.describe(node, EdgeKind.PART_OF, parent, field)


def _add_downstream(draft: Draft, loaded: LoadedContract) -> None:
    for reader in neighbours.readers(loaded):
        used = given(columns_used=list(reader.declared.columns_used))
        draft.edge(reader.reads, EdgeKind.SERVES, reader.node, reader.field, details=used)
        draft.owners(reader.node, reader.declared.owner, (*reader.field, "owner"))
