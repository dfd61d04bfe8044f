"""The files of patches: checked before any work, and then read a few ahead of the model."""

import hashlib
import os
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

from PIL import Image

from pathjudge import limits
from pathjudge.classifiers.patches.cache import Cache
from pathjudge.classifiers.patches.dataset import Patch
from pathjudge.errors import InputError, Problem
from pathjudge.images.prepare import read_rgb
from pathjudge.observer import Count
from pathjudge.tabular.files import Folder
from pathjudge.text import digest, plural

T = TypeVar("T")
Made = TypeVar("Made")

_READABLE = digest("readable", 1)
_FILES_AT_ONCE = 256
_MOST_THREADS = 8


def ahead(work: Callable[[T], Made], items: Iterable[T], *, by: int) -> Iterator[Made]:
    """In order, from threads that are never more than ``by`` items ahead."""
    pool, waiting = (
        ThreadPoolExecutor(min(_MOST_THREADS, os.cpu_count() or 1)),
        deque[Future[Made]](),
    )
    try:
        for item in items:
            waiting.append(pool.submit(work, item))
            if len(waiting) > by:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def check_files(patches: Sequence[Patch], cache: Cache, count: Count) -> list[str | Problem]:
    """Each file's digest, or why it cannot be read. Content that was read before is not decoded."""

    def sha256(patch: Patch) -> str | Problem:
        try:
            return hashlib.sha256(_bytes(patch)).hexdigest()
        except InputError as error:
            return Problem(str(error), patch.id)

    def decoded(pair: tuple[Patch, str | Problem, bool]) -> str | Problem:
        patch, key, is_new = pair
        try:
            if is_new and isinstance(key, str):
                load(patch, key)
        except InputError as error:
            return error.problems[0]
        return key

    found: list[str | Problem] = []
    for start in range(0, len(patches), _FILES_AT_ONCE):
        some = patches[start : start + _FILES_AT_ONCE]
        keys = list(ahead(sha256, some, by=_MOST_THREADS))
        new = [isinstance(key, str) and cache.get(_READABLE, key) is None for key in keys]
        keys = list(ahead(decoded, zip(some, keys, new, strict=True), by=_MOST_THREADS))
        fresh = [key for key, is_new in zip(keys, new, strict=True) if is_new]
        cache.put(_READABLE, {key: b"" for key in fresh if isinstance(key, str)})
        found += keys
        count({"checking files": (len(found), len(patches))})
    return found


def load(patch: Patch, sha256: str) -> Image.Image:
    try:
        if hashlib.sha256(data := _bytes(patch)).hexdigest() != sha256:
            raise InputError("it changed while the command ran; run the command again")
        return read_rgb(data)
    except InputError as error:
        raise InputError(Problem(str(error), patch.id)) from None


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
