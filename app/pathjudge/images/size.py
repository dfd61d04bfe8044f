"""The largest picture that is decoded."""

from pathjudge import limits
from pathjudge.errors import TooLargeError

# Scaling takes memory by the length of a side: gigabytes for a line of one pixel's width.
_LONGEST_SIDE = 1_000_000


def check_pixels(width: int, height: int) -> None:
    if width * height > limits.IMAGE_PIXELS:
        raise too_many_pixels()
    if max(width, height) > _LONGEST_SIDE:
        raise TooLargeError(f"a side of the image is longer than {_LONGEST_SIDE:,} pixels")


def too_many_pixels() -> TooLargeError:
    return TooLargeError(
        f"the image has more than {limits.IMAGE_PIXELS // 10**6} million pixels; "
        "export a field of view, not a whole slide"
    )
