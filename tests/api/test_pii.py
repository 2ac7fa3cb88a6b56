from catalog.api.execute import execute
from tests.olc.columns.meshes import contract, write_mesh

QUERY = """
query($after: String) {
  pii(ref: "a", column: "email") {
    exposures { nodes { field { id } node { name } certain route { to { name } } } }
    sightings(first: 3, after: $after) {
      totalCount
      nodes { masking maskedAt { id } flagged retention }
      pageInfo { endCursor }
    }
    gaps { code }
    csv
  }
}"""


def ask(catalog, **variables):
    result = execute(catalog, QUERY, variables)
    assert "errors" not in result
    return result["data"]["pii"]


def test_who_can_see_a_field_unmasked(sqlite_catalog, tmp_path):
    def serving(name):
        return f"downstream: [{{name: {name}, type: report, columns_used: [email]}}]"

    a, b = (
        contract("email+pii", more=serving("raw")),
        contract("email+pii+hash", "a", serving("safe")),
    )
    sqlite_catalog.sync(write_mesh(tmp_path / "mesh", a=a, b=b))
    answer = ask(sqlite_catalog)
    assert answer["exposures"]["nodes"] == [
        {
            "field": {"id": "column:d.a#email"},
            "node": {"name": "raw"},
            "certain": True,
            "route": [{"to": {"name": "raw"}}],
        }
    ]
    assert answer["sightings"]["totalCount"] == len(answer["csv"].splitlines()) - 1 == 4

    last_page = ask(sqlite_catalog, after=answer["sightings"]["pageInfo"]["endCursor"])
    assert last_page["sightings"]["nodes"] == [
        {
            "masking": "hash",
            "maskedAt": {"id": "column:d.b#email"},
            "flagged": False,
            "retention": {},
        }
    ]
