"""The texts that SQL with Jinja in it may become. No template is ever run."""

import re
from collections.abc import Mapping
from typing import Any

from catalog.sql.templates import filled

REASON = "its SQL has Jinja, which Superset fills in when a chart runs"

_MAX_BRANCHES = 8
_JINJA = re.compile(r"\{[{%#]")
_BLOCK = re.compile(r"\{%[-+]?\s*(if|elif|else|endif|for|endfor)\b(?:[^%]|%(?!\})){0,2000}%\}")
_DATASET = re.compile(r"\bdataset\(\s*(?:dataset_id\s*=\s*)?(\d{1,18})")
_METRIC = re.compile(r"""\bmetric\(\s*(?:metric_key\s*=\s*)?['"]([^'"]+)""")


def has_jinja(sql: str) -> bool:
    return bool(_JINJA.search(sql))


def renderings(sql: str, parameters: Mapping[str, Any], dialect: str | None) -> list[str]:
    """One with the first branch of each `if`, one with the second, and so on.

    >>> renderings("FROM {% if a %}x{% else %}{{ b }}{% endif %}", {"b": "y"}, None)
    ['FROM x', 'FROM y']
    """
    if not has_jinja(sql):
        return [sql]
    values = {name: str(value) for name, value in parameters.items()}
    texts = dict.fromkeys(_with_branch(sql, each) for each in range(_MAX_BRANCHES))
    return [filled(each, values, dialect) for each in texts]


def datasets_called(sql: str) -> list[int]:
    return list(map(int, _DATASET.findall(sql))) if has_jinja(sql) else []


def metrics_called(sql: str) -> list[str]:
    return _METRIC.findall(sql) if has_jinja(sql) else []


def _with_branch(sql: str, branch: int) -> str:
    """A block with fewer branches gives its last, and a loop runs once."""
    first, *rest = _BLOCK.split(sql)
    blocks = [[first]]  # those that are open, each with its branches so far
    for tag, text in zip(rest[::2], rest[1::2], strict=True):
        if tag in ("if", "for"):
            blocks.append([""])
        elif len(blocks) > 1 and tag.startswith("end"):
            chosen = blocks.pop()[: branch + 1][-1]
            blocks[-1][-1] += chosen
        else:
            blocks[-1].append("")
        blocks[-1][-1] += text
    return "".join(text for each in blocks for text in each)
