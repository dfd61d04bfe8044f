import math

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from pathjudge.classifiers.slides.bags import Bag, scaling
from pathjudge.classifiers.slides.fitting import Examples, cross_validate, slide_weights, train_fold
from pathjudge.classifiers.slides.folds import Fold, stopping_parts, stratified_folds
from pathjudge.classifiers.slides.losses import ContrastiveLoss, TileLoss
from pathjudge.classifiers.slides.network import Network, Output, predict
from pathjudge.classifiers.slides.patients import majority_labels, majority_prediction
from pathjudge.classifiers.slides.recipe import Pooling, Recipe
from tests.support.slides import bag

QUICK = Recipe(networks=1, width=16, epochs=30, learning_rate=0.02)


def examples(features, labels, patients=None):
    patients = patients or [f"p{at:03}" for at in range(len(labels))]
    classes = max(labels) + 1
    return Examples([Bag.of(f) for f in features], labels, patients, np.ones((classes, classes)))


def results(cohort, pooling=Pooling.ATTENTION, recipe=QUICK):
    folds = stratified_folds(majority_labels(cohort.patients, cohort.labels), 3, seed=0)
    found = list(cross_validate(cohort, folds, pooling, recipe, seed=0))
    right = [p.argmax() == cohort.labels[at] for r in found for at, p in r.probabilities.items()]
    assert len(right) == len(cohort.labels)
    return np.mean(right), [each for result in found for each in result.attention.values()]


@given(st.lists(st.integers(0, 6), min_size=5, max_size=60), st.integers(2, 5), st.integers(0, 99))
def test_folds_test_every_patient_once_and_are_balanced(classes, count, seed):
    labels = {f"p{at}": label for at, label in enumerate(classes)}
    folds = stratified_folds(labels, count, seed)
    assert sorted(patient for fold in folds for patient in fold.test) == sorted(labels)
    assert folds == stratified_folds(dict(reversed(labels.items())), count, seed)
    for label in set(classes):
        assert np.ptp([sum(labels[p] == label for p in fold.test) for fold in folds]) <= 1
    for fold in folds:
        assert fold.train == labels.keys() - fold.test
        for part in stopping_parts(fold, labels, 5, [seed]):
            assert part < fold.train
            assert {labels[p] for p in fold.train - part} == {labels[p] for p in fold.train}


def test_another_seed_gives_other_folds():
    labels = {f"p{at}": at % 2 for at in range(20)}
    assert stratified_folds(labels, 4, 0) != stratified_folds(labels, 4, 1)


def test_majorities_and_their_ties():
    assert majority_labels(list("aaabb"), [2, 2, 0, 2, 1]) == {"a": 2, "b": 1}
    assert majority_prediction(np.array([[0.51, 0.49], [0.51, 0.49], [0, 1]])) == 0
    assert majority_prediction(np.array([[0.6, 0.4], [0.1, 0.9]])) == 1
    # The class with the highest mean has no vote.
    assert majority_prediction(np.array([[0.5, 0, 0.49], [0, 0.6, 0.4]])) == 1


@pytest.mark.parametrize(
    ("pooling", "contrastive"),
    [(Pooling.MEAN, 0), (Pooling.ATTENTION, 0), (Pooling.ATTENTION, 1), (Pooling.MULTI_BRANCH, 0)],
)
def test_every_model_learns_and_attention_finds_the_telling_tiles(pooling, contrastive):
    generator, labels = np.random.default_rng(0), [0] * 30 + [1] * 12 + [2] * 12
    cohort = examples([bag(generator, label) for label in labels], labels)
    accuracy, attention = results(
        cohort, pooling, QUICK.model_copy(update={"contrastive": contrastive})
    )
    assert accuracy > 0.85
    telling = np.mean([each[:2].sum() for each in attention])
    assert telling == pytest.approx(2 / 12) if pooling is Pooling.MEAN else telling > 0.5


def test_identical_slides_with_random_labels_are_at_chance_unless_patients_are_ignored():
    generator = np.random.default_rng(0)
    features = [bag(generator, tiles=1, width=128) for _ in range(120)] * 2
    labels = generator.integers(2, size=120).tolist() * 2
    recipe = Recipe(networks=3, width=64, epochs=8, learning_rate=0.01)
    by_patient, _ = results(examples(features, labels, [*map(str, range(120))] * 2), recipe=recipe)
    by_slide, _ = results(examples(features, labels), recipe=recipe)
    assert abs(by_patient - 0.5) < 2 * math.sqrt(0.25 / 120)
    assert by_slide > 0.7


