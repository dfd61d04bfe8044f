"""The pictures that are refused: those too large, and the formats that are not read."""

import re

from pathjudge import limits
from pathjudge.errors import TooLargeError

# By how a file begins. The first that fits counts.
_SIGNATURES = {
    "AVIF": rb".{4}ftyp(?:.{4}){0,6}avi[fs]",
    "HEIC": rb".{4}ftyp(?:he[iv][cxms]|m[is]f1)",
    "camera RAW": rb".{4}ftypcrx |FUJIFILMCCD-RAW|IIR[OS]|IIU\0",
    "MP4 or QuickTime video": rb".{4}ftyp",
    "AVI video": rb"RIFF.{4}AVI ",
    "GIF": rb"GIF8[79]a",
    "DICOM": rb".{128}DICM",
    "JPEG 2000": rb"\0\0\0\x0cjP  |\xff\x4f\xff\x51",
    "JPEG XL": rb"\0\0\0\x0cJXL |\xff\x0a",
    "JPEG XR": rb"II\xbc",
    "PDF": rb"%PDF",
    "PostScript": rb"%!PS|\xc5\xd0\xd3\xc6",
    "Photoshop PSD": rb"8BPS",
    "Zeiss CZI": rb"ZISRAWFILE",
    "Nikon ND2": rb"\xda\xce\xbe\x0a",
    "Leica LIF": rb"\x70\0\0\0.{4}\x2a",
    "Olympus OIR": rb"OLYMPUSRAWFORMAT",
    "Philips iSyntax": rb'.{0,200}<DataObject ObjectType="DPUfsImport"',
    "HDF5": rb"\x89HDF",
    "Zeiss ZVI, Olympus OIB or old Office": rb"\xd0\xcf\x11\xe0",
    "zip or Office": rb"PK\x03\x04",
    "Netpbm": rb"P[1-7]\s",
    "SVG": rb".{0,400}<svg\b",
    "HTML": rb"(?i).{0,400}<html\b",
}


def why_no_image(data: bytes) -> str:
    """For a file that is in none of the formats that are read."""
    if not data:
        return "the file is empty"
    refusal = "not a JPEG, PNG, TIFF, BMP or WebP image"
    for name, signature in _SIGNATURES.items():
        if re.match(signature, data, re.DOTALL):
            return f"{refusal}: its format is {name}. Export the picture as JPEG, PNG or TIFF"
    return refusal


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
