"""Every failure that a user can cause or repair, each with a code that programs can match."""

from collections.abc import Iterable, Sequence
from os import PathLike


class LineageError(Exception):
    """The base of all our errors. Its message is written for the user and holds no secret."""

    code = "ERROR"
    exit_code = 2


class BadInput(LineageError):
    """A file, an argument or a setting that cannot be used, and where the fault is."""

    code = "BAD_INPUT"

    def __init__(
        self, cause: str, *, file: str | PathLike[str] | None = None, line: int | None = None
    ) -> None:
        self.cause = cause
        self.file = None if file is None else str(file)
        self.line = line
        place = ":".join(str(part) for part in (self.file, line) if part is not None)
        super().__init__(f"{place}: {cause}" if place else cause)


class UnknownValue(BadInput):
    """A filter's value that nothing could have, and that would so give a false all-clear."""

    def __init__(self, what: str, value: str, valid: Iterable[str]) -> None:
        from difflib import get_close_matches

        self.candidates = sorted(map(str, valid))
        close = get_close_matches(value, self.candidates, n=1)
        hint = f" Did you mean {close[0]}?" if close else ""
        listed = ", ".join(self.candidates) or "none"
        super().__init__(f"'{value}' is not a known {what}.{hint} The valid ones are: {listed}.")


class UnknownRef(LineageError):
    """No node has this id or name."""

    code = "NOT_FOUND"

    def __init__(self, ref: str, candidates: Sequence[str] = ()) -> None:
        self.ref = ref
        self.candidates = list(candidates)
        hint = f" Did you mean {' or '.join(candidates)}?" if candidates else ""
        super().__init__(f"Nothing in the catalog is called '{ref}'.{hint}")


class AmbiguousRef(LineageError):
    """Several nodes have this name."""

    code = "AMBIGUOUS"
    _SHOWN = 20

    def __init__(self, ref: str, candidates: Sequence[str]) -> None:
        self.ref = ref
        self.candidates = list(candidates)
        listed = "".join(f"\n  {candidate}" for candidate in candidates[: self._SHOWN])
        if len(candidates) > self._SHOWN:
            listed += f"\n  and {len(candidates) - self._SHOWN} more"
        super().__init__(f"'{ref}' names {len(candidates)} nodes. Use one of these ids:{listed}")


class Refused(LineageError):
    """A request that would do harm unless the user confirms or changes it."""

    code = "REFUSED"


class Unauthenticated(LineageError):
    """A request with no token, or with one that the server does not accept."""

    code = "UNAUTHENTICATED"


class Forbidden(LineageError):
    """A request that this caller may not make."""

    code = "FORBIDDEN"


class Unsupported(LineageError):
    """A feature of the input that we do not implement, and so must not pass over."""

    code = "UNSUPPORTED"


class MissingExtra(LineageError):
    """An optional part that is not installed."""

    code = "MISSING_EXTRA"

    def __init__(self, extra: str, purpose: str) -> None:
        self.extra = extra
        super().__init__(
            f"{purpose} needs the '{extra}' extra. In a checkout, run: pip install '.[{extra}]'"
        )


class Unavailable(LineageError):
    """A database or a service that cannot be reached, or that turned us away."""

    code = "UNAVAILABLE"


class RunFailed(LineageError):
    """A job that started and did not finish. Its table is as it was."""

    code = "RUN_FAILED"
    exit_code = 1


class RevisionChanged(LineageError):
    """A cursor from a revision that the catalog has left behind."""

    code = "REVISION_CHANGED"

    def __init__(self, then: int, now: int) -> None:
        super().__init__(
            f"This cursor is from revision {then}, and the catalog is now at revision {now}. "
            "Start again from the first page."
        )


class TimedOut(LineageError):
    """A question that ran past its time limit. No partial answer is given."""

    code = "TIMEOUT"

    def __init__(self, seconds: float) -> None:
        super().__init__(f"No complete answer within the limit of {seconds:g} s.")


class LimitExceeded(LineageError):
    """An input or a request past a stated limit."""

    code = "LIMIT_EXCEEDED"


class BodyTooLarge(LimitExceeded):
    code = "BODY_TOO_LARGE"


class QueryTooLong(LimitExceeded):
    code = "QUERY_TOO_LONG"


class QueryTooDeep(LimitExceeded):
    code = "QUERY_TOO_DEEP"


class TooManyAliases(LimitExceeded):
    code = "TOO_MANY_ALIASES"


class QueryTooCostly(LimitExceeded):
    code = "QUERY_TOO_COSTLY"


class AnswerTooLarge(LimitExceeded):
    code = "ANSWER_TOO_LARGE"


class IncompatibleFormat(LineageError):
    """Stored data written by a newer release."""

    code = "INCOMPATIBLE_FORMAT"

    def __init__(self, what: str, found: int, supported: int) -> None:
        super().__init__(
            f"{what} has format {found}, and this release reads up to format {supported}. "
            "Upgrade lineage-catalog. Nothing was changed."
        )
