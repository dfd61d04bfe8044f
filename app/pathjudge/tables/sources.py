"""A table with the files around it: on disk, in a zip, or uploaded alone."""

import io
import os
import re
import unicodedata
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path, PurePosixPath
from posixpath import normpath
from typing import BinaryIO, Protocol
from urllib.parse import unquote

from pathjudge import limits
from pathjudge.errors import InputError, Problem, TooLargeError
from pathjudge.tables.columns import Column
from pathjudge.tables.header import NoHeaderError
from pathjudge.tables.reader import Table, TableOptions, read_table
from pathjudge.text import shorten, storable

_TABLE_SUFFIXES = (".csv", ".tsv", ".tab", ".txt", ".xlsx", ".xlsm", ".json", ".jsonl", ".ndjson")


class Files(Protocol):
    """The files that a table may name. Paths use forward slashes and start at the table."""

    absence: str
    """What to say of a file that is not there."""

    def find(self, path: str) -> str | None:
        """The file's name for ``read``. Case and Unicode form are overlooked, as on macOS."""

    def read(self, found: str, limit: int) -> bytes: ...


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
        archive = _as_archive(file, name)
        if archive is not None:
            with archive:
                yield _table_in(archive, name, columns, options, usual_name)
            return
        data = _read_within(file, limits.TABLE_BYTES, name)
        files = _Folder(source.parent) if isinstance(source, Path) else _Archive(None, {}, "")
        yield read_table(data, name, columns, options), files


def locate(files: Files, written: str) -> tuple[str, bool] | None:
    """Find a path as people write it. The flag says that only its last parts matched."""
    path = written.strip("\"'").replace("\\", "/")
    if path.lower().startswith("file:"):
        path = unquote(re.sub(r"(?i)^file:(//)?", "", path))
    if found := files.find(path):
        return found, False
    # A full path from the computer where the table was made.
    if re.match(r"[A-Za-z]:/|/", path) and ".." not in path.split("/"):
        parts = [part for part in path.split("/") if part]
        for start in range(1, len(parts)):
            if found := files.find("/".join(parts[start:])):
                return found, True
    return None


@contextmanager
def _opened(source: Path | Upload) -> Iterator[tuple[str, BinaryIO]]:
    if isinstance(source, Upload):
        yield storable(source.name), source.file
        return
    name = storable(source.name)
    try:
        file = source.open("rb")
    except OSError as error:
        raise InputError(
            Problem(f"cannot be read: {error.strerror}", storable(str(source)))
        ) from None
    with file:
        yield name, file if file.seekable() else io.BytesIO(file.read(limits.TABLE_BYTES + 1))


def _read_within(file: BinaryIO, limit: int, name: str | None = None) -> bytes:
    _check_size(file.seek(0, os.SEEK_END), limit, name)
    file.seek(0)
    return file.read()


def _check_size(size: int, limit: int, name: str | None = None) -> None:
    if size > limit:
        raise TooLargeError(Problem(f"the file is larger than {limits.show_bytes(limit)}", name))


def _fold(path: str) -> str:
    return unicodedata.normalize("NFC", path).casefold()


class _Folder:
    absence = "not found"

    def __init__(self, root: Path) -> None:
        self._root = root
        self._listing: Callable[[Path], dict[str, list[str]]] = cache(self._list)

    @staticmethod
    def _list(folder: Path) -> dict[str, list[str]]:
        names = defaultdict(list)
        with suppress(OSError):
            for entry in folder.iterdir():
                names[_fold(os.fsencode(entry.name).decode(errors="replace"))].append(entry.name)
        return names

    def find(self, path: str) -> str | None:
        # Opening a UNC path would call out to another computer.
        if path.startswith("//"):
            return None
        found = self._root
        with suppress(OSError, ValueError):
            for part in PurePosixPath(path).parts:
                if (found / part).exists():
                    found /= part
                elif len(alike := self._listing(found).get(_fold(part), [])) == 1:
                    found /= alike[0]
                else:
                    return None
            if found.is_file():
                return str(found)
        return None

    def read(self, found: str, limit: int) -> bytes:
        try:
            _check_size(Path(found).stat().st_size, limit)
            return Path(found).read_bytes()
        except OSError as error:
            raise InputError(f"cannot be read: {error.strerror}") from None


class _Archive:
    def __init__(
        self, archive: zipfile.ZipFile | None, members: Mapping[str, zipfile.ZipInfo], folder: str
    ) -> None:
        self._archive, self._members, self._folder = archive, members, folder
        self.absence = "not found" + (
            " in the zip" if archive else "; upload a zip of table and images"
        )
        self._alike = defaultdict(set)
        for name, member in members.items():
            for spelling in _spellings(name, member):
                self._alike[_fold(spelling)].add(name)

    def find(self, path: str) -> str | None:
        name = normpath(f"{self._folder}/{path}" if self._folder else path)
        if path.startswith("/"):
            return None
        if name in self._members:
            return name
        alike = self._alike.get(_fold(name), set())
        return next(iter(alike)) if len(alike) == 1 else None

    def read(self, found: str, limit: int) -> bytes:
        assert self._archive is not None
        return _unpack(self._archive, self._members[found], limit)


