"""The speed and memory of `slides embed`, on slides of 50,000 × 50,000 pixels.

    python -m benchmarks.embedding speed [--encoder facebook/dinov2-small]
    python -m benchmarks.embedding memory [--encoder REPO]

speed: a pyramid at 0.25 µm a pixel, with a band of tissue, against a plain transformers loop over
one batch that is already in memory. Only the time that the loop takes to import and load its model
is taken off the command's: its database, DBOS, finding tissue, reading and writing all count.

memory: the worst case, a slide that is all tissue and has no smaller levels. Without --encoder, a
tiny one is used, since a real one needs long for so many tiles.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import h5py
import imagecodecs
import numpy as np
import tifffile
from PIL import Image

from pathjudge.diagnosis.demo.evaluation import SAMPLE
from tests.support.slides import GLASS

SIZE, STORED, BATCH = 50_000, 256, 32
ALONE = """
import sys, time, torch, transformers
network = transformers.AutoModel.from_pretrained(sys.argv[1]).eval()
transformers.AutoImageProcessor.from_pretrained(sys.argv[1])
tiles, batch = int(sys.argv[2]), int(sys.argv[3])
pixels = torch.randn(batch, 3, 224, 224)
started, used = time.perf_counter(), time.process_time()
with torch.inference_mode():
    for done in range(0, tiles, batch):
        network(pixels[: tiles - done])
print(time.perf_counter() - started, time.process_time() - used)
"""
TINY = "import sys, pathlib, tests.support.slides as s; s.write_encoder(pathlib.Path(sys.argv[1]))"


def write_giant(path: Path, tissue_height: int, levels: tuple[int, ...]) -> None:
    sample = Image.open(SAMPLE.with_name("colon-1.jpg")).convert("RGB")
    tissue, glass = (
        imagecodecs.jpeg8_encode(
            np.asarray(picture.resize((STORED, STORED))), level=70, subsampling="420"
        )
        for picture in (sample, Image.new("RGB", (1, 1), GLASS))
    )
    with tifffile.TiffWriter(path, bigtiff=True) as file:
        for step in levels:
            starts = range(0, SIZE // step, STORED)
            file.write(
                (tissue if y * step < tissue_height else glass for y in starts for _ in starts),
                shape=(SIZE // step, SIZE // step, 3),
                dtype="uint8",
                tile=(STORED, STORED),
                compression="jpeg",
                resolution=(4e4 / step, 4e4 / step),
                resolutionunit="CENTIMETER",
                subfiletype=int(step > 1),
                metadata=None,
            )


def measured(*arguments: object, home: Path) -> tuple[np.ndarray, float, str]:
    """Seconds on the clock and of CPU, peak resident GB, and what it printed."""
    started, environment = time.perf_counter(), os.environ | {"PATHJUDGE_HOME": str(home)}
    environment.pop("PATHJUDGE_DATABASE_URL", None)
    command = [sys.executable, *map(str, arguments)]
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as process:
        printed = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit("The command failed.")
    seconds = np.array([time.perf_counter() - started, usage.ru_utime + usage.ru_stime])
    return seconds, usage.ru_maxrss / 2**20, printed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["speed", "memory"])
    parser.add_argument("--encoder", help="Of transformers; it must take 224 pixels.")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder, encoder = Path(name), options.encoder
        if options.what == "speed":
            write_giant(folder / "giant.tif", 16 * STORED, (1, 4, 16))
            encoder = encoder or "facebook/dinov2-small"
        else:
            write_giant(folder / "giant.tif", SIZE, (1,))
            if not encoder:
                measured("-c", TINY, encoder := folder / "tiny", home=folder)
        command = ["-m", "pathjudge", "slides", "embed", folder / "giant.tif", "--out", folder]
        command += [f"--encoder=hf:{encoder}", f"--batch={BATCH}", "--tile-size=224"]
        seconds, peak, _ = measured(*command, home=folder)
        with h5py.File(folder / "giant.h5") as file:
            tiles = len(file["features"])
        print(f"embed: {tiles:,} tiles in {seconds[0]:.1f} s, with a peak of {peak:.2f} GB")
        if options.what == "speed":
            whole, peak, printed = measured("-c", ALONE, encoder, tiles, BATCH, home=folder)
            loop = np.array(printed.split(), float)
            print(f"alone: {loop[0]:.1f} s, and {(whole - loop)[0]:.1f} s to load; {peak:.2f} GB")
            clock, cpu = loop / (seconds - (whole - loop))
            print(f"embed runs at {clock:.1%} of the encoder's speed, or {cpu:.1%} by CPU time")


if __name__ == "__main__":
    main()
