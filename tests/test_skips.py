"""No test goes unrun where all must run."""

import pytest

SKIPPING = """
import pytest
def test_library(): pytest.importorskip("no_such_library")
@pytest.mark.skipif(True, reason="no program")
def test_program(): pass
def test_data(): pytest.skip("needs public data: slides")
@pytest.mark.skipif(True, reason="needs a GPU")
def test_gpu(): pass
"""


@pytest.mark.parametrize(
    ("everything", "outcomes"),
    [("", {"skipped": 5}), ("1", {"skipped": 2, "failed": 1, "errors": 2})],
)
def test_only_absent_data_or_a_gpu_excuses_a_skip(everything, outcomes, pytester, monkeypatch):
    monkeypatch.setenv("PATHJUDGE_TEST_EVERYTHING", everything)
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    pytester.makepyfile(test_some=SKIPPING, test_all="import pytest; pytest.importorskip('absent')")
    done = pytester.runpytest("-p", "tests.support.skips", "--continue-on-collection-errors")
    assert done.parseoutcomes() == outcomes
