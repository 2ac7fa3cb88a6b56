"""The base of every model, and the ways in which all of them are lenient."""

from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, model_validator

T = TypeVar("T")


class Block(BaseModel):
    """One mapping of a YAML file. Keys that it does not know are kept in `model_extra`."""

    model_config = ConfigDict(
        extra="allow",
        frozen=True,
        populate_by_name=True,
        coerce_numbers_to_str=True,
        defer_build=True,
        protected_namespaces=(),
    )

    @model_validator(mode="before")
    @classmethod
    def _without_blanks(cls, data: Any) -> Any:
        """`key:` with nothing after it means the same as no key."""
        if isinstance(data, dict) and None in data.values():
            known = cls.model_fields
            return {k: v for k, v in data.items() if v is not None or k not in known}
        return data


def _listed(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


def _lowered(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


Many = Annotated[list[T], BeforeValidator(_listed)]
"""A list, for which a lone item may stand."""

Keyword = Annotated[T, BeforeValidator(_lowered)]
"""A word from the format's own vocabulary, in any letter case."""
