"""The ways to mask a value."""

import base64
import hashlib
import os
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

from sqlglot import exp

from catalog.model.errors import BadInput, Unsupported
from catalog.model.masks import Mask
from catalog.olc.contract import NO_MASK, FieldDefinition
from ingest_jobs.contracts.expressions import sql
from ingest_jobs.salts import KEY_VARIABLE

REDACTED = "***REDACTED***"

_LOOKS = {"hash": "^[0-9a-f]{64}$", "encrypt": "^enc:", "tokenize": "^tok:"}

_SLOT = re.compile(r"\{(first\d+|last\d+|domain)\}")
_DIGITS = "REGEXP_REPLACE(:x, '[^0-9]', '')"
_DOMAIN = "REGEXP_EXTRACT(:x, '@([^@]*)$', 1)"
_EMAIL = f"CONCAT(CASE WHEN INSTR(:x, '@') > 2 THEN LEFT(:x, 1) ELSE '' END, '***@', {_DOMAIN})"
_PHONE = f"CONCAT('***-***-', RIGHT({_DIGITS}, 4))"
_ENDS = (
    "CASE WHEN LENGTH(:x) > 2 THEN CONCAT(LEFT(:x, 1), REPEAT('*', LENGTH(:x) - 2), RIGHT(:x, 1)) "
    "ELSE REPEAT('*', LENGTH(:x)) END"
)
_PARTIAL = (
    f"CASE WHEN INSTR(:x, '@') > 0 THEN {_EMAIL} WHEN LENGTH({_DIGITS}) >= 7 THEN {_PHONE} "
    f"ELSE {_ENDS} END"
)
_NAMED_FORMATS = {"email": None, "phone": None, "card": "****{last4}", "ssn": "***-**-{last4}"}


@dataclass(frozen=True)
class Masker:
    strategy: str
    format: str | None = None
    spares_masked: bool = False  # some values may be masked this way already

    @classmethod
    def of(cls, field: FieldDefinition) -> Self | None:
        if not field.masking or field.masking in NO_MASK:
            return None
        strategy = Mask.named(field.masking)
        if strategy is None:
            raise Unsupported(f"the masking strategy '{field.masking}'")
        if field.pii_vault and strategy == "tokenize":
            raise Unsupported("`pii_vault`")
        format_ = field.masking_format if strategy == "partial" else None
        format_ = _NAMED_FORMATS.get((format_ or "").lower(), format_)
        if format_ and not _SLOT.search(format_):
            raise Unsupported(f"the masking format '{format_}'")
        return cls(strategy.value, format_)

    def expression(self, text: exp.Expr, salt: exp.Expr | None) -> exp.Expr:
        """For the strategies that have a `function`, the text on which it is to work."""
        match self.strategy:
            case "hash":
                masked = sql("SHA2(CONCAT(:salt, :x), 256)", salt=salt, x=text)
            case "redact":
                masked = exp.Literal.string(REDACTED)
            case "partial":
                masked = _formatted(self.format, text) if self.format else sql(_PARTIAL, x=text)
            case _:
                return text
        if self.spares_masked and (looks := _LOOKS.get(self.strategy)):
            template = "CASE WHEN :x RLIKE :looks THEN :x ELSE :masked END"
            masked = sql(template, x=text, looks=looks, masked=masked)
        return sql("CASE WHEN :x IS NOT NULL THEN :masked END", x=text, masked=masked)

    def function(self) -> Callable[[str], str] | None:
        """Closures, which Spark can send to workers on which this package is not installed."""
        if self.strategy not in ("encrypt", "tokenize"):
            return None
        secret = os.environ.get(KEY_VARIABLE, "").encode()
        if not secret:
            raise BadInput(f"masking by {self.strategy} needs a key. Set {KEY_VARIABLE}")
        fernet_key = base64.urlsafe_b64encode(hashlib.sha256(secret).digest())
        token_key = hashlib.sha512(secret).digest()
        spares = self.spares_masked

        def encrypt(value: str) -> str:
            from cryptography.fernet import Fernet

            if spares and value.startswith("enc:"):
                return value
            return "enc:" + Fernet(fernet_key).encrypt(value.encode()).decode()

        def tokenize(value: str) -> str:
            from cryptography.hazmat.primitives.ciphers.aead import AESSIV

            if spares and value.startswith("tok:"):
                return value
            return "tok:" + AESSIV(token_key).encrypt(value.encode(), None).hex()

        return encrypt if self.strategy == "encrypt" else tokenize


def _formatted(format_: str, text: exp.Expr) -> exp.Expr:
    """A value so short that the format would show all of it is starred instead."""
    parts: list[exp.Expr] = []
    shown = 0
    for number, piece in enumerate(_SLOT.split(format_)):
        if number % 2 == 0:
            parts.append(exp.Literal.string(piece))
        elif piece == "domain":
            parts.append(sql(_DOMAIN, x=text))
        else:
            size = int(piece.lstrip("firstla"))
            parts.append(
                sql("LEFT(:x, :n)" if piece[0] == "f" else "RIGHT(:x, :n)", x=text, n=size)
            )
            shown += size
    return sql(
        "CASE WHEN LENGTH(:x) > :shown THEN :masked ELSE REPEAT('*', LENGTH(:x)) END",
        x=text,
        shown=shown,
        masked=exp.func("CONCAT", *parts, dialect="spark"),
    )
