"""An operation's arguments, read from its signature. A text in `Annotated` is a description."""

import inspect
from collections.abc import Callable, Collection, Iterator
from datetime import date
from enum import Enum
from os import PathLike
from pathlib import Path
from types import GenericAlias, NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from msgspec import Struct

from catalog.model.errors import BadInput, UnknownValue

REQUIRED = inspect.Parameter.empty
MAX_AUTHOR_LENGTH = 254  # that of the longest email address
WHEN = "2026-03-31, 2026-03-31T14:00+02:00, tuesday, 3d or r12; UTC by default."

Ref = Annotated[str, "An id, a qualified name or an unambiguous name."]
Column = Annotated[str | None, "One column of the table."]
DataOnly = Annotated[bool, "Leave out what is only scheduled before or after."]
First = Annotated[int, "The page size, up to 1,000."]
After = Annotated[str | None, "The cursor that the last page gave."]
Author = Annotated[str | None, "Who says so: a token's name, else LINEAGE_USER or your login."]
DryRun = Annotated[bool, "Say what would change; write nothing."]
Reason = Annotated[str, "Why, for whoever sees the result."]

_PLACES = {"path", "file", "folder", "url", "uri"}


class Hint(Struct, frozen=True):
    """A type annotation, taken apart."""

    type: Any  # of a collection, that of its items
    optional: bool
    many: bool
    description: str | None

    @classmethod
    def of(cls, annotation: Any) -> "Hint":
        description = None
        if get_origin(annotation) is Annotated:
            annotation, *notes = get_args(annotation)
            description = next((each for each in reversed(notes) if isinstance(each, str)), None)
        is_union = get_origin(annotation) in (Union, UnionType)
        choices = get_args(annotation) if is_union else (annotation,)
        if get_origin(choices[0]) is Annotated:  # such as `Ref | None`
            inner = cls.of(choices[0])
            optional = inner.optional or NoneType in choices
            return cls(inner.type, optional, inner.many, description or inner.description)
        # Of a union such as `str | Path` or `str | date`, interfaces use the most telling part.
        paths = (each for each in choices if is_a(get_origin(each) or each, PathLike))
        chosen = next(paths, str if str in choices else choices[0])
        many = is_a(get_origin(chosen), Collection) and get_origin(chosen) is not dict
        return cls(get_args(chosen)[0] if many else chosen, NoneType in choices, many, description)


class Argument(Struct, frozen=True):
    name: str
    hint: Hint
    default: Any
    keyword_only: bool = True
    group: str | None = None  # the Struct-typed parameter of which this is a field

    @property
    def names_a_place(self) -> bool:
        """Whether it is a path or a URL, by its type or, in case that is text, by its name."""
        last_word = self.name.rpartition("_")[2].removesuffix("s")
        return self.typed_as is Path or (self.hint.type is str and last_word in _PLACES)

    @property
    def typed_as(self) -> Any:
        """What a command or a query takes for one value, which `checked` then converts."""
        kind = get_origin(self.hint.type) or self.hint.type
        return str if kind in (date, Literal) else Path if is_a(kind, PathLike) else kind

    def as_field(self) -> tuple[Any, ...]:
        of_type = GenericAlias(list, self.hint.type) if self.hint.many else self.hint.type
        if self.default is REQUIRED:
            return self.name, of_type
        return self.name, of_type | None, None

    def checked(self, value: Any) -> Any:
        """A lone text stands for a list of one, and a choice or a date may be given as text."""
        if not self.hint.many:
            return self._one(value)
        return tuple(map(self._one, [value] if isinstance(value, str) else value))

    def _one(self, value: Any) -> Any:
        kind = self.hint.type
        if kind is date and not isinstance(value, date):
            try:
                return date.fromisoformat(value)
            except ValueError:
                raise BadInput(f"`{self.name}` is a date such as 2026-03-31") from None
        choices = (
            kind if is_a(kind, Enum) else get_args(kind) if get_origin(kind) is Literal else ()
        )
        if not (spelt := {str(getattr(each, "value", each)).lower(): each for each in choices}):
            return value
        if (text := str(getattr(value, "value", value)).lower()) not in spelt:
            raise UnknownValue(f"value of `{self.name}`", text, spelt)
        return spelt[text]


def arguments_of(function: Callable[..., Any]) -> Iterator[Argument]:
    """All but the first, with the fields of a Struct-typed parameter in its place."""
    for each in list(inspect.signature(function).parameters.values())[1:]:
        hint = Hint.of(each.annotation)
        if is_a(hint.type, Struct) and not hint.many:
            for field in inspect.signature(hint.type).parameters.values():
                inner = Hint.of(field.annotation)
                yield Argument(field.name, inner, field.default, group=each.name)
        else:
            yield Argument(each.name, hint, each.default, each.kind is each.KEYWORD_ONLY)


def checked_author(name: str) -> str:
    if not 0 < len(name := name.strip()) <= MAX_AUTHOR_LENGTH:
        raise BadInput(f"the author needs a name of 1 to {MAX_AUTHOR_LENGTH} characters")
    return name


def is_a(candidate: object, base: type) -> bool:
    return isinstance(candidate, type) and issubclass(candidate, base)
