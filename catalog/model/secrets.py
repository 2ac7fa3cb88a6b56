"""Keeps credentials out of whatever is stored, stamped or logged."""

import re
from collections.abc import Iterator
from typing import Any

HIDDEN = "***"

_SECRET_NAME = (
    r"(?:[\w.-]*(?:password|passwd|passphrase|secret|credentials?|signature|authorization)"
    r"|[\w.-]*(?:api|access|account|private|secret|subscription|auth|encryption|signing|hmac)"
    r"[_-]?key(?:[_-]?id)?"
    r"|(?![\w.-]*(?:page|next|continuation)[_-]?token)[\w.-]*token"
    r"|pass|pwd|sig|sas)"
)
_SECRET_KEY = re.compile(_SECRET_NAME, re.IGNORECASE)
_USER_INFO = re.compile(r"(?<![a-z0-9+.-])([a-z][a-z0-9+.-]*://)([^\s/?#]*)@", re.IGNORECASE)
# A password with a slash in it, Oracle's login, a header, and webhooks, whose path is the secret.
# Each keeps its group. The bounds keep the search linear.
_SHAPES = re.compile(
    r"(\b(?!https?:)[a-z][a-z0-9+]{1,20}://[^\s/:@]{1,64}:(?!\d+/))[^\s@]{1,200}(?=@)"
    r"|(\bjdbc:oracle:\w{1,8}:[^\s/@]{1,64}/)[^\s@]{1,200}(?=@)"
    r"|(\bauthorization[\"']?\s{0,3}[:=,]\s{0,3}[\"']?(?:bearer|basic|token) )[^\s\"']+"
    r"|(//hooks\.slack\.com/\w{1,20}/|//discord\.com/api/webhooks/|\.office\.com/webhookb2/)\S+",
    re.IGNORECASE,
)
_ASSIGNMENT = re.compile(
    rf"((?<![\w.-]){_SECRET_NAME}(?:\s*(?:=[=>]?|[:!]=|<>)|[\"']\s*:(?=\s*[\"']))\s*"
    r"|[?&](?:key|auth|code)=)"
    r"(''[^'\s][^']*''|(?:'[^']*')+|\"[^\"]*\"|[^\s&;]+)",  # the first is within a literal of SQL
    re.IGNORECASE,
)
_KEYED_CALL = re.compile(
    r"(?:crypt|hmac|hash|digest|fingerprint|(?<![a-z])(?:sha|md5|blake)(?![a-z]))\w{0,30}\s?\(",
    re.IGNORECASE,
)
# An error message may quote SQL that is cut off within a literal.
_BRACKET_OR_LITERAL = re.compile(
    r"""[()]|(?:'(?:\\.|[^'])*+'?)++|"(?:\\.|[^"])*+"?|\$\$.*?(?:\$\$|\Z)""", re.DOTALL
)
_SEPARATOR_OR_MODE = re.compile(
    r"[\W_]{1,5}|.(?:sha-?\d{1,3}|md5|aes|gcm|cbc|ecb|pkcs|none|hex|base64|utf-?8).", re.IGNORECASE
)


def is_secret_name(name: str) -> bool:
    """Whether a key, parameter or variable with this name usually holds a credential."""
    return len(name) < 200 and _SECRET_KEY.fullmatch(name) is not None


def redact(text: str) -> str:
    """Text without the credentials of any URL or connection string, or the keys and salts of SQL.

    >>> redact("postgresql://app:hunter2@db/app?sslmode=require&password=hunter2")
    'postgresql://app:***@db/app?sslmode=require&password=***'
    >>> redact("IF(kind = 'card', SHA2(CONCAT('pepper', '-', number), 256), 'none')")
    "IF(kind = 'card', SHA2(CONCAT('***', '-', number), 256), 'none')"
    """
    may_assign = ":" in text or "=" in text or "'" in text
    if "(" in text and _KEYED_CALL.search(text):
        text = "".join(_without_keys(text))
    if may_assign:
        text = _SHAPES.sub(lambda match: match[match.lastindex or 0] + HIDDEN, text)
    if "@" in text:
        text = _USER_INFO.sub(_without_password, text)
    return _ASSIGNMENT.sub(lambda match: match[1] + HIDDEN, text) if may_assign else text


def redact_value(value: Any) -> Any:
    """A JSON value with its text redacted and the values of secret keys hidden."""
    if isinstance(value, str):
        return redact(value)
    if isinstance(value, list | tuple):
        return [redact_value(item) for item in value]
    if isinstance(value, dict):
        return {
            key: HIDDEN if is_secret_name(str(key)) else redact_value(item)
            for key, item in value.items()
        }
    return value


def _without_keys(sql: str) -> Iterator[str]:
    """Any text within a call that encrypts or hashes may be its key or its salt."""
    copied = position = 0
    while call := _KEYED_CALL.search(sql, position):
        depth, position = 1, call.end()
        while depth and (token := _BRACKET_OR_LITERAL.search(sql, position)):
            position = token.end()
            if token[0] in ("(", ")"):
                depth += 1 if token[0] == "(" else -1
            elif not _SEPARATOR_OR_MODE.fullmatch(token[0]):
                yield f"{sql[copied : token.start()]}'{HIDDEN}'"
                copied = position
        if depth:
            break
    yield sql[copied:]


def _without_password(match: re.Match[str]) -> str:
    scheme, user_info = match.groups()
    user, colon, _ = user_info.partition(":")
    if colon:
        return f"{scheme}{user}:{HIDDEN}@"
    # Over HTTP a lone user name is a token; elsewhere it is a login or a storage container.
    if scheme.lower().startswith("http"):
        return f"{scheme}{HIDDEN}@"
    return match[0]
