"""Times `record` and `rank` beside testhunch on generated reports, and measures both stores."""

from __future__ import annotations

import argparse
import shutil
import statistics
import tempfile
from dataclasses import dataclass
from pathlib import Path

from common import FAILFIRST, build, commit_everything, oracle, print_table, run, timed

REPEATS = 5


@dataclass
class Tool:
    record: list[object]
    rank: list[object]
    store: str


def seconds(command: list[object], folder: Path) -> float:
    elapsed, code = timed(command, folder)
    if code != 0:
        raise SystemExit(f"{command} exited with {code}")
    return elapsed


def measure(tools: list[Tool], tests: int, runs: int, folder: Path) -> list[list[float]]:
    """For each tool: the seconds to record the last report and to rank, and bytes a result."""
    run([*oracle("make_junit.py"), folder / "reports", "--tests", tests, "--runs", runs])
    *earlier, last = sorted((folder / "reports").iterdir())
    project = folder / "project"
    project.mkdir()
    commit_everything(project)
    for tool in tools:
        for report in earlier:
            run([*tool.record, report], project)
        shutil.copytree(project / tool.store, folder / tool.store)

    samples: list[list[tuple[float, float, float]]] = [[] for _ in tools]
    for _ in range(REPEATS):
        for tool, its_samples in zip(tools, samples, strict=True):
            shutil.rmtree(project / tool.store)
            shutil.copytree(folder / tool.store, project / tool.store)
            run(["sync"])
            recording = seconds([*tool.record, last], project)
            size = sum(file.stat().st_size for file in (project / tool.store).iterdir())
            its_samples.append((recording, seconds(tool.rank, project), size / (tests * runs)))
    return [[statistics.median(column) for column in zip(*rows, strict=True)] for rows in samples]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--testhunch", default="testhunch", help="the path of its command")
    peer = parser.parse_args().testhunch
    build()
    tools = [
        Tool([FAILFIRST, "record"], [FAILFIRST, "rank"], ".failfirst"),
        Tool(
            [peer, "ingest", "--repo", "bench"],
            [peer, "prioritize", "--repo", "bench", "--format", "keys"],
            ".testhunch",
        ),
    ]
    rows = []
    for tests, runs in [(500, 20), (10_000, 100), (100_000, 20)]:
        with tempfile.TemporaryDirectory() as scratch:
            ours, theirs = measure(tools, tests, runs, Path(scratch))
        for place, (what, scale) in enumerate(
            [("record, ms", 1e3), ("rank, ms", 1e3), ("bytes a result", 1)]
        ):
            figures = [f"{ours[place] * scale:,.1f}", f"{theirs[place] * scale:,.1f}"]
            rows.append(
                [f"{tests:,} x {runs}: {what}", *figures, f"{theirs[place] / ours[place]:.1f}"]
            )
    print_table(["tests x runs", "failfirst", "testhunch", "ratio"], rows)


if __name__ == "__main__":
    main()
