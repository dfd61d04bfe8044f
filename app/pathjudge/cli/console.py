"""Messages for people go to standard error, as plain text that no terminal will obey."""

import signal
from contextlib import suppress
from functools import cache

from rich.console import Console

from pathjudge.text import printable

NOTHING_RAN, UNRESOLVED, INTERRUPTED = 1, 3, 130
"""Exit statuses."""


@cache
def messages() -> Console:
    return Console(stderr=True, markup=False, emoji=False, highlight=False)


def say(message: str, *, style: str | None = None) -> None:
    # A log on a full disk must not end a run that is waiting for that disk to be cleared.
    with suppress(OSError):
        messages().print(printable(message), style=style, soft_wrap=True)


def stop_on_terminate() -> None:
    """Treat the signal with which containers and schedulers stop a process as Ctrl-C."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