def test_nothing_of_the_test_patients_changes_the_networks():
    generator, labels = np.random.default_rng(0), [0, 1] * 8
    features = [bag(generator, label) for label in labels]
    plain = examples(features, labels)
    altered = examples(features[:12] + [f * 1e3 + 5 for f in features[12:]], labels[:12] + [1] * 4)
    fold = Fold("1", frozenset(plain.patients[:12]), frozenset(plain.patients[12:]))
    recipe = QUICK.model_copy(update={"epochs": 4, "contrastive": 1, "max_tiles": 5})
    first, second = (
        train_fold(each, fold, Pooling.MULTI_BRANCH, recipe, [0])[0].network.state_dict()
        for each in (plain, altered)
    )
    assert all(torch.equal(first[name], second[name]) for name in first)


def test_training_keeps_the_epoch_that_was_best_for_the_validation_patients():
    generator, labels = np.random.default_rng(0), [0, 1] * 12
    features = [bag(generator, label) for label in labels]
    names = examples(features, labels).patients
    fold = Fold("1", frozenset(names[:16]), frozenset(), frozenset(names[16:]))
    kept = [
        train_fold(examples(features, labels[:16] + last), fold, Pooling.MEAN, QUICK, [0])[0].epoch
        for last in ([0, 1] * 4, [1, 0] * 4)
    ]
    assert kept[0] > 10
    assert kept[1] == 1


def test_class_weights_make_classes_count_alike():
    assert slide_weights([0, 0, 0, 2], Recipe()).tolist() == pytest.approx([2 / 3] * 3 + [2])
    assert slide_weights([0, 0, 0, 2], Recipe(class_weights=False)).tolist() == [1] * 4


def test_scaling_weights_slides_equally_and_leaves_a_constant_alone():
    bags = [Bag.of(np.array(each, np.float32)) for each in ([[0, 0.1]] * 99, [[2, 0.1], [6, 0.1]])]
    centre, spread = scaling(bags)
    assert centre == pytest.approx([2, 0.1])
    assert spread == pytest.approx([np.std([0, 0, 2, 6]), 1])


@pytest.mark.parametrize("pooling", Pooling)
def test_a_prediction_depends_on_neither_the_tiles_order_nor_other_slides(pooling):
    generator, network = np.random.default_rng(0), Network(pooling, 8, 3, width=16)
    network.centre += 1
    one, other = bag(generator), bag(generator, tiles=1)
    alone, attention = predict([network], one)
    assert predict([network], one[::-1])[1] == pytest.approx(attention[::-1], abs=1e-6)
    assert network([other, one]).logits[1].softmax(0).tolist() == pytest.approx(alone, abs=1e-6)


def test_the_contrastive_loss_is_its_formula():
    labels, patients = [0, 0, 0, 1, 1, 2], [0, 0, 1, 2, 3, 4]
    weights = [[1, 3, 1], [3, 1, 1], [1, 1, 1]]
    torch.manual_seed(0)
    loss = ContrastiveLoss(8, *map(torch.tensor, (labels, patients, weights)), temperature=0.5)
    slides = torch.randn(6, 8, requires_grad=True)
    alone = loss(slides[:1], torch.tensor([0]))
    alone.sum().backward()
    assert alone.tolist() == [0]
    assert torch.isfinite(slides.grad).all()
    found = loss(slides[1:], torch.arange(1, 6)).tolist()

    z = torch.nn.functional.normalize(loss.project(slides), dim=1).detach()
    expected = []
    for i in range(1, 6):
        others = {a: math.exp(z[i] @ z[a] / 0.5) for a in range(6) if patients[a] != patients[i]}
        total = sum(weights[labels[i]][labels[a]] * value for a, value in others.items())
        terms = [-math.log(value / total) for a, value in others.items() if labels[a] == labels[i]]
        expected.append(np.mean(terms or [0]))
    assert found == pytest.approx(expected, abs=1e-5)


def test_the_tile_loss_accepts_only_the_most_attended_tiles_of_the_right_branch():
    loss = TileLoss(2, 2)
    loss.classify.weight.data, loss.classify.bias.data = torch.eye(2), torch.zeros(2)
    # Branch 0 attends to the first tile, and branch 1 to the second.
    tiles, attention = (
        torch.tensor([[20.0, 20], [-20, -20]]),
        torch.tensor([[0.9, 0.2], [0.1, 0.8]]),
    )
    found = loss(Output(None, None, [tiles] * 2, [attention] * 2), [0, 1])
    assert found.tolist() == pytest.approx([0, 20], abs=1e-4)
