"""Train every model of a task, and turn its predictions into results by slide and by patient."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pathjudge.classifiers.slides.cohort import made_by
from pathjudge.classifiers.slides.fitting import Examples, cross_validate
from pathjudge.classifiers.slides.pairs import pair_weights
from pathjudge.classifiers.slides.patients import majority_labels, majority_prediction, slides_of
from pathjudge.classifiers.slides.recipe import Pooling, Recipe
from pathjudge.classifiers.slides.saved import Card, model_bytes
from pathjudge.classifiers.slides.study import Arm, SlideStudy
from pathjudge.classifiers.task import Classifier, Predictions, Task
from pathjudge.observer import Count
from pathjudge.stats.arrays import Floats


@dataclass(frozen=True)
class Fitted:
    """One model on one task."""

    arm: Arm
    pooling: Pooling
    probabilities: dict[int, Floats]
    """Of the tested slides, by position in the arm."""
    attention: dict[int, Floats]
    epochs: list[int]
    """The one that each network kept."""
    saved: bytes

    @property
    def slug(self) -> str:
        return f"{self.arm.task.slug}-{self.pooling}"


def fit(study: SlideStudy, arm: Arm, pooling: Pooling, recipe: Recipe, count: Count) -> Fitted:
    bags, weights = [member.bag for member in arm.members], pair_weights(arm.task, study.pairs)
    examples = Examples(bags, arm.labels, arm.patients, weights)
    probabilities: dict[int, Floats] = {}
    attention: dict[int, Floats] = {}
    trained = []
    label = f"{arm.task.name}, {pooling}"
    count({label: (0, len(arm.folds))})
    for done, result in enumerate(cross_validate(examples, arm.folds, pooling, recipe, study.seed)):
        probabilities |= result.probabilities
        attention |= {} if pooling is Pooling.MEAN else result.attention
        trained += result.trained
        count({label: (done + 1, len(arm.folds))})
    known = frozenset().union(*(fold.train | fold.validation for fold in arm.folds))
    made = made_by(arm.members)
    card = Card(
        task=arm.task.name,
        classes=list(arm.task.classes),
        class_of={label: arm.task.classes[at] for label, at in arm.task.class_of.items()},
        pooling=pooling,
        features=made.width,
        width=recipe.width,
        networks=len(trained),
        encoder=made.encoder,
        embedding=made.embedding,
        cut=made.cut,
        slides=[member.file.identity for member in arm.members if member.entry.patient in known],
    )
    saved = model_bytes(card, [each.network for each in trained])
    return Fitted(arm, pooling, probabilities, attention, [each.epoch for each in trained], saved)


def by_slide_and_patient(models: Sequence[Fitted]) -> tuple[Task, Task]:
    """Of the models of one task."""
    arm, tested = models[0].arm, sorted(models[0].probabilities)
    entries = [arm.members[at].entry for at in tested]
    patients, labels = [entry.patient for entry in entries], [arm.labels[at] for at in tested]
    slides, majority = slides_of(patients), majority_labels(patients, labels)
    of_slides, of_patients = [], []
    for model in models:
        probabilities = np.stack([model.probabilities[at] for at in tested])
        votes = np.array([majority_prediction(probabilities[own]) for own in slides.values()])
        of_slides.append(Classifier(model.pooling.value, Predictions.likeliest(probabilities)))
        # A vote has no probability, so calibration is by slide only.
        of_patients.append(Classifier(model.pooling.value, Predictions(votes)))
    name, classes, ids = arm.task.name, arm.task.classes, [entry.slide for entry in entries]
    theirs = np.array([majority[patient] for patient in slides])
    return (
        Task(name, "slide", classes, ids, np.array(labels), of_slides, patients),
        Task(name, "patient", classes, list(slides), theirs, of_patients, list(slides)),
    )
