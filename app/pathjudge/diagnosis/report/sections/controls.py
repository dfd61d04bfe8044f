"""Whether a model's accuracy comes from the slide: the same model with and without the images."""

from collections.abc import Iterator

from pydantic import BaseModel, Field

from pathjudge.diagnosis.report.section import ReportSection, WholeReport
from pathjudge.diagnosis.report.sections.comparisons import (
    TEST_COLUMNS,
    Comparison,
    every_pair,
    oriented,
)
from pathjudge.diagnosis.report.sections.giveaway import Giveaway, given_away
from pathjudge.diagnosis.report.study import Study
from pathjudge.render.table import ResultTable, headings


class Controls(BaseModel):
    images: list[Comparison] = Field(description="a saw the images, and b did not.")
    giveaway: Giveaway | None


section = ReportSection[Controls]("controls")


@section.numbers
def _controls(study: Study) -> Controls:
    pairs = (study.analysis.image_controls or {}).items()
    images = [oriented(study.once(every_pair), seeing, blind) for seeing, blind in pairs]
    return Controls(images=images, giveaway=given_away(study))


@section.says("summary")
def _summary(report: WholeReport, found: Controls) -> Iterator[str]:
    for pair in found.images:
        if pair.lead:
            higher = "higher" if pair.lead > 0 else "lower"
            yield f"{pair.a} scores {higher} with the images than without: {pair.evidence()}."
        elif pair.p is not None:
            yield f"There is no evidence that {pair.a} gains from the images: {pair.evidence()}."


@section.table("image-controls", "controls")
def _table(report: WholeReport, found: Controls) -> ResultTable:
    return ResultTable.of(
        "With and without the images",
        [*headings(with_images="With", without_images="Without"), *TEST_COLUMNS],
        (vars(p) | {"with_images": p.a, "without_images": p.b} for p in found.images),
        "Paired on the same cases. Holm's adjustment is over all pairs of models.",
    )
