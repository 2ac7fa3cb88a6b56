"""The base of every model, and the ways in which all of them are lenient."""

from collections.abc import Mapping
from functools import cache
from typing import Annotated, Any, ClassVar, TypeVar

from pydantic import AliasChoices, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

T = TypeVar("T")


class Block(BaseModel):
    """One mapping of a YAML file. Keys that it does not know are kept in `model_extra`."""

    model_config = ConfigDict(
        extra="allow",
        frozen=True,
        populate_by_name=True,
        coerce_numbers_to_str=True,
        allow_inf_nan=False,
        defer_build=True,
        protected_namespaces=(),
    )

    shorthand: ClassVar[str | None] = None
    """The key that is meant when a lone value or a list stands for the whole mapping."""

    choices: ClassVar[Mapping[str, tuple[str, ...]]] = {}
    """The words that the format has for a key. Any other is kept, and reported."""

    @model_validator(mode="before")
    @classmethod
    def _as_meant(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return {cls.shorthand: data} if cls.shorthand and not isinstance(data, cls) else data
        if None in data.values():  # `key:` with nothing after it means the same as no key
            known = cls.model_fields
            return {k: v for k, v in data.items() if v is not None or k not in known}
        return data


def spelled(*names: str, default: Any = ...) -> Any:
    """A field whose key has several spellings."""
    return Field(default, validation_alias=AliasChoices(*names))


def defaults_of(block: type[Block]) -> Any:
    """A block that is left out. Blocks are frozen, so all files share one."""
    return Field(default_factory=cache(lambda: block()))


def deep_merge(base: Mapping[str, Any], over: Mapping[str, Any]) -> dict[str, Any]:
    """Mappings merge key by key; any other value of `over`, a list too, replaces the base's."""
    merged = dict(base)
    for key, value in over.items():
        under = merged.get(key)
        both = isinstance(value, dict) and isinstance(under, dict)
        merged[key] = deep_merge(merged[key], value) if both else value
    return merged


def _listed(value: Any) -> Any:
    return value if isinstance(value, (list, tuple)) else [value]


def _lowered(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


Many = Annotated[tuple[T, ...], BeforeValidator(_listed)]
"""A list, for which a lone item may stand."""

Keyword = Annotated[str, BeforeValidator(_lowered)]
"""A word from the format's own vocabulary, in any letter case."""

Name = Annotated[str, Field(pattern=r"\S")]
"""Text that identifies something, and so cannot be blank."""
