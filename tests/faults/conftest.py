import pytest

from catalog.store.sqlite import SqliteStore
from tests.stores import neo4j_environment


@pytest.fixture
def environment(catalog, request):
    """The variables by which another process opens `catalog`."""
    home = {"LINEAGE_HOME": str(catalog.home)}
    if isinstance(catalog.store, SqliteStore):
        return home
    return home | neo4j_environment(request.getfixturevalue("neo4j"))
