"""Write into a user's folder, so that no file is ever left half written."""

import os
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from pathjudge.errors import InputError, Problem


def prepare_folder(folder: Path) -> None:
    """Find out now, and not after the run, whether the report can be written."""
    with writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()


def replace_files(folder: Path, files: Mapping[str, bytes], earlier: Iterable[str]) -> None:
    for name, content in files.items():
        prepare_folder((folder / name).parent)
        with replacing(folder / name) as out:
            out.buffer.write(content)
    # A figure or table of an earlier report must not pass for one of this.
    for name in set(earlier) - files.keys():
        with writing(folder / name):
            (folder / name).unlink(missing_ok=True)


@contextmanager
def replacing(path: Path) -> Iterator[TextIO]:
    """Write beside the file and swap at the end, so that no reader finds half of it."""
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    with writing(path):
        try:
            with draft.open("w", encoding="utf-8", newline="") as out:
                yield out
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)


@contextmanager
def writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(Problem(f"cannot be written: {error.strerror}", str(path))) from None
