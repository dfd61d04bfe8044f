"""Measure how often a vision-language model names the right diagnosis.

The names in ``__all__`` are the public Python interface. Everything else may change.
"""

from pathjudge.errors import InputError, PathjudgeError

__all__ = ["InputError", "PathjudgeError"]
