"""HDF5 files of ``features`` (N × D) and ``coords`` (N × 2), as CLAM and TRIDENT write them."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from pydantic import ValidationError

from pathjudge.classifiers.slides.bags import Features
from pathjudge.classifiers.slides.files import FEATURE_SUFFIXES, files_below, slide_key
from pathjudge.classifiers.slides.tiling import Origin
from pathjudge.errors import InputError
from pathjudge.stats.arrays import Integers
from pathjudge.text import shorten

_ORIGIN, _SIDE = "pathjudge", "patch_size_level0"

Cut = tuple[float, float]
"""The magnification of a file's tiles and their side in pixels at it, as TRIDENT states them."""


@dataclass(frozen=True)
class FeatureFile:
    path: Path
    tiles: int
    width: int
    identity: str
    """Equal for copies of one slide: its fingerprint where known, else the features' digest."""
    origin: Origin | None
    """None if another program wrote it."""
    encoder: str | None
    """Its name, which TRIDENT states too."""
    cut: Cut | None


def write_features(
    path: Path, batches: Iterable[Features], coords: Integers, side: int, origin: Origin
) -> None:
    with h5py.File(path, "w", locking=False) as file:
        file.attrs[_ORIGIN] = origin.model_dump_json()
        file.create_dataset("coords", data=coords).attrs.update(
            {_SIDE: side, "patch_size": origin.embedding.tiling.tile_size}
        )
        written = 0
        for batch in batches:
            if not written:
                features = file.create_dataset("features", (len(coords), batch.shape[1]), "f4")
                features.attrs["encoder"] = origin.embedding.encoder.reported_name
            features[written : written + len(batch)] = batch
            written += len(batch)


def find_features(folder: Path) -> dict[str, list[Path]]:
    """By slide key. Subfolders are searched if the folder itself has none, as CLAM's has not."""
    if not folder.is_dir():
        raise InputError("there is no such folder", str(folder))
    paths = [path for path in files_below(folder) if path.suffix.lower() in FEATURE_SUFFIXES]
    found = defaultdict(list)
    for path in [p for p in paths if p.parent == folder] or filter(_is_not_only_coords, paths):
        found[slide_key(path.name)].append(path)
    if not found:
        raise InputError("there are no feature files (.h5)", str(folder))
    return dict(found)


def read_origin(path: Path) -> Origin | None:
    with _opened(path) as file:
        return _origin(file)


def has_no_tiles(path: Path) -> bool:
    """As TRIDENT's file for a slide without tissue. A damaged file is named when it is read."""
    with suppress(InputError), _opened(path) as file:
        return getattr(file.get("features"), "size", None) == 0
    return False


def read_features(path: Path) -> Features:
    with _opened(path) as file:
        stored = file.get("features")
        if not isinstance(stored, h5py.Dataset) or stored.dtype.kind not in "fiu":
            raise InputError("it has no array of numbers called features", str(path))
        with np.errstate(over="ignore"):
            features: Features = _matrix(np.asarray(stored, np.float32))
    if features.ndim != 2 or not features.size:
        raise InputError(f"features is {features.shape}, not tiles × features", str(path))
    if not np.isfinite(features).all():
        tile = np.isfinite(features).all(axis=1).argmin() + 1
        raise InputError(f"tile {tile} has a feature that is not finite", str(path))
    return features


def describe(path: Path, features: Features) -> FeatureFile:
    with _opened(path) as file:
        origin, encoder = _origin(file), file["features"].attrs.get("encoder")
        cut = _cut(file)
    identity = origin.fingerprint if origin else hashlib.sha256(features.tobytes()).hexdigest()
    name = shorten(encoder) if isinstance(encoder, str) else None
    return FeatureFile(path, len(features), features.shape[1], identity, origin, name, cut)


def read_places(path: Path, tiles: int) -> tuple[Integers, int]:
    """The tiles' corners and their side, in pixels of the slide's finest level."""
    with _opened(path) as file:
        stored = file.get("coords")
        is_array = isinstance(stored, h5py.Dataset) and stored.dtype.kind in "fiu"
        if not is_array or (coords := _matrix(np.asarray(stored, np.int64))).shape != (tiles, 2):
            raise InputError("it has no coords for each of its tiles", str(path))
        side = stored.attrs.get(_SIDE) or _usual_step(coords)
    return coords, int(side)


def _usual_step(coords: Integers) -> int:
    """CLAM's files do not state the side. It shows in the distance between neighbours."""
    ordered = coords[np.lexsort(coords.T)]
    across, down = np.diff(ordered, axis=0).T
    steps = np.concatenate([across[down == 0], down])
    if not (steps > 0).any():
        raise InputError("the size of its one tile is not stated")
    sizes, counts = np.unique(steps[steps > 0], return_counts=True)
    return int(sizes[counts.argmax()])


def _matrix(array: Any) -> Any:
    """Some programs keep the axis of a batch of one, and some store one vector for a slide."""
    return array[0] if array.ndim == 3 and len(array) == 1 else np.atleast_2d(array)


def _origin(file: h5py.File) -> Origin | None:
    try:
        return Origin.model_validate_json(file.attrs.get(_ORIGIN, ""))
    except ValidationError:
        return None


def _cut(file: h5py.File) -> Cut | None:
    with suppress(KeyError, TypeError, ValueError):
        stated = file["coords"].attrs
        return float(stated["target_magnification"]), float(stated["patch_size"])
    return None


def _is_not_only_coords(path: Path) -> bool:
    try:
        with _opened(path) as file:
            return "features" in file
    except InputError:
        return True


@contextmanager
def _opened(path: Path) -> Iterator[h5py.File]:
    try:
        # Shared disks often have no locks, and these files are only ever replaced whole.
        with h5py.File(path, "r", locking=False) as file:
            yield file
    except (OSError, KeyError, RuntimeError) as error:
        message = f"it cannot be read as HDF5: {shorten(str(error), 120)}"
        raise InputError(message, str(path)) from None
