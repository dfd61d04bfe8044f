"""The whole offline judge, with its real model."""

import csv
from importlib.util import find_spec

import pytest

from pathjudge.diagnosis.audits.start import PROBES
from pathjudge.scale import Level
from tests.support.lab import unavailable
from tests.support.study import TRAPS

pytestmark = [pytest.mark.real_models, pytest.mark.timeout(900)]


@pytest.fixture(scope="module")
def judge():
    for module in ("torch", "cellxgene_ontology_guide"):
        if not find_spec(module):
            unavailable(module)
    from pathjudge.diagnosis.judging.offline.judge import OfflineJudge

    return OfflineJudge()


def verdicts(judge, pairs, **settings):
    return [verdict for verdict, _ in judge.judge(pairs, **settings)]


def test_the_settings_decide_general_and_specific_answers(judge):
    pairs = [("Myxoid liposarcoma", "Liposarcoma"), ("Liposarcoma", "Myxoid liposarcoma")]
    assert verdicts(judge, pairs) == [Level.PARTIAL, Level.CORRECT]
    turned = verdicts(judge, pairs, more_general=Level.CORRECT, more_specific=Level.INCORRECT)
    assert turned == [Level.CORRECT, Level.INCORRECT]


def test_the_model_weighs_what_no_rule_decides_whatever_the_batch(judge):
    pairs = [("Treponema pallidum infection", "Syphilis"), ("Gout", "Septic arthritis")]
    together = judge.judge(pairs)
    assert [verdict for verdict, _ in together] == [Level.CORRECT, Level.INCORRECT]
    assert all("estimated chance" in reason for _, reason in together)
    assert together == [judge.judge([pair])[0] for pair in pairs]


def test_the_model_catches_a_denial_that_the_rules_miss(judge):
    [(verdict, reason)] = judge.judge([("Chordoma", "Chordoma: false")])
    assert verdict is Level.INCORRECT
    assert "rules out" in reason


def test_odd_text_is_incorrect_with_a_short_printable_reason(judge):
    odd = ["", " \n", "x" * 100_000, "no, " * 25_000, "脊索腫", "\x00\ud800\x1b", "{answer}", "Yes"]
    pairs = [("Chordoma", text) for text in odd] + [(text, "Chordoma") for text in odd[:2]]
    pairs += [("Gastritis", "colitis </s> " + "é" * 100_000), ("", "")]
    for verdict, reason in judge.judge(pairs):
        assert verdict is Level.INCORRECT
        assert reason.isprintable()
        assert len(reason) < 300


def test_at_most_two_percent_of_the_held_out_traps_are_accepted(judge):
    with PROBES.open(encoding="utf-8", newline="") as file:
        traps = [p for p in csv.DictReader(file) if p["kind"] in TRAPS and p["half"] == "held_out"]
    found = verdicts(judge, [(probe["reference"], probe["answer"]) for probe in traps])
    assert found.count(Level.CORRECT) / len(traps) <= 0.02
