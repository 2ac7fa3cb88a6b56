"""What changed between two versions of any source, derived from its claims alone."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from catalog.graph.subgraph import holder_of
from catalog.graph.view import View
from catalog.model import ids
from catalog.model.kinds import NodeKind
from catalog.review.diff.changes import Change, ChangeCode
from catalog.review.diff.objectives import slo_differences
from catalog.review.diff.tables import Described, described_by
from catalog.review.diff.types import type_change
from catalog.store.protocol import Write

_COMPARED = (NodeKind.DATASET, NodeKind.CONSUMER)
_CODE_OF_PROPERTY = {
    **dict.fromkeys(("description", "title", "tags", "url"), ChangeCode.DESCRIPTION_CHANGED),
    "classification": ChangeCode.COMPLIANCE_CHANGED,
    "deprecation_date": ChangeCode.SETTING_CHANGED,
    "primary_key": ChangeCode.GRAIN_CHANGED,
}
_FLAGS = {
    ("pii", True): (ChangeCode.PII_FLAG_ADDED, "is now flagged pii"),
    ("pii", False): (ChangeCode.PII_FLAG_REMOVED, "is no longer flagged pii"),
    ("required", True): (ChangeCode.NULLABILITY_TIGHTENED, "is now required"),
    ("required", False): (ChangeCode.NULLABILITY_LOOSENED, "was required, and may now be null"),
}

_Difference = tuple[ChangeCode, str]


def claim_changes(source: str, before: View, after: View, write: Write) -> Iterator[Change]:
    """`write` is what turns the first graph into the second."""
    touched = _touched(before, after, write)
    olds, news = (described_by(source, view, touched) for view in (before, after))
    added = {key: each for key, each in news.items() if key not in olds}
    renamed = {}
    for key in sorted(olds.keys() - news.keys()):
        if successor := _successor(olds[key], added):
            renamed[key] = added.pop(successor).node.id
    for key, old in sorted(olds.items()):
        if key in renamed:
            what = f"{ids.key_of(key)} is gone, and seems to be {ids.key_of(renamed[key])} now"
            yield Change(ChangeCode.DATASET_RENAMED, key, what, *_place(news[renamed[key]]))
        if new := news.get(renamed.get(key, key)):
            yield from _Pair(old, new, renamed).changes()
        elif _is_table(old):
            yield _about(old, ChangeCode.DATASET_REMOVED, "removed")
        else:
            yield _about(old, ChangeCode.DECLARATION_REMOVED, "no longer declared")
    for _, new in sorted(added.items()):
        code = ChangeCode.DATASET_ADDED if _is_table(new) else ChangeCode.DECLARATION_ADDED
        yield _about(new, code, "added")


def _touched(before: View, after: View, write: Write) -> set[str]:
    links = [*write.removed_edges, *(e.link for e in (*write.added_edges, *write.changed_edges))]
    node_ids = {*write.removed_nodes, *(it.id for it in (*write.added_nodes, *write.changed_nodes))}
    node_ids.update(end for link in links for end in (link.start, link.end))
    holders = {holder_of(it) for view in (before, after) for it in view.nodes(node_ids).values()}
    return {each for each in holders if ids.kind_of(each) in _COMPARED}


def _successor(gone: Described, added: Mapping[str, Described]) -> str | None:
    """The table that the source says it became, or else the only new one with the same logic."""
    said = [
        key
        for key, each in added.items()
        if any(claim.renamed_from == gone.node.id for claim in each.node.claims)
    ]
    alike = [
        key for key, each in added.items() if _content(gone) and _content(each) == _content(gone)
    ]
    return next((found[0] for found in (said, alike) if len(found) == 1), None)


def _content(table: Described) -> object:
    """Its logic, without the table's name, which a script's statements hold."""
    prints = table.fingerprints
    return (prints.get("rows"), prints["columns"]) if prints.get("columns") else prints["whole"]


@dataclass(frozen=True)
class _Pair:
    old: Described
    new: Described
    renamed: Mapping[str, str]  # tables, by their old ids

    def changes(self) -> Iterator[Change]:
        logic = [*self._column_changes(), *self._row_changes()]
        settings = [
            self._of_column(code, old, what)
            for name, old in self.old.columns.items()
            if (new := self.new.columns.get(name))
            for code, what in (*_type_changes(old, new), *_property_changes(old, new))
        ]
        is_explained = logic or (settings and self.new.is_traced and self.new.lists_all_columns)
        yield from logic if is_explained else self._untraced_change()
        yield from settings
        for code, what in (*_property_changes(self.old, self.new), *self._setting_changes()):
            yield self._of_table(code, what)

    @property
    def _edited(self) -> bool:
        """Edges also move when nothing was edited, as when an input's columns become known."""
        old, new = (each.logic.get("fingerprints") for each in (self.old, self.new))
        if not (old and new):
            return self.new.built
        if self.old.node.id != self.new.node.id and _content(self.old) == _content(self.new):
            return False
        text = self.old.props.get("sql")
        if text and text == self.new.props.get("sql"):
            # The same template, filled in on one side only, or with a table's new name.
            traced = {"opaque" in each.logic for each in (self.old, self.new)}
            if len(traced) == 2 or not self.renamed.keys().isdisjoint(self.old.inputs):
                return False
        return old["whole"] != new["whole"]

    def _column_changes(self) -> Iterator[Change]:
        old, new = self.old, self.new
        added = [name for name in new.columns if _is_new(name, old, new, self._edited)]
        for name, column in old.columns.items():
            if not _is_new(name, new, old, self._edited):
                if what := self._other_logic(name):
                    yield self._of_column(ChangeCode.LOGIC_CHANGED, column, what)
            elif successor := next((it for it in added if self._made_alike(name, it)), None):
                added.remove(successor)
                what = f"removed, and seems to be {new.columns[successor].node.name} now"
                yield self._of_column(ChangeCode.COLUMN_RENAMED, column, what)
            else:
                yield self._of_column(ChangeCode.COLUMN_REMOVED, column, "removed")
        for name in added:
            yield self._of_column(ChangeCode.COLUMN_ADDED, new.columns[name], "added")

    def _made_alike(self, old_name: str, new_name: str) -> bool:
        formula = self.old.formula(old_name)
        same = formula == self.new.formula(new_name)
        return (
            bool(formula) and same and self._values(old_name) == self.new.columns[new_name].values
        )

    def _values(self, name: str) -> set[str]:
        """An old column's inputs, under the ids that they have now."""
        parts = (each.rpartition("#") for each in self.old.columns[name].values)
        tables = {ids.key_of(old): ids.key_of(new) for old, new in self.renamed.items()}
        prefix = NodeKind.COLUMN.prefix
        return {
            f"{prefix}{tables[key]}#{column}"
            if (key := table.removeprefix(prefix)) in tables
            else table + mark + column
            for table, mark, column in parts
        }

    def _other_logic(self, name: str) -> str | None:
        if not self._edited or "opaque" in self.old.logic or "opaque" in self.new.logic:
            return None
        if name not in self.new.columns:
            return "is no longer written" if self.new.is_traced and not self.new.stars else None
        was, now = self.old.formula(name), self.new.formula(name)
        read, reads = self._values(name), self.new.columns[name].values
        prints = self.old.fingerprint(name), self.new.fingerprint(name)
        if was != now if None in prints else prints[0] != prints[1]:
            if was != now:
                return f"was {was or 'not made'}, is {now or 'not made'}"
            return "a step that makes it changed"
        if read and reads and read != reads:
            return f"came from {_listed(read)}, and now comes from {_listed(reads)}"
        return None

    def _row_changes(self) -> Iterator[Change]:
        old, new = self.old, self.new
        read = {self.renamed.get(each, each) for each in old.inputs}
        parts = [f"no longer reads {ids.key_of(it)}" for it in sorted(read - new.inputs.keys())]
        parts += [f"now reads {ids.key_of(it)}" for it in sorted(new.inputs.keys() - read)]
        rows = [each.fingerprints.get("rows") for each in (old, new)]
        if parts and not _is_table(new):
            lost = read - new.inputs.keys()
            code = ChangeCode.DECLARATION_REMOVED if lost else ChangeCode.DECLARATION_ADDED
            yield self._of_table(code, "; ".join(parts))
        elif parts:
            yield self._of_table(ChangeCode.INPUT_CHANGED, "; ".join(parts))
        elif not self._edited:
            return
        elif reason := new.logic.get("opaque") or old.logic.get("opaque"):
            what = f"its logic changed, and cannot be traced: {reason}"
            yield self._of_table(ChangeCode.LOGIC_CHANGED, what)
        elif rows[0] != rows[1] or (rows[0] is None and old.conditions != new.conditions):
            parts = [f"no longer {each}" for each in sorted(old.conditions - new.conditions)]
            parts += [f"now {each}" for each in sorted(new.conditions - old.conditions)]
            what = "; ".join(parts) or "what decides them is not as it was"
            yield self._of_table(ChangeCode.FILTER_CHANGED, f"its rows change: {what}")
        elif not old.lists_all_columns and new.lists_all_columns and rows[0]:
            doubt = "it may read a column that is no longer passed on"
            what = "no longer passes on columns that the catalog does not know"
            yield self._of_table(ChangeCode.LOGIC_CHANGED, what, doubt)

    def _untraced_change(self) -> Iterator[Change]:
        """A fallback, so that no edit goes unreported."""
        logic = self.new.logic.get("fingerprints")
        if not (logic and self._edited):
            return
        if "columns" not in logic:
            yield self._of_table(ChangeCode.LOGIC_CHANGED, "its content changed")
        elif not self.new.lists_all_columns:
            what = "its SQL changed, and not all of its columns are known"
            yield self._of_table(
                ChangeCode.LOGIC_CHANGED, what, "the change may be to an unknown column"
            )
        else:
            what = "its SQL changed, with the same logic for its rows and for each column"
            yield self._of_table(ChangeCode.SETTING_CHANGED, what)

    def _setting_changes(self) -> Iterator[_Difference]:
        old, new = self.old.props, self.new.props
        was, now = ({test["name"] for test in each.get("tests", ())} for each in (old, new))
        for name in sorted(was - now):
            yield ChangeCode.RULE_CHANGED, f"the test {name} is gone"
        for name in sorted(now - was):
            yield ChangeCode.DECLARATION_ADDED, f"has the new test {name}"
        kinds = [it.get("details", {}).get("materialized") or it.get("type") for it in (old, new)]
        if kinds[0] != kinds[1]:
            yield ChangeCode.SETTING_CHANGED, f"was {kinds[0]}, is {kinds[1]}"
        if self.old.owners != self.new.owners:
            owners = (_listed(each.owners) or "nobody" for each in (self.old, self.new))
            yield ChangeCode.OWNER_CHANGED, "was owned by {}, and is by {}".format(*owners)

    def _of_table(self, code: ChangeCode, what: str, doubt: str | None = None) -> Change:
        message = f"{self.new.node.name}: {what}"
        return Change(code, self.old.node.id, message, *_place(self.new), doubt=doubt)

    def _of_column(self, code: ChangeCode, column: Described, what: str) -> Change:
        message = f"{self.new.node.name}.{column.node.name}: {what}"
        return Change(code, column.node.id, message, *_place(self.new), self.old.node.id)


