"""Slides, encoders and feature files that are made on the spot."""

import csv
import io

import h5py
import numpy as np
import tifffile
from PIL import Image

PINK, PURPLE, GLASS = (225, 140, 190), (110, 60, 150), (242, 242, 242)


def write_slide(path, pixels, mpp=0.5, levels=(1, 4), compression="zlib"):
    """A tiled pyramidal TIFF. Without ``mpp`` it has a printer's resolution."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tifffile.TiffWriter(path) as file:
        for step in levels:
            per_cm = 1e4 / (mpp * step) if mpp else 72 / 2.54
            file.write(
                pixels[::step, ::step],
                tile=(256, 256),
                compression=compression,
                photometric="rgb",
                resolution=(per_cm, per_cm),
                resolutionunit="CENTIMETER",
                subfiletype=int(step > 1),
                metadata=None,
            )
    return path


def write_aperio(path, pixels, mpp, objective):
    description = f"Aperio Image Library|AppMag = {objective}|MPP = {mpp}"
    tifffile.imwrite(path, pixels, tile=(256, 256), description=description, metadata=None)
    return path


def write_jpeg_slide(path, pixels, *, tag, jfif=True, **jpeg):
    """One JPEG tile, under a photometric ``tag`` that need not be true of it."""
    Image.fromarray(pixels).save(tile := io.BytesIO(), "JPEG", quality=95, **jpeg)
    data = tile.getvalue() if jfif else tile.getvalue().replace(b"JFIF", b"none", 1)
    layout = {"shape": pixels.shape, "dtype": "u1", "tile": pixels.shape[:2]}
    tifffile.imwrite(path, iter([data]), **layout, compression="jpeg", photometric="rgb")
    with tifffile.TiffFile(path, mode="r+") as file:
        file.pages.first.tags["PhotometricInterpretation"].overwrite(tifffile.PHOTOMETRIC[tag])
    return path


def painted(cells, side=64, shape=(6, 8), glass=GLASS, seed=0):
    """Glass, with a colour in each (column, row) of ``cells``, and some grain."""
    pixels = np.full((shape[0] * side, shape[1] * side, 3), glass, np.int16)
    for (column, row), colour in cells.items():
        pixels[row * side : (row + 1) * side, column * side : (column + 1) * side] = colour
    pixels += np.random.default_rng(seed).integers(-4, 5, (*pixels.shape[:2], 1), np.int16)
    return pixels.clip(0, 255).astype(np.uint8)


def block(columns, rows, colour=PINK):
    return {(column, row): colour for column in columns for row in rows}


def write_encoder(folder, seed=0):
    """A tiny vision transformer that takes 64 pixels, saved with a classifier and no pooler."""
    import torch
    import transformers

    torch.manual_seed(seed)
    config = transformers.ViTConfig(
        image_size=64,
        hidden_size=16,
        num_hidden_layers=1,
        num_attention_heads=2,
        intermediate_size=16,
    )
    transformers.ViTForImageClassification(config).save_pretrained(folder)
    (folder / "preprocessor_config.json").write_text(
        '{"image_processor_type": "ViTImageProcessor", "size": {"height": 64, "width": 64}}'
    )
    return folder


def write_features(path, features, coords=None, **attributes):
    """As CLAM does; with ``patch_size_level0``, as TRIDENT does."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if coords is None:
        coords = [(256 * at, 0) for at in range(len(features))]
    with h5py.File(path, "w") as file:
        file["features"] = features
        file.create_dataset("coords", data=coords).attrs.update(attributes)
    return path


def write_rows(path, header, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([header.split(","), *rows])
    return path


def read_rows(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def bag(generator, signal=None, tiles=12, width=8):
    """Noise, in which the first two tiles are high in the feature ``signal``."""
    features = generator.normal(size=(tiles, width)).astype(np.float32)
    if signal is not None:
        features[:2, signal] += 8
    return features


def write_cohort(folder, classes=("a", "b"), patients=6, slides=1, seed=0):
    """``patients`` of each class, with slides that are easy to tell apart. Returns the labels."""
    generator, rows = np.random.default_rng(seed), []
    for number, label in enumerate(classes):
        for patient in (f"p{number}-{each}" for each in range(patients)):
            for slide in (f"{patient}-s{each}" for each in range(slides)):
                write_features(folder / "features" / f"{slide}.h5", bag(generator, number))
                rows.append([patient, slide, label])
    return write_rows(folder / "labels.csv", "case_id,slide_id,label", rows)
