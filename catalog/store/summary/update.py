"""What a write does to the summary."""

from catalog.store.protocol import Reader, Write


def summarized(reader: Reader, write: Write) -> dict[str, str | None]:
    """The records to commit with a write. `reader` sees the catalog as it is before it."""
    # Imported here, as a question that only reads would pay for them.
    from catalog.store.summary import common_words, findings, freshness, members, owners
    from catalog.store.summary.change import Change

    change = Change(reader, write)
    members.count_nodes(change)
    members.count_flows(change)
    findings.count_findings(change)
    owners.list_unowned(change)
    freshness.list_behind(change)
    freshness.list_unversioned(change)
    records = change.records()
    return records | common_words.count_matches(change, records)
