"""The `ownership:` block of a domain, a system or a contract."""

from typing import Any

from pydantic import model_validator

from catalog.olc.block import Block, Many


class Contact(Block):
    """A person or a team. Lone text is its email address if it has an `@`, else its name."""

    name: str | None = None
    role: str | None = None
    email: str | None = None
    slack: str | None = None
    team: str | None = None
    phone: str | None = None
    url: str | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_text(cls, data: Any) -> Any:
        if not isinstance(data, str):
            return data
        return {"email" if "@" in data[1:] else "name": data}


class Ownership(Block):
    domain_owner: Many[Contact] = ()
    team: Many[Contact] = ()
    business_owner: Many[Contact] = ()
    data_steward: Many[Contact] = ()
    technical_owner: Many[Contact] = ()
    support: Many[Contact] = ()
    contacts: Many[Contact] = ()
    cost_center: str | None = None
    jira_project: str | None = None

    @property
    def accounting(self) -> dict[str, str | None]:
        return {"cost_center": self.cost_center, "jira_project": self.jira_project}


SLOTS = tuple(key for key in Ownership.model_fields if key not in Ownership().accounting)
