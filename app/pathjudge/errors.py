"""The errors that pathjudge raises on purpose. The command line and the API translate them."""

from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True)
class Problem:
    """Something wrong with, or worth a warning about, a user's input, and where it is."""

    message: str
    file: str | None = None
    row: int | None = None

    def __str__(self) -> str:
        place = ", ".join(filter(None, [self.file, f"row {self.row}" if self.row else None]))
        return f"{place}: {self.message}" if place else self.message


class PathjudgeError(Exception):
    """The base of all errors. Its text is fit to show to a user."""


class InputError(PathjudgeError):
    """Input that cannot be used. Nothing of it was stored."""

    def __init__(self, problems: str | Problem | Iterable[Problem]) -> None:
        if isinstance(problems, str):
            problems = Problem(problems)
        if isinstance(problems, Problem):
            problems = [problems]
        self.problems = sorted(problems, key=lambda problem: (problem.file or "", problem.row or 0))
        super().__init__("\n".join(map(str, self.problems)))


class TooLargeError(InputError):
    """Input past one of the stated limits."""


class NotFoundError(PathjudgeError):
    """No such dataset, case, model, run or user."""


class ConflictError(PathjudgeError):
    """A request that clashes with what is stored."""


class SignInError(PathjudgeError):
    """A missing, unknown or revoked token."""


class ForbiddenError(PathjudgeError):
    """A role that may not do this."""


class QuotaError(PathjudgeError):
    """More submissions than a day allows."""


class StorageError(PathjudgeError):
    """A database that cannot be opened or written."""
