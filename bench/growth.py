"""How `record` and `rank` grow with ten times the tests, and with ten times the runs."""

from __future__ import annotations

import argparse
import statistics
import tempfile
from pathlib import Path

from common import FAILFIRST, Measurement, build, measure, oracle, print_table, run

REPEATS = 5
JOBS = ["`record` all the earlier reports", "`record` the next report", "`rank`"]


def generate(folder: Path, tests: int, runs: int) -> Path:
    run([*oracle("make_junit.py"), folder / "runs", "--tests", tests, "--runs", runs])
    last = max((folder / "runs").iterdir(), key=lambda file: (len(file.name), file.name))
    last.rename(folder / "last.xml")
    return folder


def jobs(folder: Path, store: list[object]) -> list[Measurement]:
    """In a suite of their own, and apart from the reports, which would be searched for changes."""
    with tempfile.TemporaryDirectory(dir=folder) as project:
        ours = [FAILFIRST, *store, "--suite-name", project]
        lines = [["record", "../runs"], ["record", "../last.xml"], ["rank"]]
        return [measure([*ours, *line], Path(project)) for line in lines]


def medians(sizes: list[tuple[int, int]], store: list[object]) -> list[list[tuple[float, float]]]:
    """For each size and job, the seconds and megabytes. The sizes take turns."""
    with tempfile.TemporaryDirectory() as top:
        folders = [generate(Path(top, str(place)), *size) for place, size in enumerate(sizes)]
        rounds = [[jobs(folder, store) for folder in folders] for _ in range(REPEATS)]
    return [
        [
            (statistics.median(s.seconds for s in job), statistics.median(s.megabytes for s in job))
            for job in zip(*repeats, strict=True)
        ]
        for repeats in zip(*rounds, strict=True)
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--store", help="the URL of a scratch database [default: SQLite]")
    url = parser.parse_args().store
    build()
    for sizes in [[(100_000, 5), (1_000_000, 5)], [(1_000, 1_000), (1_000, 10_000)]]:
        columns = medians(sizes, ["--store", url] if url else [])
        rows = [
            [
                job,
                *(f"{seconds:.3f}; {megabytes:,.0f}" for seconds, megabytes in (small, large)),
                f"{large[0] / small[0]:.1f}; {large[1] / small[1]:.1f}",
            ]
            for job, small, large in zip(JOBS, *columns, strict=True)
        ]
        heads = [f"{tests:,} tests, {runs:,} runs" for tests, runs in sizes]
        print_table(["Seconds; MB", *heads, "Growth"], rows)


if __name__ == "__main__":
    main()
