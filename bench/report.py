"""Times `report` beside testhunch's on one generated history."""

from __future__ import annotations

import argparse
import statistics
import tempfile
from pathlib import Path

from common import FAILFIRST, build, commit_everything, oracle, print_table, run
from store import seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--testhunch", default="testhunch", help="the path of its command")
    parser.add_argument("--tests", type=int, default=100_000)
    parser.add_argument("--runs", type=int, default=100)
    options = parser.parse_args()
    build()
    with tempfile.TemporaryDirectory() as name:
        reports, project = Path(name, "reports"), Path(name, "project")
        run([*oracle("make_junit.py"), reports, "--tests", options.tests, "--runs", options.runs])
        project.mkdir()
        commit_everything(project)
        for report in sorted(reports.iterdir()):
            run([FAILFIRST, "record", report], project)
            run([options.testhunch, "ingest", "--repo", "bench", report], project)
        page = Path(name, "report.html")
        commands: list[list[object]] = [
            [FAILFIRST, "report", "--output", page],
            [options.testhunch, "report", "--repo", "bench"],
        ]
        times = [statistics.median(seconds(each, project) for _ in range(3)) for each in commands]
        figures = [*times, page.stat().st_size / 1e6]
        print_table(["seconds", "testhunch", "MB"], [[f"{figure:.2f}" for figure in figures]])


if __name__ == "__main__":
    main()
