"""Every regular expression in the package takes linear time. New ones are found by themselves."""

import re
import time
from collections import defaultdict

import pytest

from pathjudge import limits
from tests.support.cpu import TooSlow, cpu_limit
from tests.support.patterns import Use, find_patterns, pumps

# At the limit of a text, the dearest linear pattern takes a tenth of this, and the cheapest
# quadratic one several times as much.
SECONDS = 1
SCREENED_AT = 1500
TRIED_IN_FULL = 2


@pytest.fixture(scope="module")
def uses():
    return list(find_patterns())


def stalls(use):
    """A text that stalls it, if one is found. Only the slowest short texts are tried in full."""

    def seconds(pump, size):
        lead, piece, end = pump
        text = lead + piece * (size // len(piece)) + end
        started = time.thread_time()
        use.run(text)
        return time.thread_time() - started

    timed = {}
    try:
        with cpu_limit(5 * SECONDS):
            for pump in pumps(use.pattern):
                timed[pump] = seconds(pump, SCREENED_AT)
        for pump in sorted(timed, key=timed.get)[-TRIED_IN_FULL:]:
            with cpu_limit(SECONDS):
                seconds(pump, limits.TEXT_CHARACTERS)
    except TooSlow:
        return f"{pump[0]!r} + {pump[1]!r} * n"
    return None


def test_no_pattern_is_stalled(uses):
    distinct = {(use.pattern, use.anchored): use for use in uses if use.pattern}
    stalled = [f"{u.file}:{u.line}: {text}" for u in distinct.values() if (text := stalls(u))]
    assert not stalled, "\n".join(stalled)


def test_every_pattern_is_known(uses):
    """If this fails, call re's functions as re.NAME, with a pattern that stands in the source."""
    assert [f"{use.file}:{use.line}" for use in uses if use.pattern is None] == []


def test_patterns_are_found_however_they_are_written(tmp_path):
    (tmp_path / "module.py").write_text(
        "import re\n"
        "_A, _ALL = 'a+', None\n"
        "_B = re.compile(f'{_A}b', re.DOTALL)\n"
        "_MANY = {'first': 'c+', 'second': 'd+'}\n"
        "def work(text):\n"
        "    return _B.match(text), [re.sub(each, '', text) for each in _MANY.values()]\n"
        "def unknown(text):\n"
        "    return re.search(input(), text)\n"
    )
    found = defaultdict(set)
    for use in find_patterns(tmp_path):
        found[use.anchored].add(use.pattern)
    assert found == {
        "match": {re.compile("a+b", re.DOTALL)},
        None: {re.compile("c+"), re.compile("d+"), None},
    }


@pytest.mark.parametrize(
    "pattern", [r"[0-9]+$", r"(a+)+b", r"```\s*(.*?)\s*```", r'(?m)^"[^\t]*"\t', r"\bi\b.*cannot"]
)
def test_a_slow_pattern_is_caught(pattern, monkeypatch):
    monkeypatch.setitem(globals(), "SECONDS", 0.03)
    assert stalls(Use("", 0, re.compile(pattern), None))
