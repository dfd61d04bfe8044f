"""Ten-fold accuracy of `slides train`'s defaults on the classic multiple-instance data sets.

    python -m benchmarks.bags FOLDER [--only musk1] [--seeds 0 1 2 3 4] [--model attention]

FOLDER holds NAME.csv.gz, without a header: the bag's label, its id, then one instance's features.
"""

import argparse
import time
from pathlib import Path

import numpy as np

from pathjudge.classifiers.slides.bags import Bag
from pathjudge.classifiers.slides.fitting import Examples, cross_validate
from pathjudge.classifiers.slides.folds import stratified_folds
from pathjudge.classifiers.slides.recipe import Pooling, Recipe

# The attention results of Ilse, Tomczak and Welling (ICML 2018), table 1.
PUBLISHED = {"musk1": 0.892, "musk2": 0.858, "elephant": 0.868, "ucsb_breast_cancer": None}
FOLDS = 10


def read(path: Path) -> Examples:
    rows = np.loadtxt(path, delimiter=",")
    bags = {f"{bag:.0f}": rows[rows[:, 1] == bag] for bag in np.unique(rows[:, 1])}
    return Examples(
        [Bag.of(each[:, 2:].astype(np.float32)) for each in bags.values()],
        [int(each[:, 0].max() > 0) for each in bags.values()],
        list(bags),
        np.ones((2, 2)),
    )


def accuracy(examples: Examples, pooling: Pooling, seed: int) -> float:
    labels = dict(zip(examples.patients, examples.labels, strict=True))
    results = cross_validate(
        examples, stratified_folds(labels, FOLDS, seed), pooling, Recipe(), seed
    )
    right = [
        probabilities.argmax() == examples.labels[at]
        for result in results
        for at, probabilities in result.probabilities.items()
    ]
    return sum(right) / len(examples.labels)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", choices=PUBLISHED, nargs="+", default=list(PUBLISHED))
    parser.add_argument("--seeds", type=int, nargs="+", default=range(5))
    parser.add_argument("--model", type=Pooling, default=Pooling.ATTENTION)
    options = parser.parse_args()
    for name in options.only:
        examples, started = read(options.folder / f"{name}.csv.gz"), time.process_time()
        found = [accuracy(examples, options.model, seed) for seed in options.seeds]
        print(
            f"{name}, {len(examples.labels)} bags, {options.model}: {np.mean(found):.3f} "
            f"(seeds: {', '.join(f'{each:.4f}' for each in found)}; published: {PUBLISHED[name]}; "
            f"{(time.process_time() - started) / len(found):.0f} s of CPU a seed)",
            flush=True,
        )


if __name__ == "__main__":
    main()
