"""The patch benchmark beside a plain transformers loop: predictions, cost, memory and resuming.

    python -m benchmarks.patches cost DIR [MODEL]
    python -m benchmarks.patches memory
    python -m benchmarks.patches resume

`cost` takes real patches and a real model. The others make their own, with a tiny network whose
embeddings are as long as SigLIP's.
"""

import csv
import io
import os
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

import numpy as np
from PIL import Image

from pathjudge.classifiers.patches.benchmark import benchmark_patches
from pathjudge.classifiers.patches.captions import choose_captions
from pathjudge.classifiers.patches.dataset import read_dataset
from pathjudge.classifiers.patches.study import PatchPlan
from pathjudge.classifiers.report.files import benchmark_files
from pathjudge.inference.contrastive import Contrastive
from pathjudge.tabular.reader import TableOptions
from tests.support.lab import wait_for
from tests.support.patches import write_model, write_patches

WIDTH = 768


def plain_loop(model, paths, captions):
    """One caption for each class, embedded once, and then one image at a time."""
    import torch
    from transformers import AutoModel, AutoProcessor

    network, processor = AutoModel.from_pretrained(model), AutoProcessor.from_pretrained(model)
    rows = []
    with torch.inference_mode():
        tokens = processor(text=captions, padding="max_length", return_tensors="pt")
        texts = torch.nn.functional.normalize(network.get_text_features(**tokens).pooler_output)
        for path in paths:
            inputs = processor(images=Image.open(path).convert("RGB"), return_tensors="pt")
            image = torch.nn.functional.normalize(
                network.get_image_features(**inputs).pooler_output
            )
            rows.append((network.logit_scale.exp() * image @ texts.T).softmax(1)[0].numpy())
    return np.array(rows)


def cost(scratch, folder, model="google/siglip-base-patch16-224"):
    """Both sides load the model. pathjudge also checks the files and makes its whole report."""
    dataset = read_dataset(Path(folder), preset=None, options=TableOptions())
    wordings = choose_captions(dataset.codes(), dataset.preset).wordings()
    paths = [patch.path for patch in dataset.patches]
    plan = PatchPlan("cost", [Contrastive("transformers", model, model)], scratch)

    def timed(work):
        started = time.process_time()
        return work(), time.process_time() - started

    def ours():
        return benchmark_files(benchmark_patches(dataset, plan, lambda *_: None), exports=False)

    # Neither side should pay for the imports.
    plain_loop(model, paths[:1], ["a"])
    expected, plain = timed(lambda: plain_loop(model, paths, wordings[0].captions))
    (files, first), (_, again) = timed(ours), timed(ours)
    rows = list(csv.DictReader(io.StringIO(files["predictions.csv"].decode())))
    titles = dataset.titles()
    same = sum(
        row["prediction"] == titles[at] for row, at in zip(rows, expected.argmax(1), strict=True)
    )
    found = np.array([[float(row[f"p_{title}"]) for title in titles] for row in rows])
    print(f"equal predictions: {same} of {len(rows)}")
    print(f"largest difference in a probability: {abs(found - expected).max():.1e}")
    print(f"plain loop: {plain:.1f} s of CPU")
    print(f"{len(wordings)} wordings and the ensemble: {first:.1f} s, {first / plain:.2f} times")
    print(f"again, from the cache: {again:.1f} s, {again / plain:.2f} times")


def start(scratch, tiles, home):
    arguments = ["patches", tiles, f"--model=hf:{scratch / 'model'}", "--out", home / "out"]
    return subprocess.Popen(
        [sys.executable, "-m", "pathjudge", *arguments],
        env=os.environ | {"PATHJUDGE_HOME": str(home), "PATHJUDGE_DATABASE_URL": ""},
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )


def memory(scratch):
    # In another process, as a child's peak would start from what torch takes in this one.
    model = str(scratch / "model")
    script = f"from tests.support.patches import *; write_model({model!r}, width={WIDTH})"
    subprocess.run([sys.executable, "-c", script], check=True, capture_output=True)
    peaks = {}
    for count in 3_000, 24_000:
        tiles = write_patches(scratch / f"tiles-{count}", count // 3, size=(50, 50))
        _, status, usage = os.wait4(start(scratch, tiles, scratch / f"home-{count}").pid, 0)
        assert status == 0
        peaks[count] = usage.ru_maxrss * 1024
        print(f"{count:,} patches: {peaks[count] / 2**20:.0f} MB at the peak", flush=True)
    (few, low), (many, high) = peaks.items()
    growth = (high - low) / (many - few)
    print(f"{growth:,.0f} bytes a patch, {growth / (4 * WIDTH):.2f} times its embedding")


def resume(scratch):
    write_model(scratch / "model", width=WIDTH)
    tiles = write_patches(scratch / "tiles", 600)

    def stored():
        """A row that was written again would have a new number."""
        try:
            with closing(sqlite3.connect(scratch / "killed/cache/patches.db")) as cache:
                query = "SELECT key, rowid FROM entries WHERE length(value) > ?"
                return set(cache.execute(query, [4 * WIDTH]))
        except sqlite3.Error:
            return set()

    process = start(scratch, tiles, scratch / "killed")
    wait_for(lambda: len(stored()) > 600, seconds=600)
    process.kill()
    process.wait()
    before, tables = stored(), []
    for home in scratch / "killed", scratch / "whole":
        assert start(scratch, tiles, home).wait() == 0
        tables.append((home / "out/predictions.csv").read_bytes())
    print(f"killed after {len(before):,} of {len(stored()):,}; redone: {len(before - stored())}")
    print(f"predictions.csv equals that of an unbroken run: {tables[0] == tables[1]}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        {"cost": cost, "memory": memory, "resume": resume}[sys.argv[1]](Path(folder), *sys.argv[2:])
