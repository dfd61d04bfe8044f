"""What holds for any figure, whoever else uses matplotlib in the process."""

import re
from concurrent.futures import ThreadPoolExecutor
from xml.etree import ElementTree

import matplotlib
import pytest

from pathjudge.render import plots
from pathjudge.render.figures import Drawing, figure_files, svg
from pathjudge.stats import Estimate

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


def forest(name="a", title="Accuracy", spell=str, estimates=((0.3, 0.2, 0.6),)):
    drawing = Drawing(title, spell)
    rows = [plots.ForestRow(name, Estimate(*each), ["text"]) for each in estimates]
    plots.forest(drawing, rows, headers=["%"], axis="Accuracy, %", legend=("Main", "Other"))
    drawing.note("Small <print>.")
    return drawing


def files(name="a"):
    return figure_files(lambda spell: {"forest": forest(name, spell=spell)})


def found(drawing, tag):
    return ElementTree.fromstring(svg(drawing)).findall(f".//{{*}}{tag}")


def test_a_mark_and_its_interval_stand_at_their_values():
    drawing = forest()
    ticks = {each.text: float(each.get("x")) for each in found(drawing, "text")}
    dot, _in_legend = found(drawing, "use")
    bar = next(e for e in found(drawing, "path") if "stroke-width: 1.5" in e.get("style", ""))
    ends = [float(x) for x in re.findall(r"[ML] (\S+)", bar.get("d"))]
    assert [float(dot.get("x")), *ends] == pytest.approx([ticks[at] for at in ("30", "20", "60")])


@pytest.mark.parametrize(
    ("estimate", "marks", "ticks"),
    [((None,), 0, ["0", "100"]), ((1, 1, 1), 2, ["99", "100"]), ((0,), 2, ["0", "1"])],
)
def test_an_axis_stays_within_0_and_100(estimate, marks, ticks):
    drawing = forest(estimates=[estimate])
    first, *_, last = (each.text for each in found(drawing, "text") if each.text.isdigit())
    assert (len(found(drawing, "use")), [first, last]) == (marks, ticks)


@pytest.mark.parametrize("name", [r"$x^2$ $\frac{a$", r"\$5", '<g id="x">&amp;', "病理 نموذج 🔬"])
def test_a_name_stays_text(name, caplog):
    drawing = forest(name, title=name)
    assert name in [each.text for each in found(drawing, "text")]
    assert [found(drawing, tag)[0].text for tag in ("title", "desc")] == [name, "Small <print>."]
    assert files(name)["forest.pdf"].startswith(b"%PDF")
    assert [each.message for each in caplog.records if each.levelname == "WARNING"] == []


def test_names_that_no_font_can_show_differ_in_pdf():
    assert files("\U0010fffc")["forest.pdf"] != files("\U0010fffd")["forest.pdf"]
    assert files("\U0010fffc")["forest.pdf"] == files("[U+10FFFC]")["forest.pdf"]


def test_neither_threads_nor_a_users_settings_change_a_figure_or_are_changed():
    alone = files()
    with matplotlib.rc_context({"text.usetex": True, "font.size": 30, "savefig.bbox": "tight"}):
        before = matplotlib.rcParams.copy()
        with ThreadPoolExecutor(4) as threads:
            assert list(threads.map(files, "aaaa")) == [alone] * 4
        assert dict.items(matplotlib.rcParams) == dict.items(before)
