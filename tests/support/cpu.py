"""A bound on CPU time, which a loaded machine does not change."""

import signal
from contextlib import contextmanager


class TooSlow(BaseException):
    """Not an Exception, which readers would take for a damaged file."""


@contextmanager
def cpu_limit(seconds):
    def stop(*_):
        raise TooSlow(f"more than {seconds} s of CPU")

    before = signal.signal(signal.SIGPROF, stop)
    signal.setitimer(signal.ITIMER_PROF, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.signal(signal.SIGPROF, before)
