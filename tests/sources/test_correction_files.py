"""Corrections in YAML: exported, synced, and matched by pattern."""

import pytest

from catalog import Catalog
from catalog.model.errors import BadInput, Refused
from catalog.model.kinds import BY_HAND
from catalog.sync.rebuild import differences
from tests.graphs import depths, tables
from tests.olc.columns.meshes import contract, reached, write_mesh

WHY = {"by": "ana", "reason": "checked"}


@pytest.fixture
def sync(tmp_path):
    def sync(catalog, *entries):
        lines = (f"  - {{{each}, by: ana, reason: checked}}\n" for each in entries)
        (tmp_path / "fixes.yaml").write_text("corrections:\n" + ("".join(lines) or "  []"))
        return catalog.sync(corrections=tmp_path / "fixes.yaml")[0]

    return sync


def tagged(catalog, kind):
    return [each.id for each in catalog.nodes(kind) if each.props.get("tags")]


def test_an_export_makes_the_same_catalog(sqlite_catalog, cli, tmp_path):
    folder = write_mesh(tmp_path / "mesh", a=contract("id x"), b=contract("id x", "a"))
    sqlite_catalog.sync(folder)
    for text in ("first", "no: 1e3\n# «two» lines"):
        sqlite_catalog.edit("a", description=text, owners=["Ops"], tags=["007", "1e3"], **WHY)
    sqlite_catalog.link("a.id", "b.x", **WHY)
    sqlite_catalog.unlink("a.id", "b.id", **WHY)
    (tmp_path / "fixes.yaml").write_text(exported := cli("corrections", "--yaml").out)

    assert cli("init").code == 0
    assert "corrections: fixes.yaml" in (tmp_path / "lineage.yaml").read_text()
    with Catalog(tmp_path / "other") as other:
        other.sync()
        assert reached(other.impact("a.id")) == {"b.x"}
        assert other.node("a").props == sqlite_catalog.node("a").props
        assert other.export_corrections() == exported
        with pytest.raises(Refused, match=r"fixes\.yaml:2 "):
            other.undo(other.corrections()[-1].id)

    assert cli("sync").code == 0
    assert sqlite_catalog.export_corrections() == exported
    sqlite_catalog.forget(BY_HAND)
    assert reached(sqlite_catalog.impact("a.id")) == {"b.x"}


def test_a_pattern_matches_what_arrives_later(catalog, sync, tmp_path):
    rules = ("match: '*#*MAIL', pii: yes, tags: gdpr", "match: d.b*, owners: Ops")
    report = sync(catalog, *rules)
    assert [(f.code, f.line) for f in report.new_findings] == [
        ("unmatched-correction", 2),
        ("unmatched-correction", 3),
    ]
    folder = write_mesh(tmp_path / "mesh", a=contract("id email"), b=contract("mail mailed"))
    catalog.sync(folder)
    assert tagged(catalog, "Column") == ["column:d.a#email", "column:d.b#mail"]
    assert [tie.node for tie in catalog.responsibilities("Ops")] == ["dataset:d.b"]
    assert catalog.findings(codes=["unmatched-correction"]) == []
    assert [each.line for each in catalog.show("a").corrections] == [2]

    sync(catalog, "edit: b#mail, pii: false", *rules)
    assert [each.field.id for each in catalog.pii().report.sightings] == ["column:d.a#email"]

    sync(catalog, *rules)
    (folder / "b.yaml").unlink()
    catalog.sync(folder)
    assert [each.id for each in catalog.nodes("Dataset")] == ["dataset:d.a"]
    assert [each.line for each in catalog.findings(codes=["unmatched-correction"])] == [3]
    assert catalog.store.read(differences) == []

    sync(catalog)
    assert tagged(catalog, "Column") == catalog.nodes("Group") == catalog.corrections() == []


def test_the_log_has_what_a_file_adds_and_removes_and_not_what_moves(sqlite_catalog, sync):
    sqlite_catalog.sync_claims(tables("a>b c"))
    sync(sqlite_catalog, "unlink: a, to: d.b")
    sync(sqlite_catalog, "link: A, to: c", "unlink: a, to: d.b")
    assert depths(sqlite_catalog.impact("a")) == {"c": 1}
    sync(sqlite_catalog, "link: A, to: c")
    entries = sqlite_catalog.history.log("b").entries
    assert [e.action for e in entries if "(correction" in e.message or "undid" in e.message] == [
        "undone",
        "corrected",
    ]


def test_a_name_that_fits_nothing_is_a_finding(sqlite_catalog, sync):
    [finding] = sync(sqlite_catalog, "edit: orders.id, tags: t").new_findings
    assert (finding.code, finding.file, finding.line) == ("orphaned-correction", "fixes.yaml", 2)
    assert "table#column" in finding.message


ENTRY = "corrections:\n  - edit: a\n    by: ana\n    reason: why\n"


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        (ENTRY + "    owner: Ops", 5, "Did you mean owners"),
        (ENTRY + "    pii: maybe", 5, "`pii` is not valid"),
        (ENTRY + "    tags:", 5, "`tags` has no value"),
        (ENTRY + "    tags: t\n    at: last week", 6, "`at` is a date"),
        (ENTRY.replace("why", "' '") + "    tags: t", 4, "reason cannot be blank"),
        (ENTRY.replace("ana", "x" * 400) + "    tags: t", 3, "at most 254"),
        (ENTRY, 2, "say what to edit"),
        (ENTRY + "    link: a", 2, "exactly one of"),
        ("corrections:\n  - link: a\n    by: ana", 2, "needs `to` and `reason`"),
        ("corrections:\n  - &x {edit: a, tags: t, by: b, reason: r}\n  - *x", 3, "repeats"),
        ("corrections:\n", 1, "must be a list"),
        ("version: 1", 1, "unknown key"),
    ],
)
def test_an_error_names_the_file_the_line_and_the_cause(
    sqlite_catalog, tmp_path, text, line, cause
):
    (tmp_path / "fixes.yaml").write_text(text)
    with pytest.raises(BadInput, match=rf"fixes\.yaml:{line}: .*{cause}"):
        sqlite_catalog.sync(corrections=tmp_path / "fixes.yaml")
