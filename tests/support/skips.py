"""With PATHJUDGE_TEST_EVERYTHING set, a test or a module that is skipped fails."""

import os

import pytest

EXCUSES = ("needs public data", "needs a GPU")


def refuse_skip(report):
    # An expected failure is reported as skipped too, but it has run.
    is_skipped = report.skipped and not hasattr(report, "wasxfail")
    if is_skipped and os.environ.get("PATHJUDGE_TEST_EVERYTHING"):
        reason = report.longrepr[2].removeprefix("Skipped: ")
        if not reason.startswith(EXCUSES):
            report.outcome, report.longrepr = "failed", f"Every test must run here, but: {reason}"
    return report


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport():
    return refuse_skip((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return refuse_skip((yield))
