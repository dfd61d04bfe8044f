"""Find slides on disk."""

import hashlib
import os
from collections.abc import Iterator, Sequence
from importlib.util import find_spec
from pathlib import Path

from pathjudge.errors import InputError, Problem
from pathjudge.limits import MB
from pathjudge.tabular.files import fold
from pathjudge.text import printable, tidy

SUFFIXES = (
    *(".svs", ".tif", ".tiff", ".ndpi", ".mrxs", ".scn", ".bif"),
    *(".czi", ".vms", ".vmu", ".avs", ".svslide"),
)
FEATURE_SUFFIXES = (".h5", ".hdf5")


def find_slides(sources: Sequence[Path]) -> tuple[dict[str, Path], list[Path]]:
    """The slides by id, and the other files in their folders. A named file is always a slide."""
    found: dict[str, Path] = {}
    others, problems = [], []
    for source in sources:
        if not source.exists():
            problems.append(Problem("there is no such file or folder", str(source)))
        for path in files_below(source) if source.is_dir() else [source]:
            path = Path(os.path.abspath(path))  # noqa: PTH100 - a link's name is the slide's id
            if source.is_dir() and path.suffix.lower() not in SUFFIXES:
                others.append(path)
            elif printable(str(path)) != str(path):
                problems.append(Problem("its name is not plain Unicode. Rename it", str(path)))
            elif (first := found.setdefault(slide_key(path.stem), path)) != path:
                problems.append(Problem(f"has the same id as {first}. Rename one", str(path)))
    if not found and not problems:
        names = ", ".join(map(str, sources))
        problems.append(Problem(f"there are no slides ({', '.join(SUFFIXES)})", names))
    if problems:
        raise InputError(problems)
    return {path.stem: path for path in found.values()}, others


def files_below(folder: Path) -> Iterator[Path]:
    """Hidden files, such as the twins that macOS leaves on shared disks, are passed over."""

    def refuse(error: OSError) -> None:
        raise InputError(f"cannot be read: {error.strerror}", error.filename)

    visited = set()
    for root, folders, names in os.walk(folder, onerror=refuse, followlinks=True):
        if (real := Path(root).resolve()) in visited:
            folders.clear()
            continue
        visited.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        yield from (Path(root, name) for name in sorted(names) if not name.startswith("."))


def slide_key(name: str) -> str:
    """Equal for a slide's id, its file's name and its feature file's, in any letter case."""
    key = fold(tidy(name))
    for suffixes in FEATURE_SUFFIXES, SUFFIXES:
        key = next((key.removesuffix(each) for each in suffixes if key.endswith(each)), key)
    return key


def fingerprint(path: Path) -> str:
    """Tells slides apart without reading gigabytes: their size, and a megabyte in three places."""
    try:
        with path.open("rb") as file:
            size = file.seek(0, os.SEEK_END)
            digest = hashlib.sha256(str(size).encode())
            for start in 0, size // 2, max(0, size - MB):
                file.seek(start)
                digest.update(file.read(MB))
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror}") from None
    return digest.hexdigest()


def lacks_packages() -> bool:
    return not all(map(find_spec, ["torch", "safetensors", "h5py", "openslide"]))
