"""All that an evaluation is set up with: models, judges, rubric and analysis."""

from dataclasses import dataclass
from pathlib import Path

from pathjudge.config import Choices, ConfigFile, build_models, read_config, read_text
from pathjudge.diagnosis.judging.rubric import settle_rubric
from pathjudge.diagnosis.results.analysis import Analysis, read_analysis
from pathjudge.images.prepare import DEFAULT_MAX_SIZE
from pathjudge.inference.model import Model


class _WithAnalysis(ConfigFile):
    analysis: Analysis = Analysis()


@dataclass(frozen=True)
class Config:
    models: list[Model]
    judges: list[Model]
    max_image_size: int
    columns: dict[str, str]
    analysis: Analysis


def load_config(path: Path | None, choices: Choices) -> Config:
    file = read_config(path, _WithAnalysis)
    folder = path.parent if path else Path()
    rubric = choices.rubric or file.rubric
    rubric = rubric or (read_text(folder / file.rubric_file) if file.rubric_file else None)
    rubric = settle_rubric(
        rubric, more_general=choices.more_general, more_specific=choices.more_specific
    )
    models, judges = build_models(path, file, choices, rubric)
    size = choices.max_image_size or file.max_image_size or DEFAULT_MAX_SIZE
    analysis = read_analysis(file.analysis.stated, choices.analysis)
    return Config(models, judges, size, {**file.columns, **choices.columns}, analysis)
