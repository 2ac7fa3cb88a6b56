"""Power Query, DAX, TMDL and the JSON of reports."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from catalog.sources.bi.claims import unit_of
from catalog.sources.bi.model import Content
from catalog.sources.power_bi.dax import evaluator
from catalog.sources.power_bi.layout import read_layout
from catalog.sources.power_bi.power_query import connectors, library, steps
from catalog.sources.power_bi.report import report_content
from catalog.sources.power_bi.semantic_model import SemanticModel
from catalog.sources.power_bi.tabular import (
    Column,
    Measure,
    Model,
    Part,
    Partition,
    PartitionSource,
    Table,
)
from catalog.sources.power_bi.tmdl import read_tmdl
from tests.fuzz.mutations import done_or_refused, examples, mangled, promptly, reshaped
from tests.sources.power_bi import test_dax_and_reports as dax
from tests.sources.power_bi import test_power_query as m
from tests.sources.power_bi.projects import write_report

pytestmark = pytest.mark.slow

QUERIES = [*(each[0] for each in m.STEPS.values()), *m.CONNECTORS, *m.FILES]
M_VALUES = [
    *(
        "Orders",
        "People[id]",
        "null",
        "1",
        "-1",
        "1e999",
        '"x"',
        '""',
        "{}",
        '{"x"}',
        '{{"x", "y"}}',
    ),
    *(
        '{{"x", each [a], type text}}',
        "[]",
        '[Query="SELECT 1"]',
        "each _",
        "Text.Trim",
        "Net",
        "{{}}",
    ),
    *('File.Contents("a")', "Orders{0}", m.SERVER),
]
DAX_VALUES = [
    *(
        "Orders",
        "People[city]",
        "[Revenue]",
        '"x"',
        "1",
        "",
        "{1}",
        "{(1, [total])}",
        "[x]",
        "Gone",
    ),
    *("ALL(People)", 'ROW("a", 1)', "When[Shift]", "Orders[born].[Year]", "[x0]"),
]
SOUND = read_tmdl({"a.tmdl": "\n".join([*dax.MODEL, *m.SHARED])})


def traced(query="Orders", formula="1", queries=(), measures=()):
    """The fields that are made with a query, and with a formula in each place that takes one."""
    tables = [
        Table(
            name=f"Tried {kind}",
            columns=[Column(name="x"), Column(name="y", expression=formula)],
            partitions=[Partition(source=PartitionSource(type=kind, expression=code))],
        )
        for kind, code in (("m", query), ("calculated", formula))
    ]
    tables[0].measures = [Measure(name="x0", expression=formula), *measures]
    definition = Model(
        tables=[*tables, *SOUND.tables[:2], next(e for e in SOUND.tables if e.name == "When")],
        expressions=[*SOUND.expressions, *queries],
        relationships=SOUND.relationships,
    )
    with promptly(10):
        model = SemanticModel("a", "a", definition, {}).model
        unit_of("power_bi", Content([model]))
    return {each.key: each for each in model.fields}


def calls(functions, values):
    arguments = st.lists(st.sampled_from(values), max_size=6).map(", ".join)
    return st.builds("{}({})".format, st.sampled_from(sorted(functions)), arguments)


@examples(100)
@given(
    st.sampled_from(QUERIES).flatmap(mangled),
    st.sampled_from([e[0] for e in dax.MEASURES.values()]).flatmap(mangled),
)
def test_mangled_code_is_at_worst_a_gap(query, formula):
    assert "x0" in traced(query, formula)


@examples(150)
@given(st.data())
def test_any_function_with_any_arguments(data):
    query = data.draw(calls([*steps.STEPS, *connectors.FUNCTIONS, *library._FUNCTIONS], M_VALUES))
    known = [*evaluator._BUILDERS, "CALCULATE", "FILTER", "TOPN", "UNION", "EXCEPT", "GENERATE"]
    known += ["ALLEXCEPT", "RELATED", "TREATAS", "USERELATIONSHIP", "SUMX", "VALUES", "CALENDAR"]
    assert "x0" in traced(query, data.draw(calls(known, DAX_VALUES)))


def chain(first, step, count):
    steps = (f"s{n + 1} = {step.replace('@', f's{n}')}" for n in range(count))
    return f"let s0 = {first}, {', '.join(steps)} in s{count}"


@pytest.mark.parametrize(
    ("query", "is_followed"),
    [
        (chain("Orders", "Table.Combine({@, @})", 200), True),
        (chain("Orders", 'Table.RemoveColumns(@, "a") & Table.Buffer(@)', 200), True),
        (chain("Orders", "Table.SelectRows(@, each [a])", 2000), True),
        (chain("Orders", 'Table.AddColumn(@, "t", each _)', 200), True),
        (chain("(t) => t", "(t) => @(@(t))", 40) + "(Orders)", False),
        (chain("{Orders}", "@ & @", 99), False),
        (chain("{Orders[a]}", "{@, @}", 99), False),
        (f"let a = {chain('Stage', '@ & @', 99)} in Odbc.Query(a, a)", False),
        ("(" * 5000 + "Orders" + ")" * 5000, False),
        ("Orders" + "[a]" * 5000, False),
        ("1 + 1 - " * 5000 + "Orders", False),
        ("type " + "{" * 5000, False),
        ("let a = b, b = a in a", False),
        ("let f = (t) => @f(t) in f(Orders)", False),
        ("q2000", False),
    ],
    ids=lambda each: str(each)[:60],
)
def test_a_query_that_is_deep_circular_or_exponential(query, is_followed):
    queries = [Part(name=f"q{n + 1}", expression=f"q{n}") for n in range(2000)]
    field = traced(query, queries=queries)["Tried m[x]"]
    assert bool(field.opaque or any(each.doubt for each in field.uses)) is not is_followed


@pytest.mark.parametrize(
    "formula",
    [
        "(" * 5000 + "[Revenue]" + ")" * 5000,
        "{(" * 45 + "[Revenue]" + ", 1)}" * 45,
        "VAR v0 = [Revenue] "
        + "".join(f"VAR v{n + 1} = v{n} + v{n} " for n in range(500))
        + "RETURN v500",
        "VAR v0 = People "
        + "".join(f"VAR v{n + 1} = CROSSJOIN(v{n}, v{n}) " for n in range(99))
        + "RETURN [Revenue]",
        "[x0] + [m200] + [Revenue]",
    ],
    ids=lambda each: each[:40],
)
def test_a_formula_that_is_deep_circular_or_exponential(formula):
    count = 200 if "[m200]" in formula else 0
    measures = [Measure(name=f"m{n + 1}", expression=f"[m{n}] + [m{n}]") for n in range(count)]
    field = traced(formula=formula, measures=measures[::-1])["x0"]
    assert "Revenue" in {each.name for each in field.uses}


@examples(100)
@given(mangled("\n".join([*dax.MODEL, *m.SHARED])))
def test_tmdl(text):
    with done_or_refused():
        model = SemanticModel("a", "a", read_tmdl({"a.tmdl": text}), {}).model
        unit_of("power_bi", Content([model]))


@pytest.fixture(scope="module", params=[False, True])
def report(request, tmp_path_factory):
    folder = write_report(tmp_path_factory.mktemp("a"), dax.PAGES, one_file=request.param)
    files = {
        e.relative_to(folder).as_posix(): json.loads(e.read_text()) for e in folder.rglob("*.json")
    }
    return files, SemanticModel("a", "a", SOUND, {})


@examples(60)
@given(data=st.data())
def test_a_report(report, data):
    files, model = report
    texts = {name: json.dumps(each) for name, each in data.draw(reshaped(files)).items()}
    with done_or_refused():
        unit_of(
            "power_bi", report_content("a", "a", read_layout("", texts), model.model.link, model)
        )
