from pathlib import Path

from graphql import DangerousChangeType, build_schema, find_breaking_changes, find_dangerous_changes

from catalog.api.schema import schema


def test_every_query_of_the_release_still_means_the_same():
    released = build_schema(Path(__file__).with_name("released-schema.graphql").read_text())
    current = build_schema(str(schema))
    new_defaults = [
        each
        for each in find_dangerous_changes(released, current)
        if each.type is DangerousChangeType.ARG_DEFAULT_VALUE_CHANGE
    ]
    assert find_breaking_changes(released, current) + new_defaults == []
