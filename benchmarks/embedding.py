"""The speed and memory of `slides embed`, on slides of 50,000 × 50,000 pixels.

    python -m benchmarks.embedding speed [--encoder facebook/dinov2-small]
    python -m benchmarks.embedding memory [--encoder REPO]

speed: a pyramid at 0.25 µm a pixel, with a band of tissue, against a plain transformers loop over
one batch that is already in memory. Only the time that the loop takes to import and load its model
is taken off the command's: its database, DBOS, finding tissue, reading and writing all count.
The two take turns of a second, so that a busy machine slows both alike.

memory: the worst case, a slide that is all tissue and has no smaller levels. Without --encoder, a
tiny one is used, since a real one needs long for so many tiles.
"""

import argparse
import os
import select
import signal
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import h5py
import imagecodecs
import numpy as np
import tifffile
from PIL import Image

from pathjudge import operations
from pathjudge.slides.slide import open_slide
from pathjudge.slides.tissue import find_tissue
from tests.support.slides import GLASS

SIZE, STORED, BATCH = 50_000, 256, 32
ALONE = """
import sys, torch, transformers
network = transformers.AutoModel.from_pretrained(sys.argv[1]).eval()
transformers.AutoImageProcessor.from_pretrained(sys.argv[1])
tiles, batch = int(sys.argv[2]), int(sys.argv[3])
pixels = torch.randn(batch, 3, 224, 224)
print("loaded", flush=True)
with torch.inference_mode():
    for done in range(0, tiles, batch):
        network(pixels[: tiles - done])
print("done", flush=True)
"""
TINY = "import sys, pathlib, tests.support.slides as s; s.write_encoder(pathlib.Path(sys.argv[1]))"


def write_giant(path: Path, tissue_height: int, levels: tuple[int, ...]) -> None:
    sample = Image.open(Path(operations.__file__).parent / "sample/colon-1.jpg").convert("RGB")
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


@dataclass
class Timed:
    process: subprocess.Popen
    seconds: float = 0
    printed_at: tuple[float, ...] = ()
    peak: float = 0
    """Resident GB, once it has ended."""


def take_turns(*commands: list, home: Path) -> list[Timed]:
    environment = os.environ | {"PATHJUDGE_HOME": str(home), "PATHJUDGE_DATABASE_URL": ""}
    every = []
    for command in commands:
        arguments = [sys.executable, *map(str, command)]
        every.append(Timed(subprocess.Popen(arguments, env=environment, stdout=subprocess.PIPE)))
        os.kill(every[-1].process.pid, signal.SIGSTOP)
    try:
        while going := [each for each in every if not each.peak]:
            for each in going:
                turn(each)
    finally:
        for each in every:
            each.process.kill()
    return every


def turn(timed: Timed) -> None:
    pid, out, started = timed.process.pid, timed.process.stdout.fileno(), time.perf_counter()
    os.kill(pid, signal.SIGCONT)
    printed = os.read(out, 4096) if select.select([out], [], [], 1)[0] else None
    if printed == b"":
        _, status, usage = os.wait4(pid, 0)
        if status:
            sys.exit(f"A command failed with status {os.waitstatus_to_exitcode(status)}.")
        timed.peak = usage.ru_maxrss / 2**20
    else:
        os.kill(pid, signal.SIGSTOP)
    timed.seconds += time.perf_counter() - started
    timed.printed_at += (timed.seconds,) * (printed or b"").count(b"\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["speed", "memory"])
    parser.add_argument("--encoder", help="Of transformers; it must take 224 pixels.")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder, encoder, rivals = Path(name), options.encoder, []
        slide = folder / "giant.tif"
        if options.what == "speed":
            write_giant(slide, 16 * STORED, (1, 4, 16))
            encoder = encoder or "facebook/dinov2-small"
            with open_slide(slide) as opened:
                expected = len(find_tissue(opened, 448, saturation=0.06, least=0.25).coords)
            rivals = [["-c", ALONE, encoder, expected, BATCH]]
        else:
            write_giant(slide, SIZE, (1,))
            if not encoder:
                take_turns(["-c", TINY, encoder := folder / "tiny"], home=folder)
        command = ["-m", "pathjudge", "slides", "embed", slide, "--out", folder]
        command += [f"--encoder=hf:{encoder}", f"--batch={BATCH}", "--tile-size=224"]
        ours, *others = take_turns(command, *rivals, home=folder)
        with h5py.File(folder / "giant.h5") as file:
            tiles = len(file["features"])
    print(f"embed: {tiles:,} tiles in {ours.seconds:.1f} s, with a peak of {ours.peak:.2f} GB")
    for alone in others:
        loop = alone.printed_at[1] - alone.printed_at[0]
        load = alone.seconds - loop
        print(
            f"alone: {expected:,} tiles in {loop:.1f} s, {load:.1f} s to load, {alone.peak:.2f} GB"
        )
        print(f"embed runs at {loop / (ours.seconds - load):.1%} of the encoder's speed")


if __name__ == "__main__":
    main()
