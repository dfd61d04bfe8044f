"""A short run of the coverage benchmark. Its own targets need thousands of runs."""

from benchmarks.coverage import measure


def test_the_correction_restores_what_a_biased_judge_spoils():
    found = {name: value for name, (value, _) in measure(runs=40, graded=100, seed=2).items()}
    assert found["judge-scored interval holds it"] < 0.7
    assert found["corrected interval holds the true accuracy"] > 0.92
    assert found["κ's interval holds the true κ"] > 0.85
    assert found["equal models called different, corrected"] < 0.15
    assert found["the same, judge-scored"] > 0.85
