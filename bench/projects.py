"""Measures `run` on real projects: that it runs the same tests, what it and its recording of
coverage cost, and how even its shards are."""

from __future__ import annotations

import argparse
import itertools
import json
import statistics

from common import FAILFIRST, build, print_table, run, timed
from subjects import Subject, add_options, fetch

SHARDS = 4


def medians(
    subject: Subject, commands: list[list[object]], rounds: int, fresh: bool
) -> list[float]:
    """Of alternating runs. With `fresh`, each starts with nothing stored."""

    def seconds(command: list[object]) -> float:
        if fresh:
            subject.forget()
        return timed(command, subject.folder)[0]

    samples = [[seconds(command) for command in commands] for _ in range(rounds)]
    return [statistics.median(times) for times in zip(*samples, strict=True)]


def verdicts(subject: Subject, command: list[object]) -> list[tuple[str, str]]:
    return sorted((name, verdict) for name, verdict, _ in subject.observe(command).verdicts)


def overhead(subject: Subject, rounds: int) -> list[object]:
    subject.forget()
    expected = verdicts(subject, subject.bare())
    # The first run fills the store, so the others are reordered.
    flags = [["--record-coverage"], [], []]
    same = all(verdicts(subject, subject.ours(*flag)) == expected for flag in flags)
    if not expected:
        raise SystemExit(f"no test of {subject.name} ran")
    alone, with_us = medians(subject, [subject.bare(), subject.ours()], rounds, fresh=False)
    return [subject.name, len(expected), "yes" if same else "NO", f"{alone:.3f}", f"{with_us:.3f}"]


def recording(subject: Subject, rounds: int) -> list[object]:
    commands = [subject.bare(), subject.ours("--record-coverage")]
    commands += [subject.bare("--testmon", peer="pytest-testmon")] * subject.is_python
    alone, *others = medians(subject, commands, rounds, fresh=True)
    return [subject.name, f"{alone:.2f}", *(f"{other / alone:.2f}" for other in others)]


def shards(subject: Subject, rounds: int) -> list[object]:
    """The slowest shard over a quarter of the whole: by the plan's times, and as they then ran."""
    subject.forget()
    for _ in range(rounds):
        subject.observe(subject.ours())
    plan, summary = subject.folder.parent / "plan.json", subject.folder.parent / "summary.json"
    run([FAILFIRST, "rank", "--output", plan], subject.folder)
    seconds = {test["id"]: test.get("seconds", 0) for test in json.loads(plan.read_text())["tests"]}
    planned, tests = [], []
    samples: list[list[float]] = [[] for _ in range(SHARDS)]
    # The shards take turns, so that a slow minute of the machine does not fall on one of them.
    for turn, shard in itertools.product(range(rounds), range(SHARDS)):
        flags = ["--plan", plan, "--shard", f"{shard + 1}/{SHARDS}", "--summary", summary]
        samples[shard].append(subject.observe(subject.ours(*flags)).verdicts[-1][2])
        if turn == 0:
            order = json.loads(summary.read_text())["order"]
            planned.append(sum(seconds[test] for test in order))
            tests += order
    measured = [statistics.median(times) for times in samples]
    excess = [f"{max(times) / statistics.mean(times) - 1:+.1%}" for times in (planned, measured)]
    return [subject.name, "yes" if sorted(tests) == sorted(seconds) else "NO", *excess]


def main() -> None:
    parts = {
        "overhead": (overhead, ["results", "same verdicts", "bare, s", "run, s"]),
        "recording": (recording, ["bare, s", "--record-coverage, times", "testmon, times"]),
        "shards": (shards, ["each test once", "slowest, planned", "slowest, measured"]),
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=list(parts), default=list(parts))
    parser.add_argument("--rounds", type=int, default=5)
    add_options(parser)
    options = parser.parse_args()
    build()
    subjects = fetch(options)
    for measure, header in (parts[name] for name in options.only):
        print_table(
            ["project", *header], (measure(subject, options.rounds) for subject in subjects)
        )


if __name__ == "__main__":
    main()
