"""Benchmark zero-shot classifiers on labelled patches."""

import asyncio
import gc
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import cast

import numpy as np
from PIL import Image

from pathjudge import limits
from pathjudge.classifiers.patches.alterations import alteration
from pathjudge.classifiers.patches.cache import Cache, open_cache
from pathjudge.classifiers.patches.captions import Captions, choose_captions
from pathjudge.classifiers.patches.choosing import choose
from pathjudge.classifiers.patches.dataset import PatchSet, left_out
from pathjudge.classifiers.patches.files import check_files, copies
from pathjudge.classifiers.patches.study import PatchModel, PatchPlan, PatchStudy
from pathjudge.classifiers.report.build import BuiltBenchmark, build_benchmark
from pathjudge.classifiers.report.schema import Section
from pathjudge.classifiers.score import first_warnings
from pathjudge.classifiers.task import Classifier, Task
from pathjudge.config import Choices, ConfigFile, build_models, read_config, read_text
from pathjudge.errors import InputError, Problem
from pathjudge.images.prepare import read_rgb
from pathjudge.inference.calls import EndpointError
from pathjudge.inference.contrastive import OPEN_CLIP, Contrastive, from_open_clip
from pathjudge.inference.identity import Served, mistaken_models, served_names
from pathjudge.inference.model import Model, ModelKind
from pathjudge.observer import Count
from pathjudge.render.wording import listed
from pathjudge.tabular.files import Folder
from pathjudge.text import plural, storable

_LONGEST_CODE = 4


def patch_models(specs: Sequence[str], config: Path | None, choices: Choices) -> list[PatchModel]:
    """Those of the config file, then ``specs`` in their order. ``choices`` has their settings."""
    ours = [spec for spec in specs if not spec.startswith(OPEN_CLIP)]
    built, _ = build_models(config, read_config(config, ConfigFile), replace(choices, models=ours))
    models: list[PatchModel] = [
        Contrastive("transformers", model.source, model.reported_name, model.revision)
        if model.kind is ModelKind.WEIGHTS
        else model
        for model in built
    ]
    filed = len(models) - len(ours)
    for at, spec in enumerate(specs):
        if spec.startswith(OPEN_CLIP):
            models.insert(filed + at, from_open_clip(spec))
    names = Counter(model.reported_name for model in models)
    problems = [f"{m.reported_name} needs {need}." for m in models if (need := m.unmet_need())]
    problems += [
        f"{m.source} is a judge." for m in models if isinstance(m, Model) and m.only_judges
    ]
    problems += [
        f"Two models are called {name}. Give each a label in a config file."
        for name, count in names.items()
        if count > 1
    ]
    if not 1 <= len(models) <= limits.CLASSIFIERS:
        problems.append(f"Give from 1 to {limits.CLASSIFIERS} models, each with --model.")
    if problems:
        raise InputError(problems)
    return models


def benchmark_patches(dataset: PatchSet, plan: PatchPlan, count: Count) -> BuiltBenchmark:
    """All input is checked before a model is loaded, and one model is in memory at a time."""
    captions, reference = _captions(dataset, plan), _reference(plan)
    alterations = {change: alteration(change, reference) for change in plan.changes}
    with open_cache(plan.cache) as cache:
        digests, unreadable = _keep_readable(dataset, plan, cache, count)
        numbers = {code: at for at, code in enumerate(dataset.codes())}
        labels = [numbers[patch.code] for patch in dataset.patches]
        study = PatchStudy(
            plan, dataset.patches, digests, labels, captions, alterations, cache, count
        )
        classifiers = [_classifier(study, model) for model in plan.models]
    if all(len(each.predictions.failures) == len(labels) for each in classifiers):
        raise EndpointError(
            "\n".join(f"{c.name}: {c.predictions.failures[0]}" for c in classifiers)
        )
    patients = [patch.patient for patch in dataset.patches if patch.patient] or None
    ids, titles, by = [each.id for each in dataset.patches], dataset.titles(), dataset.attributes()
    task = Task(plan.name, "patch", titles, ids, np.array(labels), classifiers, patients, by)
    rows = [[str(each.file), each.message] for each in unreadable]
    return build_benchmark(
        kind="patches",
        name=plan.name,
        tasks=[task],
        seed=plan.seed,
        bins=plan.bins,
        warnings=[
            *first_warnings([*dataset.warnings, *copies(dataset.patches, digests)]),
            *_cautions(dataset, captions, plan, classifiers),
        ],
        methods=list(_methods(captions, plan)),
        settings={
            "preset": dataset.preset.name if dataset.preset else None,
            "templates": [*captions.templates],
            "classes": {
                code: [*names] for code, names in zip(numbers, captions.names, strict=True)
            },
            "ensemble": plan.ensemble,
        },
        sections=[Section(title="Unreadable patches", columns=["File", "Cause"], rows=rows)]
        * bool(rows),
    )


