"""A report's figures. Each carries its own small print, as it may be used without the page."""

from collections.abc import Callable
from dataclasses import replace

from pathjudge.diagnosis.report.controls import oriented
from pathjudge.diagnosis.report.findings_schema import Cell, Comparison, PooledCell
from pathjudge.diagnosis.report.notices import judge_scored, ranks
from pathjudge.diagnosis.report.schema import ModelReport, Report
from pathjudge.diagnosis.report.summary_of_cases import margin_notice, pooled_scores, whose
from pathjudge.render import plots
from pathjudge.render.figures import BLUE, INK, ORANGE, PALE, SKY, SOFT, VERMILION, WHITE, Drawing
from pathjudge.render.plots import ForestRow, Tile
from pathjudge.render.wording import (
    difference_cell,
    p_value,
    percent,
    points,
    share_cell,
    spaced,
    verdict,
)
from pathjudge.scale import Outcome
from pathjudge.stats.estimate import ALPHA, Estimate
from pathjudge.stats.proportions import wilson
from pathjudge.text import plural

_OUTCOME_COLOURS = (BLUE, WHITE), (SKY, INK), (ORANGE, INK), ("#c5ced6", INK), (INK, WHITE)


def draw_figures(report: Report, spell: Callable[[str], str] = str) -> dict[str, Drawing]:
    """By name. A figure that would have nothing to show is left out."""
    drawings = {}
    for name, (title, draw) in _FIGURES.items() if report.cases else ():
        draw(drawing := Drawing(title, spell), report)
        if drawing.shapes:
            drawings[name] = drawing
    return drawings


def _leaderboard(drawing: Drawing, report: Report) -> None:
    models = report.ranked()
    corrected = models[0].is_corrected

    def judged(model: ModelReport) -> Estimate | None:
        """The interval reaches as far as the unresolved outcomes could carry it."""
        possible = wilson(model.counts.correct + model.counts.unresolved, report.cases)
        is_open = model.counts.unresolved == report.cases
        return None if is_open else replace(model.accuracy, high=possible.high)

    def text(model: ModelReport) -> str:
        if model.incomplete and not model.is_corrected:
            return judge_scored(model).replace("%", "")
        return share_cell(model.headline)

    rows = [
        ForestRow(
            model.name,
            model.corrected if model.is_corrected else None if corrected else judged(model),
            judged(model) if corrected else None,
            [
                text(model) + "*" * (model.is_corrected != corrected) + "†" * model.provisional,
                model.ties,
                ranks(model),
            ],
        )
        for model in models
    ]
    basis = "Corrected" if corrected else "Judge-scored"
    plots.forest(
        drawing,
        rows,
        headers=[f"{basis}, %", "Ties", "Rank"],
        axis="Accuracy, %",
        legend=("Corrected for the judge's errors" if corrected else basis, "Judge-scored"),
    )
    drawing.note(
        f"{plural(report.cases, 'case')}, with 95% intervals."
        + " They ignore the judge's errors." * (not corrected)
        + " Models that share a letter are not distinguishable." * (len(models) > 1)
        + " *Judge-scored." * (models[-1].is_corrected != corrected)
        + " †Provisional: outcomes are unresolved, or grades awaited."
        * any(model.provisional for model in models)
        + " A judge-scored range runs from none to all of the unresolved being correct."
        * bool(report.unresolved)
    )


def _pairs(drawing: Drawing, report: Report) -> None:
    names = [model.name for model in report.ranked()]
    if len(names) < 2:
        return
    bases = {pair.basis for pair in report.comparisons}

    def tile(pair: Comparison) -> Tile:
        text = points(pair.difference.value) + "*" * (len(bases) > 1 and pair.basis != "corrected")
        text += "†" * pair.provisional
        if pair.p_adjusted is None:
            return Tile("–", colour=SOFT)
        if pair.p_adjusted >= ALPHA:
            return Tile(text, p_value(pair.p_adjusted), PALE, SOFT)
        fill = BLUE if (pair.difference.value or 0) > 0 else VERMILION
        return Tile(text, p_value(pair.p_adjusted), fill, WHITE, bold=True)

    blank = Tile("", fill=WHITE)
    plots.grid(
        drawing,
        [f"{number}. {name}" for number, name in enumerate(names, 1)],
        [str(number) for number in range(1, len(names) + 1)],
        [
            [blank if a == b else tile(oriented(report.comparisons, a, b)) for b in names]
            for a in names
        ],
    )
    drawing.note(
        f"Row minus column in points of {min(bases)} accuracy, over p after Holm's adjustment. "
        "Pairs that differ are filled and bold."
        + " *Judge-scored." * (len(bases) > 1)
        + " †Provisional." * any(pair.provisional for pair in report.comparisons)
    )


