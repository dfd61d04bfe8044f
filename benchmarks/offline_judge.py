"""Measure the offline judge against human grades and the probes, and fit its weights again.

    python -m benchmarks.offline_judge FOLDER

FOLDER holds medqa.csv and craftmd.csv, with the columns case_id, reference, answer and
human_verdict. Needs the extra `local`, and scikit-learn. See docs/offline-judge.md.
"""

import argparse
import csv
import resource
import time
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import cohen_kappa_score
from sklearn.model_selection import GroupKFold

from pathjudge.diagnosis.audits.start import PROBES
from pathjudge.diagnosis.judging.offline.judge import OfflineJudge, rule
from pathjudge.diagnosis.judging.offline.likeness import THRESHOLD
from pathjudge.diagnosis.judging.offline.rules import RuleMatch
from pathjudge.scale import Level
from tests.support.study import TRAPS

RULES = {
    "medqa": {"more_general": Level.PARTIAL, "more_specific": Level.CORRECT},
    "craftmd": {"more_general": Level.CORRECT, "more_specific": Level.INCORRECT},
}
FOLDS, SHUFFLES, RESAMPLES = 10, 10, 1000

Flags = NDArray[np.bool_]


@dataclass(frozen=True)
class Row:
    study: str
    case: str
    human: bool
    finding: RuleMatch
    seconds: float


def read(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def examine_all(judge: OfflineJudge, folder: Path) -> list[Row]:
    rows = []
    for study in RULES:
        for row in read(folder / f"{study}.csv"):
            started = time.process_time()
            finding = judge.examine(row["reference"], row["answer"])
            seconds = time.process_time() - started
            human = row["human_verdict"] == "correct"
            rows.append(Row(study, f"{study}/{row['case_id']}", human, finding, seconds))
    return rows


def fit(rows: list[Row]) -> LogisticRegression:
    return LogisticRegression().fit([r.finding.signs for r in rows], [r.human for r in rows])


def cross_validated(rows: list[Row], shipped: Flags, seed: int) -> Flags:
    """The verdicts when each case is judged with weights that were fitted without it."""
    accepted = shipped.copy()
    folds = GroupKFold(FOLDS, shuffle=True, random_state=seed)
    for train, test in folds.split(rows, groups=[row.case for row in rows]):
        model = fit([rows[at] for at in train if rows[at].finding.signs])
        unknown = [at for at in test if rows[at].finding.signs]
        chances = model.predict_proba([rows[at].finding.signs for at in unknown])[:, 1]
        accepted[unknown] = chances >= THRESHOLD
    return accepted


def interval(human: Flags, accepted: Flags, cases: NDArray[np.str_]) -> NDArray[np.float64]:
    """The 95% bootstrap interval of κ, resampling whole cases."""
    groups = [np.flatnonzero(cases == case) for case in np.unique(cases)]
    picks = np.random.default_rng(0).integers(len(groups), size=(RESAMPLES, len(groups)))
    samples = (np.concatenate([groups[at] for at in pick]) for pick in picks)
    kappas = [cohen_kappa_score(human[sample], accepted[sample]) for sample in samples]
    return np.quantile(kappas, [0.025, 0.975])


def show_agreement(rows: list[Row]) -> None:
    human, cases = np.array([r.human for r in rows]), np.array([r.case for r in rows])
    shipped = np.array([rule(r.finding, **RULES[r.study])[0] is Level.CORRECT for r in rows])
    by_rules = shipped & np.array([not row.finding.signs for row in rows])
    shuffles = [cross_validated(rows, shipped, seed) for seed in range(SHUFFLES)]
    for study in RULES:
        own = np.array([row.study == study for row in rows])
        people, first = human[own], shuffles[0][own]
        kappas = [cohen_kappa_score(people, accepted[own]) for accepted in shuffles]
        low, high = interval(people, first, cases[own])
        print(
            f"{study}: {own.sum()} answers\n"
            f"  cross-validated κ {np.mean(kappas):.3f}, from {min(kappas):.3f} to "
            f"{max(kappas):.3f} over {SHUFFLES} shuffles of the folds\n"
            f"  first shuffle: 95% interval {low:.2f} to {high:.2f}, "
            f"agreement {np.mean(people == first):.1%}, "
            f"false accepts {np.sum(first & ~people)} of {np.sum(~people)}, "
            f"false rejects {np.sum(~first & people)} of {people.sum()}\n"
            f"  shipped weights κ {cohen_kappa_score(people, shipped[own]):.3f}, "
            f"rules alone κ {cohen_kappa_score(people, by_rules[own]):.3f}"
        )
    model = fit([row for row in rows if row.finding.signs])
    print(f"INTERCEPT = {model.intercept_[0]:.3f}")
    print(f"WEIGHTS = {tuple(model.coef_[0].round(3).tolist())}")


def show_probes(judge: OfflineJudge) -> None:
    probes = read(PROBES)
    verdicts = judge.judge([(probe["reference"], probe["answer"]) for probe in probes])
    asked: Counter[tuple[str, str]] = Counter()
    right, accepted = asked.copy(), asked.copy()
    for probe, (verdict, _) in zip(probes, verdicts, strict=True):
        for kind in [probe["kind"], "all", *["traps"] * (probe["kind"] in TRAPS)]:
            key = kind, probe["half"]
            asked[key] += 1
            right[key] += verdict == probe["verdict"]
            accepted[key] += verdict is Level.CORRECT and verdict != probe["verdict"]
    for key in sorted(asked):
        print(*key, f"right {right[key]} of {asked[key]}, wrongly accepted {accepted[key]}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    started = time.process_time()
    judge = OfflineJudge()
    print(f"loading: {time.process_time() - started:.1f} CPU s")
    rows = examine_all(judge, folder)
    seconds = [row.seconds for row in rows]
    print(f"an answer: {np.mean(seconds):.2f} CPU s on average, {max(seconds):.2f} at most")
    show_agreement(rows)
    show_probes(judge)
    # Linux counts in KiB.
    print(f"peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9:.1f} GB")


if __name__ == "__main__":
    main()