def _captions(dataset: PatchSet, plan: PatchPlan) -> Captions:
    codes = dataset.codes()
    if not 2 <= len(codes) <= limits.CLASSES:
        raise InputError(
            f"Found {plural(len(codes), 'class')} ({listed(codes, 4)}), and a benchmark takes "
            f"from 2 to {limits.CLASSES}. Give the folder that holds one folder for each class, "
            "or a --preset."
        )
    if plan.captions is None:
        return choose_captions(codes, dataset.preset)
    return choose_captions(codes, dataset.preset, read_text(plan.captions), plan.captions.name)


def _reference(plan: PatchPlan) -> Image.Image | None:
    if (path := plan.stain_reference) is None:
        return None
    try:
        return read_rgb(Folder(Path()).read(str(path), limits.IMAGE_BYTES))
    except InputError as error:
        raise InputError(str(error), str(path)) from None


def _keep_readable(
    dataset: PatchSet, plan: PatchPlan, cache: Cache, count: Count
) -> tuple[list[str], list[Problem]]:
    checked, codes = check_files(dataset.patches, cache, count), dataset.codes()
    if unreadable := [each for each in checked if isinstance(each, Problem)]:
        pairs = zip(dataset.patches, checked, strict=True)
        dataset.patches = [patch for patch, key in pairs if isinstance(key, str)]
        if dataset.codes() != codes:
            raise InputError(unreadable)
        if not plan.skip_unreadable:
            *others, last = unreadable
            hint = f"{last.message}. With --skip-unreadable, such files are listed and left out"
            raise InputError([*others, Problem(hint, last.file)])
        names = [str(each.file) for each in unreadable]
        dataset.warnings.insert(0, left_out(names, "that cannot be read"))
    return [each for each in checked if isinstance(each, str)], unreadable


def _classifier(study: PatchStudy, model: PatchModel) -> Classifier:
    if isinstance(model, Model):
        return asyncio.run(choose(study, model))
    # It imports torch, which served models do without.
    from pathjudge.classifiers.patches.zero_shot import classify

    found = classify(study, model)
    gc.collect()
    return found


def _cautions(
    dataset: PatchSet, captions: Captions, plan: PatchPlan, classifiers: Sequence[Classifier]
) -> Iterator[str]:
    if preset := dataset.preset:
        yield from filter(None, [preset.caution])
        codes = dataset.codes()
        if absent := [names[0] for code, names in preset.classes.items() if code not in codes]:
            yield (
                f"There are no patches of {listed(absent)}, so models chose among fewer classes "
                f"than {preset.name} has."
            )
    firsts = [names[0] for names in captions.names]
    if terse := [name for name in firsts if len(name) <= _LONGEST_CODE and name.isupper()]:
        yield f"Captions use the codes {listed(terse)}. Give names in words with --captions."
    served = [model.reported_name for model in plan.models if isinstance(model, Model)]
    if served and (plan.ensemble or any(change.target == "gradient" for change in plan.changes)):
        yield f"Ensembles and gradient attacks need a model in process, so not {listed(served)}."
    yield from mistaken_models(
        Served(each.name, model, served_names(cast(list[str], each.settings["served_by"])))
        for model, each in zip(plan.models, classifiers, strict=True)
        if isinstance(model, Model)
    )
    for each in classifiers:
        if filtered := each.settings.get("filtered_replies"):
            yield (
                f"{each.name}: the provider's content filter stopped {filtered} of its calls. "
                "Those count as wrong."
            )
        if reused := each.settings.get("reused_replies"):
            yield (
                f"Reused {reused:,} stored replies of {each.name}. If new weights run under an old "
                "name, give the model a revision or choose another --cache."
            )


def _methods(captions: Captions, plan: PatchPlan) -> Iterator[str]:
    first = f"the caption “{captions.templates[0]}” with each class's first name"
    if any(isinstance(model, Contrastive) for model in plan.models):
        yield (
            "A CLIP-style model predicts the class whose text embedding has the highest cosine "
            "with the patch's. Probabilities are a softmax of the cosines times the model's own "
            f"logit scale. The main result uses {'the ensemble' if plan.ensemble else first}. The "
            "ensemble normalises the embedding of each of a class's captions, averages them, and "
            "normalises again."
        )
    if any(isinstance(model, Model) for model in plan.models):
        yield (
            f"A generative model is given {first}, in a seeded order for each patch, and its reply "
            "is constrained to one of them. It gives no probabilities, and so no calibration."
        )
    targets = {change.target for change in plan.changes}
    reference = (
        storable(plan.stain_reference.name) if plan.stain_reference else "the built-in H&E stains"
    )
    sentences = {
        "captions": "Typos are one seeded draw of letters in each class's name.",
        "image": "Images are altered at their stored size, before the model's own resizing.",
        "stain": f"Stains are normalised with torchstain, patch by patch, to {reference}.",
        "gradient": "An attack knows the label and the captions, and moves each value of the "
        "resized image by at most ε: FGSM in one step, PGD in ten steps of ε/4.",
    }
    if targets:
        yield " ".join(text for target, text in sentences.items() if target in targets)
