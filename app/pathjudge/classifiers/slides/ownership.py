"""Which files in a folder of features are pathjudge's own. No other is replaced or deleted."""

import io
import os
from contextlib import suppress
from pathlib import Path

from PIL import Image

from pathjudge.classifiers.slides.features import read_origin
from pathjudge.classifiers.slides.orders import Order
from pathjudge.errors import InputError, Problem

_COMMENT, _QUALITY = b"pathjudge", 85
_JPEG_SIZE_MARKER = b"\xff\xc0"


def save_thumbnail(picture: Image.Image, path: Path) -> None:
    picture.save(path, "JPEG", quality=_QUALITY, comment=_COMMENT)


def check_replaceable(order: Order, *, was_ordered: bool) -> None:
    """``was_ordered`` says whether the slide is known to have been sent to this folder before."""
    foreign = []
    has_features = _are_our_features(order.features)
    if os.path.lexists(order.features) and not has_features:
        foreign.append(order.features)
    if os.path.lexists(order.thumbnail) and not _is_our_thumbnail(
        order.thumbnail, may_be_unsigned=has_features or was_ordered
    ):
        foreign.append(order.thumbnail)
    if foreign:
        message = "is not as pathjudge wrote it, and is left alone. Move it, or use another --out"
        raise InputError(Problem(message, str(path)) for path in foreign)


def _are_our_features(path: Path) -> bool:
    with suppress(InputError):
        return not path.is_symlink() and read_origin(path) is not None
    return False


def _is_our_thumbnail(path: Path, *, may_be_unsigned: bool) -> bool:
    """Those of the first release have no comment, and are known by the rest of their header."""
    headers = (_header(_COMMENT), _header(b"")) if may_be_unsigned else (_header(_COMMENT),)
    with suppress(OSError), path.open("rb") as file:
        return not path.is_symlink() and file.read(len(headers[0])).startswith(headers)
    return False


def _header(comment: bytes) -> bytes:
    """What all thumbnails begin with, whatever they show."""
    Image.new("RGB", (1, 1)).save(data := io.BytesIO(), "JPEG", quality=_QUALITY, comment=comment)
    return data.getvalue().partition(_JPEG_SIZE_MARKER)[0]
