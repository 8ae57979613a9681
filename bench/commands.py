"""Times every command as a whole process, with its memory, on small, usual and tenfold inputs."""

from __future__ import annotations

import argparse
import os
import re
import tempfile
from pathlib import Path

from common import FAILFIRST, Measurement, build, measure, print_table, run
from workloads import PYTEST, WORKLOADS, C, Workload

STUDIES = ["failure-count", "model-structure", "failure-profile", "combinations"]
STUDIES += ["statechart-mutation", "fuzzy", "criteria"]
# A command is repeated until it has had so long, up to five times.
SECONDS_EACH = 3


def typical(line: str, folder: Path) -> Measurement:
    """The median one."""
    preparation, _, arguments = line.rpartition("|")
    words = run(["sh", "-c", f"printf '%s\\n' {arguments}"], folder).splitlines()
    samples: list[Measurement] = []
    while len(samples) < 5 and sum(sample.seconds for sample in samples) < SECONDS_EACH:
        run(["sh", "-c", preparation], folder)
        samples.append(measure(words[1:] if words[0] == "bare" else [FAILFIRST, *words], folder))
    return sorted(samples, key=lambda sample: sample.seconds)[(len(samples) - 1) // 2]


def cell(sample: Measurement) -> str:
    digits = 3 if sample.seconds < 0.1 else 2 if sample.seconds < 10 else 0
    return f"{sample.seconds:.{digits}f}; {sample.megabytes:,.0f}"


def title(line: str) -> str:
    words = (
        line.rpartition("|")[2].replace(PYTEST, "pytest").replace(C, "").replace("--store new", "")
    )
    return f"`{' '.join(words.split())}`"


def time_workload(workload: Workload, seed: int, only: str) -> None:
    lines = [line for line in workload.commands if re.search(only, line)]
    columns = []
    for size in workload.sizes:
        os.environ["SIZE"] = str(size)
        with tempfile.TemporaryDirectory() as folder:
            workload.make(Path(folder), size, seed)
            columns.append([typical(line, Path(folder)) for line in lines])
    print_table(
        [f"Seconds; MB, by {workload.what}", *(f"{size:,}" for size in workload.sizes), "Growth"],
        (
            [title(line), *map(cell, row), f"{row[2].seconds / row[1].seconds:.1f}"]
            for line, *row in zip(lines, *columns, strict=True)
        ),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("groups", nargs="*", help=f"of {', '.join(WORKLOADS)} and studies")
    parser.add_argument("--only", default="", help="a pattern for the commands")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    build()
    for group in options.groups or [*WORKLOADS, "studies"]:
        if group == "studies":
            with tempfile.TemporaryDirectory() as folder:
                lines = [f"study {name}" for name in STUDIES if re.search(options.only, name)]
                rows = ([title(line), cell(typical(line, Path(folder)))] for line in lines)
                print_table(["Study", "Seconds; MB"], rows)
        else:
            time_workload(WORKLOADS[group], options.seed, options.only)


if __name__ == "__main__":
    main()
