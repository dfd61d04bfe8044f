"""The worker of `serve`. In the same process, a busy one would hold every request up.

It runs `pathjudge worker --companion`, which prints a line once it is ready, looks for work at
each byte of its input, and stops at the end of that input, however the service has ended.
"""

import logging
import subprocess
import sys
import threading
from contextlib import suppress
from typing import Self

from pathjudge.errors import PathjudgeError

log = logging.getLogger(__name__)

_RESTART_SECONDS = 2


class Companion:
    def __init__(self) -> None:
        self._stopping = threading.Event()
        self._keeper = threading.Thread(target=self._keep, name="pathjudge-companion", daemon=True)
        self._process = _spawn()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stopping.set()
        assert self._process.stdin is not None
        self._process.stdin.close()
        self._process.wait()

    def wait_until_ready(self) -> None:
        """From then on, it is started again if it dies."""
        assert self._process.stdout is not None
        if not self._process.stdout.readline():
            raise PathjudgeError("The service's worker could not start.")
        self._keeper.start()

    def nudge(self) -> None:
        assert self._process.stdin is not None
        # One that is started again finds the work by itself.
        with suppress(OSError, ValueError):
            self._process.stdin.write(b".")

    def _keep(self) -> None:
        while True:
            status = self._process.wait()
            if self._stopping.wait(_RESTART_SECONDS):
                return
            log.warning("The worker ended with status %s, and is started again.", status)
            self._process = _spawn()


def _spawn() -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        # -P: a folder called pathjudge in the working directory is not the program.
        [sys.executable, "-P", "-m", "pathjudge", "worker", "--companion"],
        bufsize=0,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        # Ctrl-C is for the service, which then stops its worker.
        process_group=0,
    )
