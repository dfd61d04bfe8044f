"""A table with the files around it: on disk, in a zip, or uploaded alone."""

import io
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from pathjudge import limits
from pathjudge.errors import InputError
from pathjudge.tabular.archives import Archive, as_archive, table_in
from pathjudge.tabular.columns import Column
from pathjudge.tabular.files import Files, Folder, check_size
from pathjudge.tabular.reader import Table, TableOptions, read_table
from pathjudge.text import storable


@dataclass(frozen=True)
class Upload:
    name: str
    file: BinaryIO

    def read(self, limit: int) -> bytes:
        return _read_within(self.file, limit)


@contextmanager
def open_table(
    source: Path | Upload, columns: Sequence[Column], options: TableOptions, *, usual_name: str
) -> Iterator[tuple[Table, Files]]:
    """An upload's table can name only the files of its own zip, which is never unpacked."""
    with _opened(source) as (name, file):
        archive = as_archive(file, name)
        if archive is not None:
            with archive:
                yield table_in(archive, name, columns, options, usual_name)
            return
        data = _read_within(file, limits.TABLE_BYTES, name)
        files = Folder(source.parent) if isinstance(source, Path) else Archive(None, {}, "")
        yield read_table(data, name, columns, options), files


@contextmanager
def _opened(source: Path | Upload) -> Iterator[tuple[str, BinaryIO]]:
    if isinstance(source, Upload):
        yield storable(source.name), source.file
        return
    name = storable(source.name)
    try:
        file = source.open("rb")
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror}", storable(str(source))) from None
    with file:
        yield name, file if file.seekable() else io.BytesIO(file.read(limits.TABLE_BYTES + 1))


def _read_within(file: BinaryIO, limit: int, name: str | None = None) -> bytes:
    check_size(file.seek(0, os.SEEK_END), limit, name)
    file.seek(0)
    return file.read()
