"""All that reports and audits ask about which kind of model or judge they have."""

from collections.abc import Iterator, Mapping
from typing import Any

from pathjudge.diagnosis.frozen import lane_model
from pathjudge.diagnosis.judging.offline.evidence import AGREEMENT
from pathjudge.diagnosis.judging.rubric import default_rubric, parse_rubric
from pathjudge.diagnosis.results.outcomes import Outcomes
from pathjudge.inference.model import OFFLINE, Model


def offline_judges(outcomes: Outcomes) -> list[Model]:
    judges = (lane_model(lane) for each in outcomes.judged_by.values() for lane in each)
    return [judge for judge in judges if judge.is_offline]


def caveats_of_kinds(outcomes: Outcomes) -> Iterator[str]:
    if offline := offline_judges(outcomes):
        yield AGREEMENT
        if parse_rubric(str(offline[0].prompt)).rules != parse_rubric(default_rubric()).rules:
            yield "The offline judge follows this rubric's two settings, and cannot read its rules."


def judge_in_methods(name: str, settings: Mapping[str, Any], sampling: str) -> str:
    """``sampling`` is its temperature and the like in words, which not every kind obeys."""
    if settings["base_url"]:
        return f"{name} ({sampling})"
    if settings["name"] == OFFLINE:
        return f"pathjudge's offline judge (version {settings['revision']})"
    return f"{name} (by the likelihood of each verdict)"


def is_handed_images(model: Model) -> bool:
    """With no server in between that could drop them."""
    return model.in_process
