"""A throwaway Postgres server on loopback."""

import os
import shutil
import socket
import subprocess
import tempfile
import uuid
from contextlib import contextmanager, suppress
from pathlib import Path

import psycopg


def find_programs():
    """The folder with initdb: on the PATH, or where Debian keeps it."""
    found = [*sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb")), shutil.which("initdb")]
    return next((Path(path).resolve().parent for path in reversed(found) if path), None)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class Postgres:
    def __init__(self, programs, *, fsync=False):
        self._programs, self._fsync = programs, fsync
        self._folder = Path(tempfile.mkdtemp(prefix="pathjudge-postgres-"))
        self._port = free_port()
        # Postgres refuses to run as root.
        self._user = "nobody" if hasattr(os, "geteuid") and os.geteuid() == 0 else None

    def __enter__(self):
        if self._user:
            shutil.chown(self._folder, self._user)
        self._run("initdb", "-U", "test", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync")
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self._folder)

    def start(self):
        # A zone other than UTC, so that a time read as local shows up.
        options = f"-p {self._port} -h 127.0.0.1 -k '' -c timezone=Asia/Kolkata"
        options += "" if self._fsync else " -c fsync=off"
        self._run("pg_ctl", "start", "-w", "-l", str(self._folder / "log"), "-o", options)

    def stop(self):
        self._run("pg_ctl", "stop", "-w", "-m", "immediate")

    @contextmanager
    def full_disk(self):
        """No file can be written. As on a real full disk, Postgres ends when its log cannot."""
        leader = (self._folder / "data" / "postmaster.pid").read_text().split()[0]
        children = Path(f"/proc/{leader}/task/{leader}/children").read_text().split()
        for pid in leader, *children:
            subprocess.run(["prlimit", f"--pid={pid}", "--fsize=0:"], user=self._user)
        try:
            yield
        finally:
            with suppress(subprocess.CalledProcessError):
                self.stop()
            self.start()

    def new_database(self, like=None):
        name = f"test_{uuid.uuid4().hex}"
        server = f"postgresql://test@127.0.0.1:{self._port}"
        template = like.rpartition("/")[2] if like else "template1"
        with psycopg.connect(f"{server}/postgres", autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name} TEMPLATE {template}")
        return f"{server}/{name}"

    def _run(self, program, *arguments):
        command = [self._programs / program, "-D", self._folder / "data", *arguments]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL, user=self._user, cwd="/")
