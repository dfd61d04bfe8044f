import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from sklearn.calibration import calibration_curve

from benchmarks.classifier_coverage import DESIGNS, measure, study
from pathjudge.stats.calibration import calibration
from pathjudge.stats.classification import (
    NO_CLASS,
    classification,
    compare_classifiers,
    metric_value,
)
from pathjudge.stats.comparisons import mcnemar

# Labels × predictions. Class 2 is never predicted, 3 is only predicted, and 4 never occurs.
WORKED = np.array([[4, 1, 0, 1, 0, 0], [1, 2, 0, 0, 0, 1], [0, 2, 0, 0, 0, 0]])
WORKED_METRICS = {
    "balanced_accuracy": (4 / 6 + 2 / 4 + 0) / 3,
    "accuracy": 6 / 12,
    "macro_f1": (8 / 11 + 4 / 9) / 4,
    "weighted_f1": (6 * 8 / 11 + 4 * 4 / 9) / 12,
    "macro_precision": (4 / 5 + 2 / 5) / 4,
    "weighted_precision": (6 * 4 / 5 + 4 * 2 / 5) / 12,
    "macro_recall": (4 / 6 + 2 / 4) / 4,
    "mcc": (6 * 12 - 6 * 5 - 4 * 5) / ((144 - 56) * (144 - 52)) ** 0.5,
}


def worked(copies):
    y, said = np.repeat(np.indices(WORKED.shape).reshape(2, -1), copies * WORKED.ravel(), axis=1)
    return classification(y, np.where(said == 5, NO_CLASS, said), classes=5)


def test_a_worked_example():
    found = worked(1)
    assert {name: e.value for name, e in found.metrics.items()} == pytest.approx(WORKED_METRICS)
    assert [(e.precision.value, e.recall.value, e.f1.value) for e in found.per_class] == [
        pytest.approx((4 / 5, 4 / 6, 8 / 11)),
        pytest.approx((2 / 5, 2 / 4, 4 / 9)),
        (None, 0, 0),
        (0, None, 0),
        (None, None, None),
    ]
    assert found.per_class[2].precision.reason == "the class was never predicted"
    assert (found.confusion[:3] == WORKED).all()


def test_the_draws_measure_what_the_value_does():
    """The value is scikit-learn's, and each draw is by a formula of ours."""
    for name, estimate in worked(20_000).metrics.items():
        # One item predicted as class 2 would make its precision 1, however many items there are.
        ends = [estimate.low, *[estimate.high] * ("precision" not in name)]
        assert ends == pytest.approx([WORKED_METRICS[name]] * len(ends), abs=0.004), name


@pytest.mark.filterwarnings("error::UserWarning", "error::RuntimeWarning")
@settings(max_examples=40)
@given(st.lists(st.tuples(st.integers(0, 4), st.integers(NO_CLASS, 5)), min_size=1, max_size=40))
def test_any_sample_gives_an_interval_or_a_reason_and_no_warning(pairs):
    y, said = np.array(pairs).T
    found = classification(y, said, classes=6).metrics
    assert (found["mcc"].value is None) == (min(len({*y}), len({*said})) == 1)
    for estimate in found.values():
        assert estimate.reason or -1 <= estimate.low <= estimate.value <= estimate.high <= 1


@pytest.mark.parametrize("classes", [2, 3, 9])
def test_always_naming_one_class_scores_one_over_the_classes(classes):
    y = [0] * 500 + list(range(classes))
    found = classification(y, [0] * len(y), classes=classes).metrics
    assert found["balanced_accuracy"].value == pytest.approx(1 / classes)
    assert found["mcc"].value is None


@pytest.mark.parametrize("right", [70, 97, 100])
def test_independent_items_get_clopper_and_pearsons_interval(right):
    y = np.arange(100) % 2
    found = classification(y, np.where(np.arange(100) < right, y, 1 - y), classes=2)
    accuracy, exact = found.metrics["accuracy"], stats.binomtest(right, 100).proportion_ci()
    assert (accuracy.low, accuracy.high) == pytest.approx(exact, abs=0.008)


def test_copies_of_a_patients_item_add_no_certainty():
    y = np.arange(40) % 2
    said = np.where(np.arange(40) < 28, y, 1 - y)
    once = classification(y, said, classes=2).metrics["macro_f1"]
    copied = [np.repeat(each, 50) for each in (y, said, np.arange(40))]
    many = classification(*copied[:2], classes=2, patients=copied[2]).metrics["macro_f1"]
    assert (many.low, many.high) == pytest.approx((once.low, once.high), abs=0.01)
    alone = classification(y, said, classes=2, patients=["a"] * 40).metrics["accuracy"]
    assert (alone.value, alone.low) == (0.7, None)


def test_a_paired_test_of_accuracy_is_mcnemars():
    at = np.arange(200)
    y = at % 2
    first, second = np.where(at < 5, 1 - y, y), np.where(at >= 186, 1 - y, y)
    found = compare_classifiers(y, first, second, metric="accuracy", classes=2, draws=40_000)
    assert found.estimate.value == pytest.approx(9 / 200)
    assert found.p == pytest.approx(mcnemar(first_only=14, second_only=5, n=200).p, abs=0.008)
    assert compare_classifiers(y, first, first, metric="macro_f1", classes=2).p == 1


@settings(max_examples=20)
@given(st.integers(0, 2**31), st.integers(1, 20))
def test_the_bins_equal_scikit_learns(seed, bins):
    rng = np.random.default_rng(seed)
    confidence, right = rng.random(50), np.arange(50) % 3 > 0
    found = calibration(confidence, right, bins=bins)
    accuracy, mean = calibration_curve(right, confidence, n_bins=bins)
    filled = [each for each in found.bins if each.n]
    assert [each.accuracy.value for each in filled] == pytest.approx(accuracy)
    assert [each.confidence for each in filled] == pytest.approx(mean)
    sizes = [each.n for each in filled]
    assert found.ece.value == pytest.approx(np.average(abs(accuracy - mean), weights=sizes))


def test_bins_are_open_below_and_closed_above():
    found = calibration([0.2, 0.6, 0.6001, 1.0], [0, 1, 0, 1])
    assert [at for at, each in enumerate(found.bins) if each.n] == [2, 8, 9, 14]
    assert found.ece.value == pytest.approx((0.2 + 0.4 + 0.6001 + 0) / 4)


def test_intervals_hold_the_truth_where_a_patients_items_are_alike():
    held, false_gaps, width = measure(
        DESIGNS["20 patients, 97% right"], 20, np.random.default_rng(0)
    )
    assert min(held) >= 0.9
    assert false_gaps <= 0.1
    assert width < 4


@pytest.mark.parametrize(("y", "said"), [([], []), ([0, 2], [0, 0]), ([0, 1], [0]), ([0.5], [0])])
def test_what_is_no_class_is_refused(y, said):
    with pytest.raises(ValueError, match="must"):
        classification(y, said, classes=2)


def test_the_interval_of_macro_f1_allows_for_the_bias_of_rare_classes():
    design, rng = DESIGNS["80 patients, classes down to 4%"], np.random.default_rng(1)
    y, _, said, _, _ = study(design, 5000, rng)
    truth, short = metric_value("macro_f1", y, said, classes=8), 0
    for _ in range(30):
        y, who, said, _, _ = study(design, design.patients, rng)
        short += classification(y, said, classes=8, patients=who).metrics["macro_f1"].high < truth
    assert short <= 2
