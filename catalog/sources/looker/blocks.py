"""LookML as nested blocks, and how `extends` and refinements combine two of them."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from lkml import tokens, tree
from lkml.lexer import Lexer
from lkml.parser import Parser

from catalog.model.errors import BadInput
from catalog.sources.bi.logic import logic_of

FIELDS = ("dimension", "dimension_group", "measure", "filter", "parameter")
_REPEATED = {"link", "action", "filters", "bind_filters", "access_filter", "allowed_value"}
_TABLES = ("sql_table_name", "derived_table")
_LOGIC = (  # besides SQL, which is traced
    *("always_filter", "access_filter", "conditionally_filter", "filters", "field", "value"),
    *("case", "when", "else", "tiers", "style", "percentile", "convert_tz", "datatype", "units"),
    *("direction", "relationship", "limit", "user_attribute", "expression", "sort", "sorts"),
    "expression_custom_filter",
)


@dataclass(frozen=True)
class Block:
    """`kind: name { … }`. Of a list such as `filters: [a: "x"]`, the values are a hash."""

    kind: str
    name: str = ""
    file: str = ""
    line: int | None = None
    values: dict[str, str] = field(default_factory=dict)
    lists: dict[str, list[str]] = field(default_factory=dict)
    blocks: list["Block"] = field(default_factory=list)

    def get(self, key: str) -> str:
        return self.values.get(key, "")

    def all(self, *kinds: str) -> list["Block"]:
        return [each for each in self.blocks if each.kind in kinds]

    def filtered(self) -> list[str]:
        """The fields that its `filters` name, in either syntax."""
        return [*self.lists.get("filters", ()), *(e.get("field") for e in self.all("filters"))]

    @property
    def logic(self) -> str:
        """A fingerprint of the settings that change a result."""
        keys = (*_LOGIC, {"join": "type", "when": "label"}.get(self.kind, ""))
        own = [(self.values.get(key), self.lists.get(key)) for key in keys]
        return logic_of(own, [each.logic for each in self.all(*_LOGIC)])

    def under(self, other: "Block") -> "Block":
        """With what the other sets in place of its own, and the other's name."""
        new_values = {k: v.replace("${EXTENDED}", self.get(k)) for k, v in other.values.items()}
        values, lists = self.values | new_values, self.lists | other.lists
        if other.kind in ("measure", "explore_source"):
            lists["filters"] = [*self.lists.get("filters", ()), *other.lists.get("filters", ())]
        blocks = {each._identity or number: each for number, each in enumerate(self.blocks)}
        if other.kind == "view" and other._has_table:
            values = {k: v for k, v in values.items() if k not in _TABLES or k in other.values}
            if not other.all("derived_table"):
                blocks.pop(("derived_table", ""), None)
        if other.kind == "derived_table" and "sql" in other.values:
            blocks.clear()
        for number, new in enumerate(other.blocks, len(self.blocks)):
            old = blocks.get(key := new._identity or number)
            combines = old and (new.name or new.kind == "derived_table")
            blocks[key] = old.under(new) if old and combines else new
        return replace(other, values=values, lists=lists, blocks=list(blocks.values()))

    @property
    def _identity(self) -> tuple[str, str] | None:
        return None if self.kind in _REPEATED else (self.kind, self.name)

    @property
    def _has_table(self) -> bool:
        return "sql_table_name" in self.values or bool(self.all("derived_table"))


class _Lexer(Lexer):
    """lkml's own never returns from a lone semicolon."""

    _asked = (0, 0)  # where, and how often

    def peek_multiple(self, length: int) -> str:
        self._asked = self.index, self._asked[1] + 1 if self._asked[0] == self.index else 0
        if self._asked[1] > 3:
            raise SyntaxError("a semicolon stands alone")
        return super().peek_multiple(length)


def parse_lookml(text: str, file: str) -> Block:
    """The file as one block, whose list `include` has each of its includes."""
    lexer = _Lexer(text.replace("\r\n", "\n").replace("\r", "\n"))
    line: int | None
    try:
        parser = Parser(found := lexer.scan())
        document = parser.parse()
        stop = parser.peek()
        if "\0" not in text and isinstance(stop, tokens.StreamEndToken):
            return _block(Block("file", file=file), document.container.items)
        cause, line = "it has a `}` too many, or is not text", stop.line_number
    except IndexError:
        cause, line = "it is cut short, or lacks a `;;` or a closing quote", None
    except (SyntaxError, KeyError, TypeError, ValueError) as error:
        is_lexed = isinstance(lexer.tokens[-1], tokens.StreamEndToken)
        line = found[parser.progress].line_number if is_lexed else lexer.line_number
        cause = "a key is given twice" if isinstance(error, KeyError) else "check its syntax"
    except RecursionError:
        cause, line = "it is nested too deeply", None
    raise BadInput(f"this is not valid LookML: {cause}", file=file, line=line)


def _block(block: Block, items: Iterable[tree.BlockNode | tree.PairNode | tree.ListNode]) -> Block:
    for item in items:
        key = item.type.value
        if isinstance(item, tree.BlockNode):
            inner = Block(key, item.name.value if item.name else "", block.file, item.line_number)
            block.blocks.append(_block(inner, item.container.items if item.container else ()))
        elif isinstance(item, tree.ListNode):
            names = (e.type.value if isinstance(e, tree.PairNode) else e.value for e in item.items)
            block.lists.setdefault(key, []).extend(names)
            if pairs := [
                each.value.value for each in item.items if isinstance(each, tree.PairNode)
            ]:
                block.values[key] = logic_of(block.get(key), *pairs)
        elif key in ("include", "sql_step"):
            block.lists.setdefault(key, []).append(item.value.value)
        else:
            block.values[key] = item.value.value.strip()
    return block
