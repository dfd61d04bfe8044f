"""No answer holds the offline judge up."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pathjudge import limits
from tests.support.cpu import cpu_limit

PIECES = ["\n", " ", ", ", ". ", "(", "1) ", "it is ", "favor ", "not ", "or ", "lipoma ", "mild "]


def filled(piece):
    return piece * (limits.TEXT_CHARACTERS // len(piece) - 30)


@pytest.mark.parametrize("piece", ["\n", " ", "\n ", "it is, ", "favor "], ids=ascii)
def test_a_diagnosis_is_found_before_a_loop(relation, piece):
    with cpu_limit(1):
        assert relation("Lipoma", f"This is a lipoma.\n{filled(piece)}") == "SAME"


@settings(max_examples=15)
@given(st.lists(st.sampled_from(PIECES), min_size=1, max_size=3).map("".join))
def test_no_loop_is_taken_for_another_diagnosis(relation, piece):
    with cpu_limit(3):
        assert relation("Glioblastoma", filled(piece)) not in ("SAME", "SPECIFIC")
