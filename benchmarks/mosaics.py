"""From slides to heat maps, on slides that are assembled from real, labelled tiles.

    python -m benchmarks.mosaics PATCHES OUT [--encoder hf:facebook/dinov2-small]

PATCHES holds kather2016/ and crc_val_7k/, each with a folder for each class. Half the patients
get tumour tiles among their others, and no tile goes to two patients. Since it is known where
the tumour lies, attention can be scored.
"""

import argparse
import subprocess
import sys
from pathlib import Path

import numpy as np
from PIL import Image

from pathjudge.classifiers.slides.features import read_features, read_places
from pathjudge.classifiers.slides.network import predict
from pathjudge.classifiers.slides.saved import load_model
from tests.support.slides import GLASS, read_rows, write_rows, write_slide

SIDE, PATIENTS, TILES, TUMOUR_TILES, FOLDS, NETWORKS = 224, 16, 6, 3, 4, 5
TUMOUR = ("01_TUMOR", "TUM")
OTHER = (
    "02_STROMA",
    "04_LYMPHO",
    "05_DEBRIS",
    "06_MUCOSA",
    "DEB",
    "LYM",
    "MUC",
    "MUS",
    "NORM",
    "STR",
)


def tiles_of(patches: Path, classes: tuple[str, ...], generator: np.random.Generator) -> list:
    paths = sorted(path for path in patches.glob("*/*/*") if path.parent.name in classes)
    tiles = [np.asarray(Image.open(path).convert("RGB").resize((SIDE, SIDE))) for path in paths]
    distinct = list({tile.tobytes(): tile for tile in tiles}.values())
    return [distinct[at] for at in generator.permutation(len(distinct))]


def assemble(patches: Path, out: Path) -> dict[str, set[tuple[int, int]]]:
    """Two slides a patient, of the same tiles moved and turned. Returns where the tumour is."""
    generator, rows, tumour_at = np.random.default_rng(0), [], {}
    tumour, other = tiles_of(patches, TUMOUR, generator), tiles_of(patches, OTHER, generator)
    for patient in range(PATIENTS):
        count = TUMOUR_TILES * (patient % 2)
        own = [(tumour if at < count else other).pop() for at in range(TILES)]
        for turn, letter in enumerate("ab"):
            name, pixels = f"p{patient}{letter}", np.full((4 * SIDE, 5 * SIDE, 3), GLASS, np.uint8)
            corners = [
                (SIDE * (1 + c % 3), SIDE * (1 + c // 3)) for c in generator.permutation(TILES)
            ]
            for tile, (x, y) in zip(own, corners, strict=True):
                pixels[y : y + SIDE, x : x + SIDE] = np.rot90(tile, turn)
            write_slide(out / "slides" / f"{name}.tif", pixels)
            rows.append([f"p{patient}", name, "tumour" if count else "no tumour"])
            tumour_at[name] = set(corners[:count])
    write_rows(out / "labels.csv", "case_id,slide_id,label", rows)
    return tumour_at


def attention_on_tumour(out: Path, tumour_at: dict[str, set[tuple[int, int]]]) -> list[float]:
    """For each slide with tumour, by the networks of the fold that tested it."""
    _, networks = load_model(out / "report/models/labels-attention.safetensors")
    splits = read_rows(out / "report/splits.csv")
    folds = {row["case_id"]: int(row["fold"]) - 1 for row in splits if row["split"] == "test"}
    shares = []
    for name in filter(tumour_at.get, tumour_at):
        features, first = (
            read_features(path := out / f"features/{name}.h5"),
            folds[name[:-1]] * NETWORKS,
        )
        _, attention = predict(networks[first : first + NETWORKS], features)
        corners = map(tuple, read_places(path, len(features))[0].tolist())
        shares.append(float(attention[[corner in tumour_at[name] for corner in corners]].sum()))
    return shares


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("patches", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--encoder", default="hf:facebook/dinov2-small")
    options = parser.parse_args()
    out, command = options.out, [sys.executable, "-m", "pathjudge", "slides"]
    tumour_at = assemble(options.patches, out)
    embed = ["embed", out / "slides", "--encoder", options.encoder, "--out", out / "features"]
    train = ["train", out / "labels.csv", "--features", out / "features", "--out", out / "report"]
    models = [f"--model={name}" for name in ("attention", "mean", "multi-branch")]
    subprocess.run([*command, *embed], check=True)
    subprocess.run([*command, *train, *models, f"--folds={FOLDS}"], check=True)
    shares = attention_on_tumour(out, tumour_at)
    print(
        f"Tumour is {TUMOUR_TILES / TILES:.0%} of the tiles of {len(shares)} slides, and got "
        f"{np.mean(shares):.0%} of their attention ({min(shares):.0%} to {max(shares):.0%})."
    )


if __name__ == "__main__":
    main()