def _is_new(name: str, lacking: Described, having: Described, edited: bool) -> bool:
    """Whether one side has a column that the other is known not to have."""
    if name in lacking.columns:
        return False
    is_made_apart = having.fingerprint(name) or lacking.leaves_out(name)  # so no star brings it
    return lacking.lists_all_columns or bool(edited and lacking.is_traced and is_made_apart)


def _type_changes(old: Described, new: Described) -> Iterator[_Difference]:
    """A declared type changes before the table does, and is compared only with another."""
    stored = [each.props.get("type") for each in (old, new)]
    declared = [each.props.get("details", {}).get("declared_type") for each in (old, new)]
    written = [given or actual for given, actual in zip(declared, stored, strict=True)]
    for was, now in (written, stored) if all(declared) else (written,):
        if was and now and (code := type_change(was, now)) is not ChangeCode.DESCRIPTION_CHANGED:
            yield code, f"type was {was}, is {now}"
            return


def _property_changes(old: Described, new: Described) -> Iterator[_Difference]:
    before: Mapping[str, Any] = old.props
    after: Mapping[str, Any] = new.props
    for (key, value), difference in _FLAGS.items():
        if bool(after.get(key)) is value is not bool(before.get(key)):
            yield difference
    for key, code in _CODE_OF_PROPERTY.items():
        if before.get(key) != after.get(key):
            yield code, f"{key} changed"
    for code, what, _ in slo_differences(before.get("slo"), after.get("slo")):
        yield code, what


def _is_table(it: Described) -> bool:
    """One that the source makes, as against a report, or a table that it only reads."""
    return it.built and it.node.kind is NodeKind.DATASET


def _about(it: Described, code: ChangeCode, what: str) -> Change:
    return Change(code, it.node.id, f"{it.node.name}: {what}", *_place(it))


def _place(it: Described) -> tuple[str | None, int | None]:
    return it.props.get("file"), it.props.get("line")


def _listed(node_ids: set[str]) -> str:
    return ", ".join(sorted(ids.key_of(each).replace("#", ".") for each in node_ids))
