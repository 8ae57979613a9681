"""Measures `c mutate` beside universalmutator, and the cost of `c profile`, on C programs."""

from __future__ import annotations

import argparse
import json
import random
import shutil
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from common import FAILFIRST, ROOT, build, print_table, run, timed

MAKE = "make -s"
# By name, the file to mutate.
SUBJECTS = {"calc": "calc.c", "zlib": "inflate.c", "lz4": "lz4.c", "bzip2": "compress.c"}


def ours(folder: Path, *arguments: object) -> tuple[dict[str, Any], float]:
    with tempfile.TemporaryDirectory() as output:
        flags = ["--build", MAKE, "--tests", "tests.txt", "--output", output, "--jobs", 1]
        start = time.perf_counter()
        text = run([FAILFIRST, "--json", "c", *arguments, *flags], folder)
        return json.loads(text), time.perf_counter() - start


def peer(folder: Path, source: str, sample: int) -> float:
    """Mutants decided a second. It stops at the first killer, and its making of them is free."""
    tools, mutants = Path(sys.executable).parent, folder / "mutants"
    mutants.mkdir()
    run([tools / "mutate", source, "--noCheck", "--mutantDir", mutants], folder)
    files = sorted(mutants.iterdir())
    random.Random(0).shuffle(files)
    valid = 0
    for file in files:
        if valid < sample and timed(["cc", "-fsyntax-only", "-I.", file], folder)[1] == 0:
            valid += 1
        else:
            file.unlink()
    run(MAKE.split(), folder)
    lines = (folder / "tests.txt").read_text().splitlines()
    script = ["set -e", f"touch {source}", MAKE]
    for number, test in enumerate(line for line in lines if not line.startswith("#")):
        run(["sh", "-c", f"{test} >{number}.out"], folder)
        script.append(f"{test} | cmp -s - {number}.out")
    (folder / "check.sh").write_text("\n".join(script))
    command = [tools / "analyze_mutants", source, "sh check.sh", "--mutantDir", mutants]
    return valid / timed([*command, "--timeout", 3], folder)[0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sample", type=int, default=40, help="mutants for the peer")
    options = parser.parse_args()
    build()
    with tempfile.TemporaryDirectory() as name:
        top, rows = Path(name), []
        run(["bash", ROOT / "tests/c/fetch", top])
        shutil.copytree(ROOT / "examples/c", top / "calc")
        (top / "calc/Makefile").write_text("calc: calc.c\n")
        for subject, source in SUBJECTS.items():
            folder = top / subject
            profile = ours(folder, "profile", "--source", ".")[1]
            output, quick = ours(folder, "mutate", "--source", source, "--score-only")
            whole = ours(folder, "mutate", "--source", source)[1]
            count, rate = output["mutants"], peer(folder, source, options.sample)
            rates = [f"{each:.1f}" for each in [count / quick, count / whole, rate]]
            counts = [count, output["killed"], output["not_reached"], output["built_singly"]]
            rows.append([f"{subject}, {source}", *counts, *rates, f"{profile:.1f}"])
    heads = ["mutants", "killed", "not reached", "built singly", "score only", "whole matrix"]
    print_table(["subject", *heads, "universalmutator", "profile, s"], rows)


if __name__ == "__main__":
    main()
