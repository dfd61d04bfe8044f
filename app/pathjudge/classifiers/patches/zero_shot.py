"""A CLIP-style model as a classifier: the class whose captions lie closest to the patch."""

import numpy as np

from pathjudge.classifiers.patches.captions import Captions
from pathjudge.classifiers.patches.embeddings import Embeddings, Stored
from pathjudge.classifiers.patches.robustness import Perturbation
from pathjudge.classifiers.patches.study import PatchStudy
from pathjudge.classifiers.task import Classifier, Predictions, Variant
from pathjudge.errors import InputError
from pathjudge.inference.contrastive import Contrastive
from pathjudge.inference.contrastive_weights import ContrastiveWeights
from pathjudge.stats.arrays import Floats
from pathjudge.text import shorten


def classify(study: PatchStudy, model: Contrastive) -> Classifier:
    """The main result is that of the first wording, or with ``ensemble`` that of all together."""
    weights, ensemble = ContrastiveWeights(model), study.plan.ensemble
    _check_captions(weights, study.captions, model.reported_name)
    embeddings = Embeddings(study, weights, model.reported_name)

    def predict(stored: Stored, *matrices: Floats) -> list[Predictions]:
        return [_softmax(weights.logit_scale * cosines) for cosines in stored.times(matrices)]

    wordings = study.captions.wordings()
    together = embeddings.of_classes(study.captions.by_class(ensemble=True))
    matrices = [embeddings.of_classes([[text] for text in each.captions]) for each in wordings]
    clean, classes = embeddings.of_patches(), together if ensemble else matrices[0]
    of_all, *of_each = predict(clean, together, *matrices)

    def changed(change: Perturbation) -> Variant:
        stored, matrix, unchanged = clean, classes, 0
        if change.target == "captions":
            matrix = embeddings.of_classes(study.captions_under(change).by_class(ensemble=ensemble))
        elif change.target == "gradient":
            stored = embeddings.attacked(change, classes)
        else:
            stored = embeddings.of_patches(study.alterations[change], change.title)
            unchanged = stored.unchanged()
        return study.variant(change, predict(stored, matrix)[0], unchanged)

    variants = []
    if len(wordings) > 1:
        variants = [Variant("wording", w.title, p) for w, p in zip(wordings, of_each, strict=True)]
        variants.append(Variant("ensemble", "Ensemble of all wordings", of_all))
    return Classifier(
        model.reported_name,
        of_all if ensemble else of_each[0],
        [*variants, *map(changed, study.plan.changes)],
        {
            "run_with": weights.build,
            "weights_digest": weights.digest,
            "logit_scale": round(weights.logit_scale, 4),
            **({"revision": model.revision} if model.revision else {}),
        },
    )


def _softmax(logits: Floats) -> Predictions:
    shifted = np.exp(logits - logits.max(axis=1, keepdims=True))
    return Predictions.likeliest(shifted / shifted.sum(axis=1, keepdims=True))


def _check_captions(weights: ContrastiveWeights, captions: Captions, name: str) -> None:
    """A tokenizer cuts long texts and may drop signs, as in HER2+ and HER2-, without a word."""
    problems: dict[str, None] = {}
    for wording in captions.wordings():
        seen: dict[tuple[int, ...], str] = {}
        for text in wording.captions:
            if (tokens := weights.tokens(text)) == weights.tokens(f"{text} a"):
                problems[f"{name} cannot read all of {shorten(text)!r}. Shorten it."] = None
            elif (other := seen.setdefault(tokens, text)) != text:
                problems[f"{name} reads {other!r} and {text!r} alike. Reword them."] = None
    if problems:
        raise InputError(list(problems)[:5])
