"""The heat maps of a slide benchmark or of predictions: all as files, and a few for the report."""

import io
from collections.abc import Iterable, Mapping
from pathlib import Path

from PIL import Image

from pathjudge.classifiers.report.schema import Picture, Section
from pathjudge.classifiers.slides.features import FeatureFile
from pathjudge.classifiers.slides.files import slide_key
from pathjudge.classifiers.slides.heat_map import backdrop, heat_map
from pathjudge.classifiers.slides.results import Fitted
from pathjudge.errors import InputError, Problem
from pathjudge.observer import Count
from pathjudge.render import wording
from pathjudge.render.folder import replace_files
from pathjudge.stats.arrays import Floats

FOLDER = "heatmaps"
_SHOWN_SIZE = (1400, 900)
_MOST_SHOWN = 14


def heat_map_name(model: str, file: FeatureFile) -> str:
    return f"{FOLDER}/{model}/{file.path.stem}.jpg"


def draw_heat_maps(
    attention: Iterable[tuple[str, FeatureFile, Floats]],
    slides: Mapping[str, Path] | None,
    out: Path,
    count: Count,
) -> tuple[set[str], list[Problem]]:
    """Of each model's attention on each slide. Slides lie where they were embedded, or as given.

    Returns the names of the files, from the report's folder, and why others are missing.
    """
    by_slide: dict[Path, tuple[FeatureFile, dict[str, Floats]]] = {}
    for model, file, weights in attention:
        by_slide.setdefault(file.path, (file, {}))[1][model] = weights
    given = {slide_key(name): path for name, path in (slides or {}).items()}
    drawn, problems, at_hand = set[str](), [], []
    for file, by_model in by_slide.values():
        path = given.get(slide_key(file.path.name)) or (file.origin and Path(file.origin.path))
        if path and path.is_file():
            at_hand.append((path, file, by_model))
        elif slides is not None or file.origin:
            problems.append(Problem("no heat map: the slide is not at hand", file.path.stem))
    for done, (path, file, by_model) in enumerate(at_hand, 1):
        try:
            back = backdrop(path, file)
        except InputError as error:
            problems.append(Problem(f"no heat map: {error}", file.path.stem))
        else:
            files = {heat_map_name(m, file): _jpeg(heat_map(back, a)) for m, a in by_model.items()}
            replace_files(out, files)
            drawn.update(files)
        count({"heat maps": (done, len(at_hand))})
    return drawn, problems


def heat_map_section(model: Fitted, drawn: set[str], out: Path) -> tuple[Section, dict[str, bytes]]:
    """For each class, the surest right prediction and the surest wrong one."""
    arm, files, pictures = model.arm, {}, []
    chosen: dict[tuple[int, bool], int] = {}
    for at in sorted(model.attention, key=lambda at: -model.probabilities[at].max()):
        if heat_map_name(model.slug, arm.members[at].file) in drawn:
            is_wrong = bool(model.probabilities[at].argmax() != arm.labels[at])
            chosen.setdefault((arm.labels[at], is_wrong), at)
    for number, (_, at) in enumerate(sorted(chosen.items())[:_MOST_SHOWN], 1):
        member, probabilities = arm.members[at], model.probabilities[at]
        with Image.open(out / heat_map_name(model.slug, member.file)) as picture:
            picture.thumbnail(_SHOWN_SIZE)
            files[name := f"pictures/{number}.jpg"] = _jpeg(picture)
        predicted = arm.task.classes[int(probabilities.argmax())]
        caption = (
            f"{member.entry.slide}: labelled {arm.task.classes[arm.labels[at]]}, predicted "
            f"{predicted} ({wording.percent(probabilities.max())})."
        )
        pictures.append(Picture(file=name, caption=caption))
    text = (
        f"Where the model “{model.pooling}” looked in the task “{arm.task.name}”, on slides new to "
        "it: for each class, the surest right prediction and the surest wrong one. Attention "
        "shows which tiles decided, and is no outline of the lesion. "
        f"The folder {FOLDER} has every slide, task and model."
    )
    return Section(title="Attention", text=text, pictures=pictures), files


def _jpeg(picture: Image.Image) -> bytes:
    picture.save(data := io.BytesIO(), "JPEG", quality=85)
    return data.getvalue()
