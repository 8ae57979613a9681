"""Plants bugs in real projects, and measures how soon each tool shows them and what `--affected`
leaves out."""

from __future__ import annotations

import argparse
import json
import math
import random
import statistics
import tempfile
from collections.abc import Iterator
from pathlib import Path

from common import FAILFIRST, build, print_table, run, timed
from subjects import STATE, Observation, Subject, add_options, fetch

BUGS = {
    " == ": " != ",
    " != ": " == ",
    " and ": " or ",
    " or ": " and ",
    " && ": " || ",
    " || ": " && ",
    " < ": " >= ",
    " > ": " <= ",
    " + 1": " - 1",
    " - 1": " + 1",
    " is None": " is not None",
    " is not None": " is None",
    "if not ": "if ",
    "if !": "if ",
}
STATEMENTS = ("if ", "elif ", "while ", "return ", "let ", "} else if ")
AFFECTED = "failfirst --affected"


def planted_bugs(subject: Subject, seed: int) -> Iterator[str]:
    """Changes one operator in the sources at a time, and undoes it when asked for the next."""
    sites = [
        (file, number, old)
        for file in subject.sources
        for number, line in enumerate(file.read_text().splitlines())
        for old in BUGS
        if old in line and line.lstrip().startswith(STATEMENTS)
    ]
    random.Random(seed).shuffle(sites)
    for file, number, old in sites:
        original = file.read_text()
        lines = original.splitlines(keepends=True)
        lines[number] = lines[number].replace(old, BUGS[old], 1)
        file.write_text("".join(lines))
        try:
            yield f"{file.relative_to(subject.folder)}:{number + 1}"
        finally:
            file.write_text(original)


def contestants(subject: Subject, summary: Path) -> dict[str, list[object]]:
    tools = {
        "bare": subject.bare(*["-x"] * subject.is_python),
        "failfirst": subject.ours("--fail-fast"),
        AFFECTED: subject.ours("--fail-fast", "--affected", "--summary", summary),
    }
    if subject.is_python:
        ranking = subject.bare("-x", "--rank", peer="pytest_ranking")
        tools["pytest-ranking"] = ranking
        tools["pytest-ranking 1-1-1"] = [*ranking, "--rank-weight=1-1-1"]
        tools["pytest-testmon"] = subject.bare("-x", "--testmon", peer="pytest-testmon")
    return tools


def contest(subject: Subject, bugs: int, seed: int, saved: Path) -> list[list[object]]:
    """Every tool starts each bug from the state that passing runs left it in."""
    tools, summary = contestants(subject, saved / "summary"), saved / "summary"
    subject.forget()
    for command in [subject.ours("--record-coverage"), *tools.values()]:
        if subject.observe(command).first_failure() is not None:
            raise SystemExit(f"{subject.name} fails with no bug: {command}")
    ranked = json.loads(run([FAILFIRST, "--json", "rank"], subject.folder))["tests"]
    seconds = {test["id"]: test.get("seconds", 0.0) for test in ranked}
    states = [name for name in STATE if (subject.folder / name).exists()]
    run(["cp", "-a", *states, saved], subject.folder)

    def from_saved_state(command: list[object]) -> Observation:
        subject.forget()
        run(["cp", "-a", *states, subject.folder], saved)
        return subject.observe(command)

    samples: dict[str, list[tuple[float, float]]] = {tool: [] for tool in tools}
    skipped: list[float] = []
    for bug in planted_bugs(subject, seed):
        if len(skipped) == bugs:
            break
        if not subject.is_python:
            timed(["cargo", "test", "--tests", "--no-run"], subject.folder)
        # A bug that the bare runner does not notice is passed over; any other miss counts.
        if (bare := from_saved_state(tools["bare"])).first_failure() is None:
            continue
        for tool, command in tools.items():
            seen = bare if tool == "bare" else from_saved_state(command)
            wait = seen.first_failure()
            samples[tool].append((math.inf if wait is None else wait, seen.wall_seconds))
        left_out = json.loads(summary.read_text())["left_out"]
        skipped.append(sum(seconds.get(test, 0.0) for test in left_out) / sum(seconds.values()))
        waits = [round(sample[-1][0] * 1e3, 1) for sample in samples.values()]
        print(subject.name, bug, waits, f"{skipped[-1]:.0%}", flush=True)
    run(["git", "checkout", "."], subject.folder)

    def row(tool: str) -> list[object]:
        waits, walls = zip(*samples[tool], strict=True)
        caught = [wait for wait in waits if wait < math.inf]
        return [
            f"{subject.name}: {tool}",
            f"{len(caught)} of {len(waits)}",
            f"{statistics.median(waits) * 1e3:.1f}",
            f"{statistics.mean(caught) * 1e3:.1f}",
            f"{statistics.median(walls):.2f}",
            f"{statistics.mean(walls):.2f}",
            f"{statistics.median(skipped):.0%}" if tool == AFFECTED else "",
        ]

    return [row(tool) for tool in tools]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bugs", type=int, default=30, help="how many for each project")
    parser.add_argument("--seed", type=int, default=1)
    add_options(parser)
    options = parser.parse_args()
    build()
    header = ["tool", "caught", "median, ms", "mean, ms", "median wall, s", "mean wall, s"]
    for subject in fetch(options):
        with tempfile.TemporaryDirectory() as saved:
            rows = contest(subject, options.bugs, options.seed, Path(saved))
        print_table([*header, "time left out"], rows)


if __name__ == "__main__":
    main()
