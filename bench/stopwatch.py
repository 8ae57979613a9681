"""A pytest plugin that notes each verdict and the test time up to it, alike for every tool."""

from __future__ import annotations

import json
import os

import pytest

verdicts: list[tuple[str, str, float]] = []
seconds = 0.0


def pytest_runtest_logreport(report: pytest.TestReport) -> None:
    global seconds
    seconds += report.duration
    if report.when == "call" or not report.passed:
        verdicts.append((report.nodeid, report.outcome, seconds))


def pytest_unconfigure() -> None:
    with open(os.environ["STOPWATCH"], "a", encoding="utf-8") as out:
        out.write(json.dumps(verdicts) + "\n")
