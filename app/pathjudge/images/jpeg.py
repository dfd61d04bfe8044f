"""Remove a JPEG's metadata without touching its pixels."""

import re

_END_OF_SCAN = re.compile(rb"\xff[^\x00\xd0-\xd7\xff]")
_START_OF_SCAN, _END_OF_IMAGE, _COMMENT, _JFIF, _ADOBE = 0xDA, 0xD9, 0xFE, 0xE0, 0xEE


def without_metadata(data: bytes) -> bytes | None:
    """The segments that a decoder needs and nothing else, or None if the structure is unusual.

    What follows the image goes too: phones append previews and videos there. See ITU-T T.81, B.1.
    """
    kept = [data[:2]]
    at = 2
    while at + 2 <= len(data) and data[at] == 0xFF:
        marker = data[at + 1]
        if marker == 0xFF:
            at += 1
            continue
        if marker == _END_OF_IMAGE:
            return b"".join([*kept, data[at : at + 2]])
        end = at + 2 + int.from_bytes(data[at + 2 : at + 4])
        if marker == _START_OF_SCAN:
            following = _END_OF_SCAN.search(data, end)
            if following is None:
                return None
            end = following.start()
        kept.append(_needed(marker, data[at:end]))
        at = end
    return None


def count_scans(data: bytes) -> int:
    return (without_metadata(data) or data).count(bytes([0xFF, _START_OF_SCAN]))


def _needed(marker: int, segment: bytes) -> bytes:
    # These two say how the colours are coded. JFIF may also carry a thumbnail.
    if marker == _JFIF and segment[4:9] == b"JFIF\0" and len(segment) >= 18:
        return b"\xff\xe0\x00\x10" + segment[4:16] + b"\0\0"
    if marker == _ADOBE and segment[4:9] == b"Adobe" and len(segment) >= 16:
        return b"\xff\xee\x00\x0e" + segment[4:16]
    return b"" if 0xE0 <= marker <= 0xEF or marker == _COMMENT else segment
