"""Coverage-guided fuzzing of the readers of tables and images. Only an InputError may come out.

    python -m benchmarks.fuzz_files TARGET FOLDER [-max_total_time=60]

TARGET is csv, json, xlsx, zip or image. FOLDER keeps the corpus, and any input that crashes, takes
more than 10 s or needs more than 2.5 GB. Other options go to libFuzzer. Needs atheris.
"""

import io
import json
import logging
import sys
import zipfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import atheris
import numpy as np

with atheris.instrument_imports(include=["pathjudge", "PIL", "openpyxl", "tifffile"]):
    import openpyxl
    import tifffile
    from PIL import Image

    import pathjudge.images.tiff
    import pathjudge.tabular.workbook  # noqa: F401
    from pathjudge.diagnosis.cases.intake import read_cases
    from pathjudge.errors import InputError
    from pathjudge.images.prepare import prepare_image
    from pathjudge.tabular.reader import TableOptions
    from pathjudge.tabular.sources import Upload

    Image.init()

from tests.support.study import encoded, picture

ROWS = [
    ["Case ID", "Image 1", "Image 2", "Final diagnosis", "Age (years)", "Bild"],
    [7, "côlon.jpg", r"C:\x\b.png; b.png", 'Sézary, "early"\nstage', 61.5, "b.png"],
    ["c2", "b.png", "", "'=Naevus", True, "#N/A"],
]
TEXT = "\n".join(
    ",".join('"{}"'.format(str(cell).replace('"', '""')) for cell in row) for row in ROWS
)
RECORDS = [dict(zip(ROWS[0], row, strict=True)) | {"context": {"sex": ["f"]}} for row in ROWS[1:]]
IMAGES = {"côlon.jpg": picture(size=(8, 8)), "b.png": picture(size=(4, 4), kind="PNG")}


def packed(files: dict[str, bytes], method: int = zipfile.ZIP_STORED) -> bytes:
    with zipfile.ZipFile(out := io.BytesIO(), "w", method) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return out.getvalue()


def workbook_parts() -> dict[str, bytes]:
    book = openpyxl.Workbook()
    for row in ROWS:
        book.active.append(row)
    book.active["A2"].number_format = '"S-"000'
    book.active["F2"] = "=B2"
    book.active.merge_cells("E2:E3")
    book.save(out := io.BytesIO())
    with zipfile.ZipFile(out) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


PARTS = workbook_parts()
FUZZED_PARTS = [name for name in PARTS if not name.startswith(("docProps", "xl/theme"))]


def take(data: bytes) -> None:
    upload = Upload("cases", io.BytesIO(data))
    with read_cases(upload, TableOptions(), max_image_size=64, images="if named") as intake:
        for case in intake.cases:
            assert case.digest


def take_table(data: bytes) -> None:
    take(packed(IMAGES | {"cases.txt": data}))


def take_workbook(data: bytes) -> None:
    """The first byte picks the part that the rest replaces. A damaged zip gets no further."""
    if data:
        take_table(packed(PARTS | {FUZZED_PARTS[data[0] % len(FUZZED_PARTS)]: data[1:]}))


def take_image(data: bytes) -> None:
    prepared = prepare_image(data, max_size=64)
    assert Image.open(io.BytesIO(prepared.data)).size == (prepared.width, prepared.height)


def image_seeds() -> list[bytes]:
    pixels = np.random.default_rng(0).integers(0, 256, (16, 16, 3), np.uint8)
    image = Image.fromarray(pixels)
    seeds = [encoded(image, kind) for kind in ("JPEG", "PNG", "TIFF", "BMP", "WEBP")]
    seeds += [encoded(image.convert(mode), "PNG") for mode in ("P", "LA", "I;16")]
    seeds += [encoded(image.convert("CMYK"), "JPEG", progressive=True)]
    seeds += [encoded(image.convert("RGBA"), "TIFF", save_all=True, append_images=[image])]
    for values, options in [
        (pixels, {"compression": "jpeg", "tile": (16, 16)}),
        (pixels, {"bigtiff": True, "byteorder": ">"}),
        (pixels.astype(np.uint16) * 16, {"compression": "lzw"}),
        (pixels[:, :, 0].astype(np.float32), {"compression": "zlib"}),
    ]:
        tifffile.imwrite(out := io.BytesIO(), values, **options)
        seeds.append(out.getvalue())
    return seeds


def targets() -> dict[str, tuple[Callable[[bytes], None], list[bytes]]]:
    texts = [TEXT, TEXT.replace('","', '"\t"'), "sep=;\r\n" + TEXT.replace('","', '";"')]
    study = {f"é/{name}": data for name, data in (IMAGES | {"cases.csv": TEXT.encode()}).items()}
    lines = "\n".join(map(json.dumps, RECORDS))
    return {
        "csv": (take_table, [t.encode(e) for t in texts for e in ("utf-8", "utf-16", "cp1252")]),
        "json": (take_table, [json.dumps({"cases": RECORDS}).encode(), lines.encode()]),
        "xlsx": (take_workbook, [bytes([n]) + PARTS[part] for n, part in enumerate(FUZZED_PARTS)]),
        "zip": (take, [packed(study), packed(study, zipfile.ZIP_DEFLATED), packed(PARTS)]),
        "image": (take_image, image_seeds()),
    }


def main() -> None:
    name, folder, *options = sys.argv[1:]
    read, seeds = targets()[name]
    corpus = Path(folder, name)
    corpus.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(seeds):
        (corpus / f"seed-{number}").write_bytes(seed)

    def one(data: bytes) -> None:
        with suppress(InputError):
            read(data)

    logging.disable()
    bounds = ["-timeout=10", "-rss_limit_mb=2560", f"-artifact_prefix={corpus}-"]
    atheris.Setup([sys.argv[0], str(corpus), *bounds, "-print_final_stats=1", *options], one)
    atheris.Fuzz()


if __name__ == "__main__":
    main()
