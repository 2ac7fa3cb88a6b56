"""How nodes, edges, owners, gaps and findings look in a terminal."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

from catalog.cli.console import counted, print_table, say, show, text
from catalog.graph.subgraph import is_field
from catalog.model import ids
from catalog.model.findings import Finding, Severity
from catalog.model.graph import Edge, Node
from catalog.model.kinds import Direction, NodeKind
from catalog.model.usage import Use
from catalog.questions.answers import Hit, Lineage
from catalog.questions.deprecations import Deprecation
from catalog.questions.gaps import Gap
from catalog.questions.loads import Timing
from catalog.questions.owners import Ownership, Reason
from catalog.questions.responsibility import Notification, Owner
from catalog.questions.spreadsheet import cited

if TYPE_CHECKING:
    from rich.text import Text

_COLOURS = {
    NodeKind.SOURCE: "green",
    NodeKind.DATASET: "cyan",
    NodeKind.COLUMN: "cyan",
    NodeKind.CONSUMER: "magenta",
    NodeKind.ANALYSIS: "blue",
    NodeKind.INSIGHT: "yellow",
}
_SEVERITY_STYLES = {Severity.ERROR: "red", Severity.WARNING: "yellow", Severity.INFO: "dim"}
_PLURALS = {NodeKind.ANALYSIS: "analyses"}
_LOADED = {
    Timing.BEFORE: "loaded before the analysis",
    Timing.AFTER: "loaded after the analysis",
    Timing.UNKNOWN: "not known whether loaded before the analysis",
}
_DEEPEST_INDENT = 20  # Beyond this a tree stops moving right, and says the depth instead.


def label(node: Node) -> "Text":
    """A node's name, qualified enough to distinguish it from others of that name."""
    props = node.props
    kind = props.get("type") if node.kind in (NodeKind.SOURCE, NodeKind.CONSUMER) else None
    if is_field(node):
        kind = props.get("details", {}).get("role", "field")
    notes = [
        kind or node.kind.lower(),
        props.get("domain") if node.kind is NodeKind.DATASET else None,
        f"sha256 {props['sha256'][:12]}" if "sha256" in props else None,
        "placeholder" if node.placeholder else None,
        "deprecated" if "deprecation_date" in props else None,
        "disabled" if props.get("enabled") is False else None,
        "unregistered" if props.get("registered") is False else None,
        "decision (inferred)" if props.get("decision") else None,
        "verified" if props.get("verified") else None,
        "published" if props.get("published") else None,
    ]
    colour = _COLOURS.get(node.kind, "bold")
    return text((node.qualified_name, colour), "  ", (", ".join(filter(None, notes)), "dim"))


def print_notices(node: Node, deprecations: Iterable[Deprecation]) -> None:
    """What to know before anything else, such as that an old name has found it."""
    if node.formerly:
        say(("renamed", "bold yellow"), f" to {node.name}, from {' and '.join(node.formerly)}")
    print_deprecations(deprecations)


def print_deprecations(deprecations: Iterable[Deprecation]) -> None:
    for each in deprecations:
        use = f". Use {ids.key_of(each.replacement.id)}" if each.replacement else ""
        said = ": ".join(filter(None, (each.by, each.reason)))
        say(
            ("deprecated", "bold yellow"),
            f": {ids.key_of(each.node.id)}, from {each.on} ({said}){use}",
        )


def why(tie: Ownership) -> str:
    holder = tie.inherited_from and f"{tie.inherited_from.kind.lower()} {tie.inherited_from.name}"
    if tie.through:
        return f"through the group {tie.through.name}"
    if tie.reason is Reason.CREATOR:
        made = f"created the {holder}" if holder else "created it"
        return f"{made}; no owner is declared" if tie.inferred else made
    if tie.reason is Reason.VERIFIER:
        return "verified it"
    corrected = all(each.by for each in tie.path[-1].evidence)
    return f"inherited from the {holder}" if holder else "corrected" if corrected else "declared"


def whom_to_ask(owners: Sequence[Owner]) -> "Text":
    """The owners' names, then each address that reaches any of them, once."""
    if not owners:
        return text(("no owner", "yellow"))
    names = [owner.principal.name for owner in owners]
    emails = sorted({email for owner in owners for email in owner.contacts})
    others = ", ".join(email for email in emails if email not in names)
    return text(
        ", ".join(names),
        (f" ({others})" if others else "", "dim"),
        ("" if emails else " (no contact)", "yellow"),
    )


def citations(edge: Edge) -> str:
    return "; ".join(dict.fromkeys(map(cited, edge.evidence)))


