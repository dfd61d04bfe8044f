"""Measure how often a vision-language model names the right diagnosis.

The names in ``__all__``, here and in ``pathjudge.stats``, are the public Python interface.
Everything else may change.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from pathjudge.errors import InputError, PathjudgeError

__all__ = ["Analysis", "InputError", "PathjudgeError", "Report", "evaluate", "report", "stats"]

if TYPE_CHECKING:
    from pathjudge import stats
    from pathjudge.api import evaluate, report
    from pathjudge.diagnosis.report.schema import Report
    from pathjudge.diagnosis.results.analysis import Analysis
else:
    # Every command imports this package, and --help must not wait for the database's libraries.
    def __getattr__(name: str) -> object:
        if name == "stats":
            return import_module("pathjudge.stats")
        if name in __all__:
            return getattr(import_module("pathjudge.api"), name)
        raise AttributeError(f"module 'pathjudge' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__
