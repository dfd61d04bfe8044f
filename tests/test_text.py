"""Any text costs linear time."""

import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pathjudge import limits
from pathjudge.classifiers.patches.captions import choose_captions
from pathjudge.diagnosis.judging.rubric import parse_rubric
from pathjudge.errors import InputError
from pathjudge.text import answer_key, group_key, normalized, tidy, words
from tests.support.cpu import cpu_limit

LONG = limits.TEXT_CHARACTERS
# Accents of several classes, letters that fall apart into accents, and Hangul that joins up.
AWKWARD = "ae é\u0301\u0316\u0323\u0345\u0344\u0f73\uff76\uff9e\u1100\u1161\u11a8\ufdfa\u212b"


@given(st.text(AWKWARD, min_size=1, max_size=12), st.sampled_from(["NFC", "NFKC", "NFKD"]))
def test_long_text_is_normalized_as_python_does_it(piece, form):
    text = f"e{piece * (700 // len(piece))}"
    assert normalized(form, text) == unicodedata.normalize(form, text)


@pytest.mark.parametrize("piece", ["\u0301\u0316", "\u0f73\u0f73", "\u0301\uff9e"], ids=ascii)
def test_a_long_run_of_accents(piece):
    for function in tidy, answer_key, group_key, words:
        with cpu_limit(3):
            assert function("a" + piece * (LONG // 2))


@pytest.mark.parametrize(
    "toml",
    ["a." * (LONG // 2) + "a = 1", "a = " + "[" * LONG, "a = " + "1" * LONG],
    ids=["dotted key", "nested", "number"],
)
def test_settings_that_would_stall_or_crash_the_parser(toml):
    with cpu_limit(1):
        with pytest.raises(InputError, match="not valid TOML"):
            parse_rubric(f"+++\n{toml}\n+++\nBe fair.")
        with pytest.raises(InputError, match="not valid TOML"):
            choose_captions(["tumor"], None, toml)