def print_lineage(answer: Lineage, *, with_evidence: bool, as_list: bool = False) -> None:
    listed = (text(label(hit.node), _remarks(hit)) for hit in answer.hits)
    show(text("\n").join(listed if as_list and not with_evidence else _tree(answer, with_evidence)))
    counts = (counted(n, kind.lower(), _PLURALS.get(kind)) for kind, n in answer.counts.items())
    summary = f"{answer.total:,} {answer.direction}: {', '.join(counts)}"
    if not answer.total:
        summary = "None match the filters" if answer.filtered_out else "None declared"
    if answer.filtered_out:
        summary += f" ({answer.filtered_out:,} more left out by the filters)"
    say("\n", (summary, "bold"))
    print_notices(answer.start, answer.deprecations)
    impact = answer.direction is Direction.DOWNSTREAM
    print_notification(answer.notify, "Owners to notify" if impact else "Owners", answer.nodes)
    print_gaps(answer.gaps)


def print_notification(
    notify: Notification, title: str, nodes: Mapping[str, Node] | None = None
) -> None:
    """With `nodes`, those that have no owner are named, since an id may be only a UUID."""
    if notify.owners:
        no_contact = text(("no contact", "yellow"))
        rows = (
            (owner.principal.name, ", ".join(owner.contacts) or no_contact, len(owner.affected))
            for owner in notify.owners
        )
        print_table(["Owner", "Contact", "Nodes"], rows, title)
    if notify.unowned:
        say("\n", (f"No owner ({len(notify.unowned):,})", "bold yellow"))
        lines = (label(nodes[each]) if nodes else text(each) for each in notify.unowned)
        show(text("\n").join(lines))


def print_gaps(gaps: Sequence[Gap], *, stderr: bool = False) -> None:
    if gaps:
        say("\n", ("What this answer cannot know", "bold yellow"), stderr=stderr)
    for gap in gaps:
        say("- ", gap.message, stderr=stderr)


def print_findings(findings: Iterable[Finding]) -> None:
    for finding in findings:
        place = ":".join(str(part) for part in (finding.file, finding.line) if part) or finding.node
        severity = (finding.severity.value, _SEVERITY_STYLES[finding.severity])
        code = (f"  [{finding.code}]", "dim")
        say(f"{place}: " if place else "", severity, ": ", finding.message, code)


def _tree(answer: Lineage, with_evidence: bool) -> Iterator["Text"]:
    """Each node once, under the node before it on a shortest path. Chains may be very long."""
    hits = {hit.id: hit for hit in answer.hits}
    children = defaultdict(list)
    for node_id in sorted(answer.arrivals):
        children[answer.arrivals[node_id].link.near(answer.direction)].append(node_id)

    yield label(answer.start)
    pending = _branches(children[answer.start.id], "", 1)
    while pending:
        node_id, indent, depth, last = pending.pop()
        line = text((indent + ("└── " if last else "├── "), "dim"), label(answer.nodes[node_id]))
        if node_id in hits:
            line.append_text(_remarks(hits[node_id]))
        else:
            line.append(", on the way")
            line.stylize("dim")
        if depth > _DEEPEST_INDENT:
            line.append(f"  depth {depth}", "dim")
        if with_evidence:
            edge = answer.arrivals[node_id]
            line.append_text(text((f"  {edge.kind}: {citations(edge)}", "dim italic")))
        yield line
        deeper = indent + ("    " if last else "│   ") * (depth < _DEEPEST_INDENT)
        pending += _branches(children[node_id], deeper, depth + 1)


def _branches(siblings: list[str], indent: str, depth: int) -> list[tuple[str, str, int, bool]]:
    return [(each, indent, depth, each == siblings[-1]) for each in reversed(siblings)]


def _remarks(hit: Hit) -> "Text":
    expressions = dict.fromkeys(e.expression for e in hit.via.evidence if e.derivation != "copied")
    remarks = [
        *filter(None, expressions),
        *(["ordering only"] if hit.ordering_only else []),
        *(["inferred link"] if hit.via.inferred else []),
        *dict.fromkeys(f"linked by {each.by}" for each in hit.via.evidence if each.by),
        *([_LOADED[hit.loaded]] if hit.loaded and "sha256" in hit.node.props else []),
        *([f"possibly: {hit.doubt}"] if hit.doubt else []),
        *([_use(hit.usage)] if hit.usage else []),
    ]
    return text(*((f"  [{remark}]", "yellow") for remark in remarks))


def _use(use: Use) -> str:
    last = f", last on {use.last_used[:10]}" if use.last_used else ""
    return counted(use.queries, "query", "queries") + last
