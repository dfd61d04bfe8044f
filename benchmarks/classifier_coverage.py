"""How often the intervals for classifiers hold the truth, and how often a test finds a false gap.

    python -m benchmarks.classifier_coverage [STUDIES]

The truth of each design is its metric on a sample of about two million items.
"""

import sys
from dataclasses import dataclass

import numpy as np

from pathjudge.stats.calibration import calibration
from pathjudge.stats.classification import classification, compare_classifiers, metric_value

SHOWN = ("balanced_accuracy", "accuracy", "macro_f1", "mcc")


@dataclass(frozen=True)
class Design:
    patients: int
    shares: tuple[float, ...]
    """Of patients, by class. Every class has at least one."""
    accuracy: float | tuple[float, ...]
    """Of all classes, or of each."""
    items: int = 1
    """The mean for a patient. Sizes above 1 vary."""
    likeness: float = 0.0
    """The correlation of a patient's items in being right."""
    overconfidence: float = 0.0


DESIGNS = {
    "1,000 items, 4 classes": Design(1000, (0.25,) * 4, 0.7, overconfidence=0.5),
    "32 items, 8 classes": Design(32, (0.125,) * 8, 0.5, overconfidence=0.5),
    "32 items, recalls from 5% to 95%": Design(
        32, (0.125,) * 8, (0.05, 0.05, 0.1, 0.1, 0.15, 0.6, 0.9, 0.95), overconfidence=0.5
    ),
    "200 items, a class of 2%": Design(200, (0.68, 0.3, 0.02), 0.8),
    "50 items, 98% right": Design(50, (0.5, 0.5), 0.98),
    "80 patients, classes down to 4%": Design(
        80, (0.46, 0.12, 0.11, 0.08, 0.07, 0.06, 0.06, 0.04), 0.6, 40, 0.3, 0.5
    ),
    "120 patients of 2 slides, 7 classes": Design(
        120, (0.4, 0.2, 0.15, 0.1, 0.07, 0.05, 0.03), 0.65, 2, 0.7
    ),
    "30 patients, items barely alike": Design(30, (0.5, 0.5), 0.7, 40, 0.03, 0.5),
    "20 patients, 97% right": Design(20, (0.5, 0.5), 0.97, 40, 0.5),
    "6 patients": Design(6, (0.5, 0.5), 0.75, 40, 0.3),
}


def study(design, patients, rng):
    """Labels, patients, the predictions of two equally good models, and the first's confidence."""
    classes = len(design.shares)
    of_patient = rng.choice(classes, patients, p=design.shares)
    while len(set(of_patient)) < classes:
        of_patient = rng.choice(classes, patients, p=design.shares)
    sizes = 1 + rng.poisson(rng.gamma(3, (design.items - 1) / 3, patients))
    who = np.repeat(np.arange(patients), sizes)
    labels, strength = of_patient[who], 1 / (design.likeness or 0.2) - 1
    models, usual = [], np.broadcast_to(design.accuracy, classes)[of_patient]
    for _ in range(2):
        chance = rng.beta(usual * strength, (1 - usual) * strength)
        wrong = (labels + rng.integers(1, classes, len(who))) % classes
        models.append(np.where(rng.random(len(who)) < chance[who], labels, wrong))
    # Within a patient, confidence tells nothing: the worst case for resampling patients.
    known = chance[who] if design.items == 1 else usual[who]
    return labels, who, *reversed(models), known + design.overconfidence * (1 - known)


def measure(design, studies, rng):
    classes = len(design.shares)
    labels, _, first, _, _ = study(design, 2_000_000 // design.items, rng)
    truth = [metric_value(name, labels, first, classes=classes) for name in SHOWN]
    recalls = np.broadcast_to(design.accuracy, classes)
    truth += [recalls[-1], design.overconfidence * (1 - recalls @ design.shares), 0]
    held, alarms, widths, values = np.zeros(len(truth)), 0, [], []
    for seed in range(studies):
        labels, who, first, second, confidence = study(design, design.patients, rng)
        options = {"patients": who, "seed": seed}
        found = classification(labels, first, classes=classes, **options)
        gap = compare_classifiers(
            labels, first, second, metric="balanced_accuracy", classes=classes, **options
        )
        estimates = [found.metrics[name] for name in SHOWN] + [found.per_class[-1].recall]
        estimates += [calibration(confidence, labels == first, **options).ece, gap.estimate]
        held += [
            each.value is None or each.low <= true <= each.high
            for each, true in zip(estimates, truth, strict=True)
        ]
        alarms += gap.p < 0.05
        widths.append(estimates[0].high - estimates[0].low)
        values.append(estimates[0].value)
    return held / studies, alarms / studies, np.mean(widths) / (2 * 1.96 * np.std(values))


if __name__ == "__main__":
    studies = int(sys.argv[1]) if sys.argv[1:] else 1000
    print("design", *SHOWN, "rarest recall", "ece", "difference", "false gaps", "width", sep=" | ")
    for name, design in DESIGNS.items():
        held, alarms, width = measure(design, studies, np.random.default_rng(0))
        print(
            name,
            *(f"{100 * x:.1f}" for x in [*held, alarms]),
            f"{width:.2f}",
            sep=" | ",
            flush=True,
        )
