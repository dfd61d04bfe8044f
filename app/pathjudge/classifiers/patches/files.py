"""The files of patches: checked before any work, and again when they are read."""

import hashlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import compress
from pathlib import Path

from PIL import Image

from pathjudge import limits
from pathjudge.classifiers.ahead import READERS
from pathjudge.classifiers.patches.cache import Cache
from pathjudge.classifiers.patches.dataset import Patch
from pathjudge.errors import InputError, Problem
from pathjudge.images.prepare import read_rgb
from pathjudge.observer import Count
from pathjudge.tabular.files import Folder
from pathjudge.text import digest, plural

_READABLE = digest("readable", 1)
_FILES_AT_ONCE = 256


def check_files(patches: Sequence[Patch], cache: Cache, count: Count) -> list[str | Problem]:
    """Each file's digest, or why it cannot be read. Content that was read before is not decoded."""

    def sha256(patch: Patch) -> str | Problem:
        try:
            return hashlib.sha256(_bytes(patch)).hexdigest()
        except InputError as error:
            return Problem(str(error), patch.id)

    def decoded(patch: Patch, key: str | Problem, is_new: bool) -> str | Problem:
        try:
            if is_new and isinstance(key, str):
                load(patch, key)
        except InputError as error:
            return error.problems[0]
        return key

    found: list[str | Problem] = []
    with ThreadPoolExecutor(READERS) as pool:
        for start in range(0, len(patches), _FILES_AT_ONCE):
            some = patches[start : start + _FILES_AT_ONCE]
            keys = list(pool.map(sha256, some))
            new = [isinstance(key, str) and cache.get(_READABLE, key) is None for key in keys]
            keys = list(pool.map(decoded, some, keys, new))
            cache.put(_READABLE, {key: b"" for key in compress(keys, new) if isinstance(key, str)})
            found += keys
            count({"checking files": (len(found), len(patches))})
    return found


def load(patch: Patch, sha256: str) -> Image.Image:
    try:
        if hashlib.sha256(data := _bytes(patch)).hexdigest() != sha256:
            raise InputError("it changed while the command ran; run the command again")
        return read_rgb(data)
    except InputError as error:
        raise InputError(str(error), patch.id) from None


def copies(patches: Sequence[Patch], digests: Sequence[str]) -> Iterator[Problem]:
    """Identical files count twice, and one of them is sure to be wrong if their labels differ."""
    first: dict[str, Patch] = {}
    pairs: dict[bool, list[tuple[Patch, Patch]]] = defaultdict(list)
    for patch, key in zip(patches, digests, strict=True):
        if (earlier := first.setdefault(key, patch)) is not patch:
            pairs[earlier.code == patch.code].append((earlier, patch))
    for agree, found in pairs.items():
        yield Problem(
            f"Counted as patches of their own: {plural(len(found), 'file')} identical to another "
            f"with {'the same' if agree else 'a different'} label, such as {found[0][0].id} and "
            f"{found[0][1].id}."
        )


def _bytes(patch: Patch) -> bytes:
    return Folder(Path()).read(patch.path, limits.IMAGE_BYTES)
