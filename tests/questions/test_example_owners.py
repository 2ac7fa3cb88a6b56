import pytest

from catalog.service.demo import build_demo


@pytest.mark.slow
def test_landed_files_and_quarantines_have_their_tables_owners(sqlite_catalog):
    def owners(ref):
        return {tie.principal.id for tie in sqlite_catalog.owners(ref)[0].ties}

    build_demo(sqlite_catalog)
    assert "group:roastery" in owners("bronze_batches")
    assert owners("batches_2026-03.jsonl") == owners("bronze_batches")
    assert owners("silver_batches_quarantine") == owners("silver_batches")
