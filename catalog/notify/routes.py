"""The entries of `notify:` in lineage.yaml, which are the only source of destinations."""

from enum import StrEnum

from pydantic import Field

from catalog.olc.block import Block, Many, Name


class Topic(StrEnum):
    """What an incident is about. A topic includes its all-clear."""

    STALE = "stale"
    FAILED = "failed"
    SLO = "slo"
    BREAKING = "breaking"
    DEPRECATED = "deprecated"
    PII = "pii"
    SOURCE = "source"


class Route(Block):
    to: Name | None = Field(default=None, repr=False)  # an Apprise URL, or that of a webhook
    to_env: Name | None = None
    secret_env: Name | None = None
    on: Many[Topic] = tuple(Topic)
    owners: Many[Name] | None = None

    @property
    def fault(self) -> str | None:
        if (self.to is None) == (self.to_env is None):
            return "a route needs exactly one of to, to_env"
        if is_webhook(self.to or "") and not self.secret_env:
            return "a webhook needs secret_env, the variable that holds its signing key"
        return None


def is_webhook(url: str) -> bool:
    return url.strip().lower().startswith(("http://", "https://"))
