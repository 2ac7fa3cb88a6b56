"""The short cut for plain lists must give exactly what graphql-core's own executor gives."""

import json

import pytest
from graphql import get_named_type, is_leaf_type
from hypothesis import given, settings
from hypothesis import strategies as st
from strawberry.schema.schema import StrawberryGraphQLCoreExecutionContext

from catalog import Catalog
from catalog.api.execute import execute
from catalog.api.schema import schema
from catalog.service.demo import build_demo

TYPES = schema._schema


@pytest.fixture(scope="module")
def example(tmp_path_factory):
    with Catalog(tmp_path_factory.mktemp("example")) as catalog:
        build_demo(catalog)
        catalog.mark_stale("silver_orders", "late")
        yield catalog


@st.composite
def selections(draw, of_type, depth):
    """Fields, aliases, repeats, fragments and directives, from the schema itself."""
    usable = {
        name: get_named_type(field.type)
        for name, field in of_type.fields.items()
        if not field.args and (depth or is_leaf_type(get_named_type(field.type)))
    }
    parts = ["__typename"]
    for name in draw(st.lists(st.sampled_from(sorted(usable)), min_size=1, max_size=4)):
        inner = "" if is_leaf_type(usable[name]) else draw(selections(usable[name], depth - 1))
        directive = draw(st.sampled_from([""] * 30 + ["@skip(if: true)"]))
        parts.append(f"{of_type.name}_{name}: {name} {directive} {inner}")
    if of_type.name == "Node":
        parts.append("...named")
        for subtype in draw(
            st.lists(st.sampled_from(TYPES.get_possible_types(of_type)), max_size=3)
        ):
            parts.append(f"... on {subtype.name} {draw(selections(subtype, max(depth - 1, 0)))}")
    return "{ " + " ".join(parts) + " }"


@pytest.mark.slow
@settings(max_examples=40)
@given(selection=selections(TYPES.get_type("Node"), 2))
def test_the_answer_is_the_same_byte_for_byte(example, selection):
    query = f"""{{ search(text: "", first: 1000) {{ nodes {selection} }} }}
        fragment named on Node {{ name ... on Principal {{ email }} ... {{ kind }} }}"""
    quick = execute(example, query)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(schema, "execution_context_class", StrawberryGraphQLCoreExecutionContext)
        usual = execute(example, query)
    assert "errors" not in usual
    assert json.dumps(quick) == json.dumps(usual)