def _spellings(name: str, member: zipfile.ZipInfo) -> Iterator[str]:
    """A zip need not say how its names are encoded, and those from Windows and macOS do not."""
    yield name
    if not member.flag_bits & 0x800 and not name.isascii():
        for page in "utf-8", "cp850", "cp852", "cp857", "cp866", "cp932", "gbk", "cp949":
            with suppress(UnicodeError):
                yield name.encode("cp437").decode(page)


def _unpack(
    archive: zipfile.ZipFile, member: zipfile.ZipInfo, limit: int, name: str | None = None
) -> bytes:
    _check_size(member.file_size, limit, name)
    if member.flag_bits & 1:
        raise InputError(Problem("the zip is protected by a password", name))
    # zipfile bounds the memory for these two methods only.
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise InputError(Problem("packed with an unusual method; zip it with Deflate", name))
    try:
        with archive.open(member) as file:
            return file.read(member.file_size + 1)
    except (
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        OSError,
        ValueError,
        NotImplementedError,
    ) as error:
        raise InputError(Problem(f"damaged inside the zip ({error})", name)) from None


def _as_archive(file: BinaryIO, name: str) -> zipfile.ZipFile | None:
    file.seek(0)
    if file.read(4) not in (b"PK\x03\x04", b"PK\x05\x06"):
        return None
    try:
        archive = zipfile.ZipFile(file)
    except (zipfile.BadZipFile, OSError, ValueError, NotImplementedError):
        raise InputError(Problem("the file is damaged or was cut short", name)) from None
    names = set(archive.namelist())
    if "[Content_Types].xml" in names or {"mimetype", "content.xml"} <= names:
        return None
    if len(archive.infolist()) > limits.ZIP_ENTRIES:
        raise TooLargeError(Problem(f"the zip has more than {limits.ZIP_ENTRIES:,} files", name))
    if sum(member.file_size for member in archive.infolist()) > limits.UNPACKED_BYTES:
        limit = limits.show_bytes(limits.UNPACKED_BYTES)
        raise TooLargeError(Problem(f"the zip unpacks to more than {limit}", name))
    return archive


def _members(archive: zipfile.ZipFile, name: str) -> dict[str, zipfile.ZipInfo]:
    members = {}
    for member in archive.infolist():
        path = normpath(member.filename.replace("\\", "/"))
        parts = path.split("/")
        litter = "__MACOSX" in parts or parts[-1].startswith((".", "~$"))
        if member.filename.endswith(("/", "\\")) or litter or parts[0] in ("", ".."):
            continue
        if path in members:
            raise InputError(Problem(f"the zip holds two files called {path!r}", name))
        members[path] = member
    return members


def _table_in(
    archive: zipfile.ZipFile,
    name: str,
    columns: Sequence[Column],
    options: TableOptions,
    usual_name: str,
) -> tuple[Table, Files]:
    members = _members(archive, name)
    paths = [path for path in members if path.lower().endswith(_TABLE_SUFFIXES)]
    paths = [path for path in paths if PurePosixPath(path).stem.lower() == usual_name] or paths
    if not paths:
        raise InputError(Problem("the zip holds no CSV, TSV, XLSX or JSON table", name))
    # Deeper down lie the notes that cameras and scanners save beside each image.
    top = min(path.count("/") for path in paths)
    rivals: dict[str, Table | InputError] = {}
    others: dict[str, NoHeaderError] = {}
    for path in [path for path in paths if path.count("/") <= top + 1][:200]:
        try:
            data = _unpack(archive, members[path], limits.TABLE_BYTES, path)
            rivals[path] = read_table(data, path, columns, options)
        except TooLargeError:
            raise
        except NoHeaderError as error:
            others[path] = error
        except InputError as error:
            # A table with a fault is still a table: another must not be read in its place.
            rivals[path] = error
        if len(rivals) > 1:
            names = " and ".join(map(repr, rivals))
            message = f"{names} could each be the table. Keep one, or call it {usual_name}.csv"
            raise InputError(Problem(message, name))
    if not rivals:
        raise min(others.values(), key=lambda error: len(error.problems))
    [(path, table)] = rivals.items()
    if isinstance(table, InputError):
        raise table
    if passed_over := [other for other in others if not other.lower().endswith(".txt")]:
        listed = shorten(", ".join(passed_over), 200)
        table.warn(None, f"this file was read, and not {listed}, where columns are missing")
    return table, _Archive(archive, members, path.rpartition("/")[0])
