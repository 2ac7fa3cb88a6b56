"""Fills `${VAR}`, `${VAR:-default}` and `{name}`. The shell's variables are never read."""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from catalog.model.secrets import HIDDEN, is_secret_name, redact
from catalog.olc.yaml_file import Document, FieldPath, field_name

MAX_FILLED = 5_000_000  # characters that all of a file's placeholders may stand for
MAX_CHAIN = 20  # variables, or defaults, that may each be given in terms of the next

_COLLECTIONS = (dict, list)
_NAMED = re.compile(r"(?<![${])\{([A-Za-z_]\w*)\}")
_INNERMOST_GIVEN = re.compile(r"\$\{([A-Za-z_]\w*)(?::?-((?:[^{}]|(?<!\$)\{\w+\})*))?\}")
_UNFILLED = re.compile(r"\$\{[A-Za-z_]\w*|(?<!\{)\{[A-Za-z_]\w*\}")
_SECRET_VARIABLE = re.compile(
    r"(?i:secret|passw|passphrase|webhook"
    r"|(?:^|_)(?:pass|pwd?|salt|pepper|tok|pat|jwt|auth|bearer|creds?|cookie|sas|sig)$)"
    r"|(?:^|_)KEY$"
)
# While defaults are worked through, a chosen `${VAR}` is set aside between two noncharacters.
_SET_ASIDE = re.compile("\ufdd0(\\w+)\ufdd1")


class _ExpansionLimit(Exception):
    """Expanding a value would not end, or would not fit in memory."""


class Variables:
    """The values for one file's placeholders. One that has no value stays as it is written.

    `given` is what the user set, and fills both forms. `declared` is what the mesh sets, and
    fills `{name}` where the user has not. With `hide_secrets`, a variable that is named like a
    credential is filled with `***`, so that nothing made from the file can hold its value.
    """

    def __init__(
        self,
        given: Mapping[str, str],
        declared: Mapping[str, str] | None = None,
        *,
        hide_secrets: bool = False,
    ) -> None:
        self._given = given
        self._named = {**(declared or {}), **given}
        self._hide_secrets = hide_secrets
        self._filled: dict[str, str] = {}
        self._budget = MAX_FILLED

    def within(
        self, declared: Mapping[str, str] | None = None, **coordinates: str | None
    ) -> "Variables":
        """These variables and more. Not even the user overrides a coordinate such as `domain`."""
        inner = Variables(self._given, hide_secrets=self._hide_secrets)
        fixed = {name: value for name, value in coordinates.items() if value}
        inner._named = {**(declared or {}), **self._named, **fixed}
        return inner

    def get(self, name: str, document: Document) -> str | None:
        """The value of `{name}`, if it has one."""
        return self.fill(f"{{{name}}}", document) if name in self._named else None

    def state(self) -> object:
        """All that decides how a file is filled, without the secrets that are hidden."""
        scopes = (self._given, self._named)
        return [sorted((k, self._shown(k, v)) for k, v in scope.items()) for scope in scopes]

    def fill(self, value: Any, document: Document, path: FieldPath = ()) -> Any:
        """A plain copy of a value from this place in a document, with its text filled."""
        self._budget = MAX_FILLED
        return self._copy(value, document, path)

    def _copy(self, value: Any, document: Document, path: FieldPath) -> Any:
        if isinstance(value, dict):
            copy = dict(value)
            for key, item in value.items():
                is_open = "{" in item if type(item) is str else isinstance(item, _COLLECTIONS)
                if is_open and not _has_own_placeholders(key):
                    copy[key] = self._copy(item, document, (*path, key))
            return copy
        if isinstance(value, list):
            return [self._copy(item, document, (*path, at)) for at, item in enumerate(value)]
        if not isinstance(value, str) or "{" not in value:
            return value
        try:
            return self._text(value, ())
        except _ExpansionLimit as fault:
            cause = f"{field_name(path)}: {fault}" if path else str(fault)
            raise document.error(path, cause) from None

    def _text(self, text: str, chain: tuple[str, ...]) -> str:
        if "${" in text:
            text = self._with_given(text)
        return _NAMED.sub(lambda match: self._spend(self._value(match[1], chain)), text)

    def _value(self, name: str, chain: tuple[str, ...]) -> str:
        if name not in self._named or chain[-1:] == (name,):
            return f"{{{name}}}"
        if name not in self._filled:
            if name in chain or len(chain) >= MAX_CHAIN:
                raise _ExpansionLimit(
                    f"the variables {' → '.join((*chain, name))} never reach a value"
                )
            self._filled[name] = self._text(self._shown(name, self._named[name]), (*chain, name))
        return self._filled[name]

    def _with_given(self, text: str) -> str:
        """Works from the inside out. A value is not read for more `${…}`."""
        for _ in range(MAX_CHAIN):
            text, count = _INNERMOST_GIVEN.subn(self._chosen, text)
            if not count:
                return _SET_ASIDE.sub(lambda match: self._spend(self._given_value(match[1])), text)
        raise _ExpansionLimit(f"defaults are nested deeper than the limit of {MAX_CHAIN}")

    def _chosen(self, match: re.Match[str]) -> str:
        name, default = match[1], match[2]
        if default is None or self._given.get(name):
            return f"\ufdd0{name}\ufdd1"
        return self._shown(name, default)

    def _given_value(self, name: str) -> str:
        return self._shown(name, self._given[name]) if name in self._given else f"${{{name}}}"

    def _shown(self, name: str, value: str) -> str:
        if not self._hide_secrets:
            return value
        return HIDDEN if _is_secret(name) else redact(value)

    def _spend(self, text: str) -> str:
        self._budget -= len(text)
        if self._budget < 0:
            raise _ExpansionLimit(
                f"placeholders expand past the limit of {MAX_FILLED:,} characters"
            )
        return text


def unfilled(text: str) -> list[str]:
    """The names of the placeholders that are left in a text.

    >>> unfilled("/Volumes/${DEV_CATALOG}/{landing}/trips")
    ['DEV_CATALOG', 'landing']
    """
    return list(dict.fromkeys(found.strip("${}") for found in _UNFILLED.findall(text)))


@lru_cache(maxsize=1024)
def _is_secret(name: str) -> bool:
    return is_secret_name(name) or _SECRET_VARIABLE.search(name) is not None


def _has_own_placeholders(key: str) -> bool:
    """In a masking format, `{domain}` is the domain of an email address."""
    return key == "masking_format" or key.endswith("_template")
