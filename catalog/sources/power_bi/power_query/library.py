"""Power Query's operators and standard library."""

from collections.abc import Callable, Sequence
from functools import cache
from inspect import Signature, signature

from catalog.sources.power_bi.power_query import connectors, steps
from catalog.sources.power_bi.power_query.values import (
    HOLE,
    NULL,
    Data,
    Dynamic,
    Items,
    Known,
    Procedure,
    Table,
    Value,
    as_table,
    computed,
    guess,
    items_of,
    stacked,
    template_of,
    text_of,
    uses_of,
)
from catalog.sources.power_bi.uses import through
from catalog.sql.relation import Derivation, Reveals

# The result of any function in these is made from all of its arguments, and from nothing else.
_PLAIN = {
    *("Text", "Character", "Number", "Byte", "Int8", "Int16", "Int32", "Int64", "Single", "Double"),
    *("Decimal", "Currency", "Percentage", "Logical", "Guid", "List", "Date", "Time", "DateTime"),
    *("DateTimeZone", "Duration", "Combiner", "Comparer", "Replacer", "Splitter", "#date", "#time"),
    *("#datetime", "#datetimezone", "#duration"),
}
# The same holds for these, but their arguments may be rows or credentials.
_DECODERS = {
    *("Binary", "BinaryFormat", "#binary", "Html", "Json", "Lines", "Pdf", "Record", "Type", "Uri"),
    *("Value", "Web", "Xml"),
}
_COUNTS = ("List.Count", "List.NonNullCount")
_AGGREGATES = tuple(f"List.{e}" for e in ("Sum", "Min", "Max", "Average", "Median", "Product"))
_TYPED_IN = ("#table", "Table.FromRows", "Table.FromRecords", "Table.FromColumns", "Record.ToTable")
_MAX_TEXT = 1 << 20
_MAX_ITEMS = 10_000


def is_plain(function: str) -> bool:
    return function.partition(".")[0] in _PLAIN


def call_library(name: str, arguments: Sequence[Value]) -> Value:
    """A function that is not known makes its result possibly depend on all that it is given."""
    family = name.partition(".")[0]
    function = steps.STEPS.get(name) or connectors.FUNCTIONS.get(name) or _FUNCTIONS.get(name)
    reason = f"the function {name} is not followed"
    if function and _accepts(function, len(arguments)):
        try:
            first = [as_table(arguments[0])] if name in steps.STEPS else arguments[:1]
            return function(*first, *arguments[1:])
        except Dynamic:
            reason = f"an argument of {name} is known only when its query runs"
    data = [each for each in arguments if not isinstance(each, Procedure)]
    cell = Data(uses_of(data))
    made = [e.call([cell] * e.arity) for e in arguments if isinstance(e, Procedure) and not e.name]
    is_pure = family in _PLAIN or (family in _DECODERS and name not in connectors.FUNCTIONS)
    if is_pure and not any(isinstance(each, Table) and each.rest for each in (*data, *made)):
        how = Derivation.AGGREGATED if name in (*_AGGREGATES, *_COUNTS) else Derivation.COMPUTED
        reveals = Reveals.NOTHING if name in _COUNTS else Reveals.VALUE
        return Data(through(uses_of([cell, *made]), how, reveals))
    if function or cell.uses or family in ("Table", "Expression", "Function"):
        return guess([cell, *made], reason)
    return Data() if is_pure else connectors.service(name, *arguments)


def _accepts(function: Callable[..., Value], count: int) -> bool:
    try:
        _signature(function).bind(*range(count))
    except TypeError:
        return False
    return True


@cache
def _signature(function: Callable[..., Value]) -> Signature:
    return signature(function)


def operated(operator: str, operands: Sequence[Value]) -> Value:
    known = [each.value for each in operands if isinstance(each, Known)]
    try:
        if operator == "if":
            return _conditional(operands)
        if operator in ("try", "??") and isinstance(operands[0], Table):
            return _either(operands)
        if operator == "&":
            return _concatenated(operands)
    except Dynamic:
        return guess(operands, "its query combines too much to follow")
    if len(known) == len(operands) == 2 and operator in ("=", "<>"):
        return Known((known[0] == known[1]) == (operator == "="))
    caught = [e.call([Data()]) if isinstance(e, Procedure) and not e.name else e for e in operands]
    return computed(caught)


def _conditional(operands: Sequence[Value]) -> Value:
    tests, results = [], []
    for test, result in zip(
        (*operands[:-1:2], Known(True)), (*operands[1::2], operands[-1]), strict=True
    ):
        if test != Known(False):
            tests.append(test)
            results.append(result)
        if test == Known(True):
            break
    if len(results) == 1:
        return results[0]
    either, tested = _either(results), through(uses_of(tests), Derivation.COMPUTED, Reveals.TEST)
    return either.where(tested) if isinstance(either, Table) else computed([either, Data(tested)])


def _either(values: Sequence[Value]) -> Value:
    if any(isinstance(each, Table) for each in values):
        return stacked([as_table(each) for each in values if each.uses or isinstance(each, Table)])
    return computed(values)


def _concatenated(values: Sequence[Value]) -> Value:
    if any(isinstance(each, Table) for each in values):
        return stacked([as_table(each) for each in values])
    if all(isinstance(each, Items) for each in values):
        if sum(len(items_of(each)) for each in values) > _MAX_ITEMS:
            raise Dynamic
        return Items([item for each in values for item in items_of(each)])
    texts = [template_of(each) for each in values]
    if sum(map(len, texts)) > _MAX_TEXT:
        raise Dynamic
    text = "".join(texts)
    return Data(computed(values).uses, text=text) if HOLE in text else Known(text)


def _as_text(value: Value) -> Value:
    if isinstance(value, Known) and isinstance(value.value, float):
        return Known(f"{value.value:.15g}")
    return Known(text_of(value))


def _text_combined(texts: Value, separator: Value = NULL) -> Value:
    between = Known("") if separator == NULL else separator
    return _concatenated(
        [part for each in items_of(texts) for part in (between, each)][1:] or [Known("")]
    )


def _text_replaced(text: Value, old: Value, new: Value) -> Value:
    parts = text_of(text).split(text_of(old) or HOLE)
    return _text_combined(Items([Known(each) for each in parts]), new)


def _transformed(items: Value, function: Value) -> Value:
    if not isinstance(function, Procedure):
        raise Dynamic
    if isinstance(items, Items):
        return Items([function.call([each]) for each in items.items])
    made = function.call([items])
    return made if isinstance(made, Table) else computed([made, items])


_FUNCTIONS: dict[str, Callable[..., Value]] = {
    **dict.fromkeys(_TYPED_IN, steps.typed_in),
    **dict.fromkeys(("Table.FromList", "Table.FromValue"), steps.from_list),
    **dict.fromkeys(("Binary.Buffer", "List.Buffer", "Value.ReplaceType"), lambda value, *_: value),
    **dict.fromkeys(("Text.From", "Number.ToText"), _as_text),
    "Table.Combine": steps.appended,
    "Record.Field": lambda record, name: steps.column_of(as_table(record), name),
    "List.Transform": _transformed,
    "Text.Combine": _text_combined,
    "Text.Replace": _text_replaced,
    "Text.Trim": lambda text: Known(text_of(text).strip()),
    "Text.Upper": lambda text: Known(text_of(text).upper()),
    "Text.Lower": lambda text: Known(text_of(text).lower()),
}
