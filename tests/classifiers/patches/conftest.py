import csv

import pytest

from tests.support.patches import write_patches


@pytest.fixture
def folder(lab):
    return write_patches(lab.folder / "tiles")


@pytest.fixture
def patches(lab, folder, monkeypatch):
    """The command on the folder. What it wrote to predictions.csv is under ``rows``."""
    # The intervals have tests of their own.
    for module in "stats.classification", "stats.calibration", "classifiers.report.measure":
        monkeypatch.setattr(f"pathjudge.{module}.DRAWS", 200)

    def run(*more, source=folder):
        done = lab.run("patches", source, "--out", lab.out, *more)
        if done.status in (0, 3):
            done.rows = list(csv.DictReader((lab.out / "predictions.csv").read_text().splitlines()))
            done.model = done.report["tasks"][0]["models"][0]
            done.variants = {each["name"]: each for each in done.model["variants"]}
        return done

    return run
