"""Mermaid and DOT drawings, left to right, of a plan or of an impact or origins answer."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto

from catalog.model import ids
from catalog.model.graph import Node
from catalog.model.kinds import COLUMN_FLOW, Direction, EdgeKind, NodeKind
from catalog.pipeline.names import distinct, plain, shown
from catalog.pipeline.plan import Absence, Plan
from catalog.questions.impact import Reach

# Mermaid's default `maxEdges` and `maxTextSize`.
_MERMAID_EDGES = 500
_MERMAID_CHARACTERS = 50_000

# Mermaid reads a label as Markdown and HTML, and finds `direction LR` even inside quotes. So all
# is escaped but letters, digits, spaces, and the punctuation that is harmless inside a word.
_NOT_TEXT_IN_MERMAID = re.compile(
    r"[^\w ,./()'-]|(?<![^\W_])[-._]|[._](?![^\W_])|(?<=\d)\)|(?<=direction) |(?<=www)\."
)
_SPACE_OR_CONTROL = re.compile(r"[\s\x00-\x1f\x7f-\x9f]+")


class Look(Enum):
    PLAIN = auto()
    FOCUS = auto()  # the node asked about, or a step on the critical path
    FAINT = auto()  # not built by the plan, or only on the way to a hit


_MERMAID_SHAPES = {
    NodeKind.SOURCE: ("[[", "]]"),
    NodeKind.CONSUMER: ("([", "])"),
    NodeKind.ANALYSIS: ("(", ")"),
    NodeKind.INSIGHT: ("{{", "}}"),
    NodeKind.PAGE: (">", "]"),
}
_MERMAID_STYLES = {Look.FOCUS: "stroke-width:3px", Look.FAINT: "stroke-dasharray:4 3,opacity:0.7"}
_DOT_SHAPES = {
    NodeKind.SOURCE: "component",
    NodeKind.CONSUMER: "oval",
    NodeKind.ANALYSIS: "tab",
    NodeKind.INSIGHT: "hexagon",
    NodeKind.PAGE: "note",
}
_DOT_STYLES = {Look.PLAIN: "", Look.FOCUS: ", penwidth=3", Look.FAINT: ", style=dashed"}


@dataclass(frozen=True)
class Box:
    id: str
    label: str
    look: Look = Look.PLAIN


@dataclass(frozen=True)
class Picture:
    boxes: list[Box]
    arrows: dict[tuple[str, str], bool]  # (from, to) → whether data flows, or it only orders

    @classmethod
    def of_plan(cls, plan: Plan) -> "Picture":
        boxes = [
            Box(each.id, each.name)
            if each.absence is Absence.EXTERNAL
            else Box(each.id, f"{shown(each.id)} ({each.absence})", Look.FAINT)
            for each in plan.inputs.values()
        ]
        boxes += (
            Box(step, shown(step), Look.FOCUS if step in plan.critical_path else Look.PLAIN)
            for step in plan.steps
        )
        edges = (*plan.input_edges, *plan.edges)
        return cls(boxes, {(edge.parent, edge.child): not edge.ordering_only for edge in edges})

    @classmethod
    def of_reach(cls, reach: Reach) -> "Picture":
        """The start, the hits, what lies on the way to them, and every edge among those."""
        view, start = reach.view, reach.start
        arrivals = reach.walk.arrival_edges(view, reach.hits)
        nodes = view.nodes([start.id, *sorted(arrivals)])
        kinds = COLUMN_FLOW if start.kind is NodeKind.COLUMN else reach.walk.kinds
        links = {edge.link for edge in arrivals.values()}
        links.update(view.reader.links(nodes, kinds, Direction.DOWNSTREAM))
        arrows: dict[tuple[str, str], bool] = {}
        for link in sorted(link for link in links if link.end in nodes):
            pair = (link.start, link.end)
            arrows[pair] = arrows.get(pair, False) or link.kind is not EdgeKind.PRECEDES
        looks = dict.fromkeys(reach.hits, Look.PLAIN) | {start.id: Look.FOCUS}
        boxes = [
            Box(each, _label(node, each in reach.walk.doubts), looks.get(each, Look.FAINT))
            for each, node in nodes.items()
        ]
        return cls(boxes, arrows)

    def mermaid(self) -> str:
        return "".join(f"{line}\n" for line in self._mermaid_lines())

    def mermaid_warnings(self) -> list[str]:
        if len(self.arrows) <= _MERMAID_EDGES and len(self.mermaid()) <= _MERMAID_CHARACTERS:
            return []
        return [
            f"Unless configured otherwise, Mermaid draws up to {_MERMAID_EDGES} edges and "
            f"{_MERMAID_CHARACTERS:,} characters, and this is more. Narrow it down, or use DOT."
        ]

    def dot(self) -> str:
        names = self._names()
        lines = ["rankdir=LR", 'node [fontname="Helvetica"]']
        for box in self.boxes:
            shape = _DOT_SHAPES.get(ids.kind_of(box.id), "box")
            label = _dot_text(box.label)
            lines.append(f'{names[box.id]} [label="{label}", shape={shape}{_DOT_STYLES[box.look]}]')
        for (start, end), flows in self.arrows.items():
            lines.append(f"{names[start]} -> {names[end]}{'' if flows else ' [style=dashed]'}")
        return "digraph lineage {\n" + "".join(f"  {line};\n" for line in lines) + "}\n"

    def _mermaid_lines(self) -> Iterator[str]:
        names = self._names()
        yield "flowchart LR"
        for box in self.boxes:
            left, right = _MERMAID_SHAPES.get(ids.kind_of(box.id), ("[", "]"))
            look = "" if box.look is Look.PLAIN else f":::{box.look.name.lower()}"
            yield f'  {names[box.id]}{left}"{_mermaid_text(box.label)}"{right}{look}'
        for (start, end), flows in self.arrows.items():
            yield f"  {names[start]} {'-->' if flows else '-.->'} {names[end]}"
        for each, style in _MERMAID_STYLES.items():
            yield f"  classDef {each.name.lower()} {style}"

    def _names(self) -> dict[str, str]:
        """Each starts with its node's kind, and so is no keyword of either language."""
        return distinct({box.id: plain(box.id) for box in self.boxes})


def _label(node: Node, doubtful: bool) -> str:
    name = shown(node.id) if node.kind is NodeKind.DATASET else node.qualified_name
    return name + " (undeclared)" * node.placeholder + " (possibly)" * doubtful


def _one_line(label: str) -> str:
    return _SPACE_OR_CONTROL.sub(" ", label).strip() or "(no name)"


def _mermaid_text(label: str) -> str:
    return _NOT_TEXT_IN_MERMAID.sub(lambda match: f"#{ord(match[0])};", _one_line(label))


def _dot_text(label: str) -> str:
    return _one_line(label).replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;")
