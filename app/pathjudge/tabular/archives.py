"""A zip of a table and its files. It is read in place, and never unpacked to disk."""

import zipfile
import zlib
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import PurePosixPath
from posixpath import dirname, join, normpath
from typing import BinaryIO

from pathjudge import limits
from pathjudge.errors import InputError, TooLargeError
from pathjudge.tabular.columns import Column
from pathjudge.tabular.files import Files, check_size, fold
from pathjudge.tabular.header import NoHeaderError
from pathjudge.tabular.reader import Table, TableOptions, read_table
from pathjudge.text import shorten

_TABLE_SUFFIXES = (".csv", ".tsv", ".tab", ".txt", ".xlsx", ".xlsm", ".json", ".jsonl", ".ndjson")


class Archive:
    def __init__(
        self, archive: zipfile.ZipFile | None, members: Mapping[str, zipfile.ZipInfo], table: str
    ) -> None:
        """Paths start at the member called ``table``."""
        self._archive, self._members = archive, members
        self.names = members.keys()
        spellings = [table, *(_spellings(members[table]) if archive else ())]
        self._folders = list(dict.fromkeys(map(dirname, spellings)))
        self.absence = "not found" + (
            " in the zip" if archive else "; upload a zip of table and images"
        )
        self._alike = defaultdict(set)
        for name, member in members.items():
            for spelling in _spellings(member):
                self._alike[fold(spelling)].add(name)

    def find(self, path: str) -> str | None:
        if path.startswith("/"):
            return None
        for folder in self._folders:
            name = normpath(join(folder, path))
            if name in self._members:
                return name
            if alike := self._alike.get(fold(name)):
                return next(iter(alike)) if len(alike) == 1 else None
        return None

    def read(self, found: str, limit: int) -> bytes:
        assert self._archive is not None
        return _unpack(self._archive, self._members[found], limit)


def _spellings(member: zipfile.ZipInfo) -> Iterator[str]:
    """A zip need not say how its names are encoded, and those from Windows and macOS do not.

    The likeliest comes first.
    """
    names = []
    if not member.flag_bits & 0x800 and not member.filename.isascii():
        for page in "utf-8", "cp437", "cp850", "cp852", "cp857", "cp866", "cp932", "gbk", "cp949":
            with suppress(UnicodeError):
                names.append(member.filename.encode("cp437").decode(page))
    return (normpath(name.replace("\\", "/")) for name in names or [member.filename])


def _unpack(
    archive: zipfile.ZipFile, member: zipfile.ZipInfo, limit: int, name: str | None = None
) -> bytes:
    check_size(member.file_size, limit, name)
    if member.flag_bits & 1:
        raise InputError("the zip is protected by a password", name)
    # zipfile bounds the memory for these two methods only.
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise InputError("packed with an unusual method; zip it with Deflate", name)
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
        raise InputError(f"damaged inside the zip ({error})", name) from None


def as_archive(file: BinaryIO, name: str) -> zipfile.ZipFile | None:
    file.seek(0)
    if file.read(4) not in (b"PK\x03\x04", b"PK\x05\x06"):
        return None
    try:
        archive = zipfile.ZipFile(file)
    except (zipfile.BadZipFile, OSError, ValueError, NotImplementedError):
        raise InputError("the file is damaged or was cut short", name) from None
    names = set(archive.namelist())
    if "[Content_Types].xml" in names or {"mimetype", "content.xml"} <= names:
        return None
    if len(archive.infolist()) > limits.ZIP_ENTRIES:
        raise TooLargeError(f"the zip has more than {limits.ZIP_ENTRIES:,} files", name)
    if sum(member.file_size for member in archive.infolist()) > limits.UNPACKED_BYTES:
        limit = limits.show_bytes(limits.UNPACKED_BYTES)
        raise TooLargeError(f"the zip unpacks to more than {limit}", name)
    return archive


def _members(archive: zipfile.ZipFile, name: str) -> dict[str, zipfile.ZipInfo]:
    members = {}
    for member in archive.infolist():
        path = next(_spellings(member))
        parts = path.split("/")
        litter = "__MACOSX" in parts or parts[-1].startswith((".", "~$"))
        if member.filename.endswith(("/", "\\")) or litter or parts[0] in ("", ".."):
            continue
        if path in members:
            raise InputError(f"the zip holds two files called {path!r}", name)
        members[path] = member
    return members


def table_in(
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
        raise InputError("the zip holds no CSV, TSV, XLSX or JSON table", name)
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
            raise InputError(message, name)
    if not rivals:
        raise min(others.values(), key=lambda error: len(error.problems))
    [(path, table)] = rivals.items()
    if isinstance(table, InputError):
        raise table
    if passed_over := [other for other in others if not other.lower().endswith(".txt")]:
        listed = shorten(", ".join(passed_over), 200)
        table.warn(None, f"this file was read, and not {listed}, where columns are missing")
    return table, Archive(archive, members, path)
