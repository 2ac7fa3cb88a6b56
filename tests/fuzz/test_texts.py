"""Ids, REFs, cursors, selectors, placeholders and redaction."""

from base64 import urlsafe_b64encode
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from catalog import Catalog
from catalog.model import ids
from catalog.model.errors import LineageError
from catalog.model.secrets import is_secret_name, redact
from catalog.olc.placeholders import Variables, unfilled
from catalog.olc.yaml_file import TextFile, parse
from catalog.pipeline.selection import Selection
from tests.fuzz.mutations import TEXTS, done_or_refused, examples, made_of, mangled, promptly
from tests.graphs import tables
from tests.shared_data import ROOT

pytestmark = pytest.mark.slow

NAMES = made_of("a", "d.a", "dataset:", "column:", "source:", "job:", "%2e", "%ff", "`", ".", "#")
DOCUMENT = parse(TextFile(Path("a.yaml"), "a.yaml", "a.yaml", "a: b"))
SECRET = "hunter2"


@pytest.fixture(scope="module")
def graph(tmp_path_factory):
    with Catalog(tmp_path_factory.mktemp("home")) as catalog:
        catalog.sync_claims(tables("a>b>c"))
        yield catalog


@examples(300)
@given(TEXTS, TEXTS, TEXTS)
def test_any_parts_make_an_id_that_keeps_them_apart(domain, name, column):
    table = ids.dataset(domain, name)
    made = {table: ".", ids.job(domain, name): "/", ids.column(table, column): "#"}
    for node_id, separator in made.items():
        assert node_id.count(separator) == 1
        assert ids.is_id(node_id)
        assert min(node_id) >= " "
        ids.default_name(node_id).encode()


@examples(300)
@given(NAMES, st.none() | NAMES)
def test_a_ref(graph, ref, column):
    with done_or_refused():
        assert graph.node(ref, column=column).name in "abc"
    with done_or_refused():
        assert graph.search(ref).total <= 3


@pytest.mark.parametrize("command", ["impact", "search", "show", "sql", "forget", "trace", "query"])
def test_an_argument_that_is_not_unicode(cli, sqlite_catalog, command):
    sqlite_catalog.sync_claims(tables("a>b"))
    result = cli(command, b"caf\xe9".decode(errors="surrogateescape"))
    assert result.code == 2


@examples(300)
@given(st.data())
def test_a_cursor(graph, data):
    sound = graph.search("", first=1).end_cursor
    inside = made_of("1", ":", "-1").map(lambda text: urlsafe_b64encode(text.encode()).decode())
    with done_or_refused():
        assert graph.search("", after=data.draw(mangled(sound) | inside)).total == 3


@pytest.fixture(scope="module")
def declared(tmp_path_factory):
    """What a selector is matched against, caught on its way there."""
    caught, tables_of = [], Selection.tables
    with pytest.MonkeyPatch.context() as patch, Catalog(tmp_path_factory.mktemp("home")) as catalog:
        patch.setattr(Selection, "tables", lambda s, d: caught.append(d) or tables_of(s, d))
        catalog.pipeline.plan(ROOT / "contracts")
    return caught[0]


@examples(300)
@given(st.lists(made_of("silver_orders", "+", "2", ",", "*", "layer:", "gold", "tag:"), max_size=2))
def test_selectors(declared, selectors):
    with done_or_refused():
        assert Selection(selectors[:1], selectors[1:]).tables(declared) <= declared.enabled.keys()


TEMPLATES = made_of("${", "{", "}", ":-", "A", "B", "{A}", "${B}", "{B}{B}", "\ufdd0", "\ufdd1")


@examples(300)
@given(TEMPLATES, st.dictionaries(st.sampled_from("AB"), TEMPLATES), st.booleans())
def test_placeholders(text, values, given_by_user):
    variables = Variables(values) if given_by_user else Variables({}, values, hide_secrets=True)
    with done_or_refused():
        filled = variables.fill(text, DOCUMENT)
        assert "{" in text or filled == text
        assert all(name in filled for name in unfilled(filled))


@examples(300)
@given(
    made_of("http://", "@", "=", "token", "?"),
    st.sampled_from(["postgresql://app:{}@db/app", "host=db password={}", "https://a/?api_key={}"]),
    TEXTS,
)
def test_a_secret_is_hidden_whatever_is_around_it(before, holder, after):
    assert SECRET not in redact(f"{before} . {holder.format(SECRET)} {after}")


@pytest.mark.parametrize(
    "function",
    [
        redact,
        is_secret_name,
        ids.is_email,
        ids.split_name,
        ids.part,
        unfilled,
        pytest.param(lambda text: Variables({}).fill(text, DOCUMENT), id="fill"),
    ],
)
@pytest.mark.parametrize(
    "unit",
    [
        *("a", "a.", "a-", " ", "@", "a@", "a://", "a://a:", "token", "page_token", "api_key"),
        *(
            "pwd ",
            "pwd='",
            'pwd="a ',
            "?key=",
            "[",
            "`a",
            '"',
            "${",
            "${a:-",
            "${a:-{b}",
            "{a",
            ".",
        ),
    ],
)
def test_no_pattern_backtracks_without_end(function, unit):
    """One pass over 300,000 characters takes a moment; a pass from each of them takes minutes."""
    for start, end in [("", "@="), ("a@", " x="), ("${a:-", "")]:
        with promptly(3), suppress(LineageError):
            function(start + unit * (300_000 // len(unit)) + end)
