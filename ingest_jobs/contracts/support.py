"""The settings of a contract that would change its rows, and that a run cannot honour."""

from collections.abc import Iterator

from catalog.olc.block import Block
from catalog.olc.contract import Contract, Source
from ingest_jobs.contracts.landing import FORMATS, SOURCE_OPTIONS

_SOURCE_TYPES = (None, "table", "landing", "file", "files", *FORMATS)
_WINDOWS = ("lookback", "from_date", "to_date", "watermark_date_parts", "partition_filters")
_WATERMARKS = ("max_target", "pipeline_log", "manifest", "none")
_FACTS = ("transaction", "periodic_snapshot", "accumulating_snapshot", "factless", "aggregate")


def unsupported(contract: Contract, *, reads_source: bool) -> Iterator[tuple[str, str | None]]:
    """Each unsupported field, with its value if other values are supported."""
    yield from _set(contract, "", "external_logic", "extraction", "logic")
    if source := contract.source:
        yield from _set(source, "source.", "flatten_nested", "cdc_op_field")
        yield from _word("source.load_mode", source.load_mode, "full", "incremental")
        if reads_source:
            yield from _of_source(source)
    for place, block in (("source", source), ("server", contract.server)):
        if reads_source and block and block.post_ingestion:
            yield from _word(
                f"{place}.post_ingestion.action", block.post_ingestion.action, "retain"
            )
    for number, link in enumerate(contract.links):
        yield from _set(link, f"links[{number}].", "query")

    output, policy = contract.materialization, contract.effective_schema_policy
    yield from _set(output, "materialization.", "soft_delete_column")
    yield from _word("materialization.strategy", output.strategy, *output.choices["strategy"])
    if output.fact:
        yield from _word("materialization.fact.type", output.fact.type, *_FACTS)
    if output.unknown_member and output.unknown_member.enabled and output.strategy != "scd2":
        yield "materialization.unknown_member", f"the strategy '{output.strategy}'"
    for key, words in policy.choices.items():
        yield from _word(f"schema_policy.{key}", getattr(policy, key), *words)
    yield from _word("quarantine.write_mode", contract.quarantine.write_mode, "append", "overwrite")


def check_words(block: Block) -> Iterator[str]:
    """The values of a block that are not in the format's vocabulary."""
    for key, words in block.choices.items():
        if getattr(block, key) not in words:
            yield f"`{key}: {getattr(block, key)}`"


def _of_source(source: Source) -> Iterator[tuple[str, str | None]]:
    yield from _word("source.type", source.type, *_SOURCE_TYPES)
    if source.type != "table":
        yield from _word("source.format", source.format, None, *FORMATS)
    yield from _set(source, "source.", "query", "dlt", *_WINDOWS)
    yield from _word("source.watermark_strategy", source.watermark_strategy, *_WATERMARKS)
    if source.partition:
        yield from _set(
            source.partition, "source.partition.", "lookback_days", "start_date", "end_date"
        )
    for key in source.options:
        if key.lower().replace("_", "") not in SOURCE_OPTIONS:
            yield f"source.options.{key}", None


def _set(block: Block, prefix: str, *keys: str) -> Iterator[tuple[str, None]]:
    return ((prefix + key, None) for key in keys if getattr(block, key))


def _word(field: str, value: str | None, *known: str | None) -> Iterator[tuple[str, str]]:
    if value not in known:
        yield field, f"'{value}'"