def _heat_map(drawing: Drawing, report: Report) -> None:
    attribute = report.analysis.used.get("adjust_for", "organ")
    if attribute not in report.pooled.by:
        return
    drawing.title = f"Accuracy by {spaced(attribute)} and model"
    models, pooled = report.ranked(), report.pooled.by[attribute]
    averaged = len(report.pooled.models) > 1

    def tile(cell: Cell | PooledCell, is_open: int) -> Tile:
        share = cell.accuracy.value if is_open < cell.n else None
        text = ("–" if share is None else f"{100 * share:.0f}") + "†" * bool(is_open)
        if cell.too_few or share is None:
            return Tile(text if share is None else f"({text})", colour=SOFT)
        return plots.shaded(text, share)

    values = sorted(pooled, key=lambda v: (pooled[v].too_few, -(pooled[v].accuracy.value or 0)))
    cells = [[model.by[attribute][value] for model in models] for value in values]
    plots.grid(
        drawing,
        [f"{value} ({pooled[value].n:,})" for value in values],
        [model.name for model in models] + ["Mean"] * averaged,
        [
            [tile(cell, cell.unresolved) for cell in row]
            + [tile(pooled[value], pooled[value].left_out)] * averaged
            for value, row in zip(values, cells, strict=True)
        ],
    )
    drawing.note(
        "Judge-scored accuracy in percent; darker is higher. The number of cases follows each name."
        + f" The last column is the {whose(report)}." * averaged
        + " Figures in brackets rest on fewer than 30 cases." * pooled[values[-1]].too_few
        + " †Some outcomes are unresolved, so it may change." * bool(report.unresolved)
    )


def _cohorts(drawing: Drawing, report: Report) -> None:
    if not (cohorts := report.cohorts) or not cohorts.comparisons:
        return
    drawing.title = f"Differences by {spaced(cohorts.attribute)}"
    rows = [
        ForestRow(
            f"{pair.a} − {pair.b}",
            pair.adjusted or pair.crude,
            pair.crude if pair.adjusted else None,
            [difference_cell(pair.adjusted or pair.crude), verdict(pair.verdict)],
        )
        for pair in cohorts.comparisons
    ]
    kind = "Adjusted" if cohorts.adjusted_for else "Crude"
    plots.forest(
        drawing,
        rows,
        headers=[f"{kind}, points", "Verdict"],
        axis="Difference in accuracy, points",
        legend=(kind, "Crude"),
        around_zero=True,
        margin=cohorts.margin,
    )
    mix = (
        f" Adjusted for the mix by {spaced(cohorts.adjusted_for)}." if cohorts.adjusted_for else ""
    )
    drawing.note(
        f"Differences with 95% intervals ({pooled_scores(report)}).{mix} {margin_notice(report)}"
        + " Comparable: the 90% interval lies inside the shaded margin." * bool(cohorts.margin)
    )


def _difficulty(drawing: Drawing, report: Report) -> None:
    if not (found := report.difficulty) or not found.levels:
        return
    others = list(found.by_model.values()) if len(found.by_model) > 1 else []
    plots.profile(
        drawing,
        [
            (
                level.name,
                f"{percent(level.accuracy.value)} of {level.n:,}" + ", too few" * level.too_few,
            )
            for level in found.levels
        ],
        [level.accuracy for level in found.levels],
        [[level.accuracy.value for level in trend.levels] for trend in others],
    )
    drawing.note(
        f"Mean score with its 95% interval ({pooled_scores(report)})."
        + " Grey lines are single models." * bool(others)
    )


def _outcomes(drawing: Drawing, report: Report) -> None:
    plots.stacked_bars(
        drawing,
        [(m.name, [getattr(m.counts, outcome) for outcome in Outcome]) for m in report.ranked()],
        [(spaced(name), *colours) for name, colours in zip(Outcome, _OUTCOME_COLOURS, strict=True)],
    )
    drawing.note(f"Each bar is all {plural(report.cases, 'case')}, in the order of the legend.")


_FIGURES: dict[str, tuple[str, Callable[[Drawing, Report], None]]] = {
    "leaderboard": ("Accuracy of each model", _leaderboard),
    "pairs": ("Every pair of models", _pairs),
    "heat-map": ("Accuracy by organ and model", _heat_map),
    "cohorts": ("Differences between cohorts", _cohorts),
    "difficulty": ("Accuracy across difficulty", _difficulty),
    "outcomes": ("Outcomes of each model", _outcomes),
}
FIGURE_NAMES = tuple(_FIGURES)
