"""Measures `model mutate`: how many mutants it decides, its time beside a solver for each mutant,
and how well each technique orders its tests."""

from __future__ import annotations

import argparse
import json
import random
import statistics
import tempfile
from pathlib import Path
from typing import Any

from common import FAILFIRST, ROOT, build, corpus, measure, print_table, run

EXAMPLES = ROOT / "examples/models"
TECHNIQUES = ["avm", "fep-additional", "fep-total", "random-search", "total", "additional"]
# Of a model with fewer tests, the order says little.
FEWEST_TESTS = 10


def mutate(model: Path, *flags: object) -> tuple[dict[str, Any], float, float]:
    done = measure([FAILFIRST, "--json", "model", "mutate", model, *flags])
    return json.loads(done.output), done.seconds, done.megabytes


def statecharts() -> list[Path]:
    """The examples, and each public model with a state machine or with guards."""
    found = [EXAMPLES / name for name in ["triangle.puml", "lamp.mmd", "power-window.puml"]]
    for model in sorted(corpus().glob("models/*/*")):
        if model.suffix != ".sbs" and model.parts[-2:] != ("scxml", f"{model.stem}.json"):
            facts = json.loads(run([FAILFIRST, "--json", "inspect", model]))
            if facts["diagram"] == "state-machine" or facts.get("guarded"):
                found.append(model)
    return [*found, EXAMPLES / "body-control.puml"]


def apfd(order: list[str], rows: dict[str, set[str]], faults: set[str]) -> float:
    left, positions = set(faults), 0
    for position, test in enumerate(order, 1):
        positions += position * len(left & rows[test])
        left -= rows[test]
    return 1 - positions / (len(order) * len(faults)) + 1 / (2 * len(order))


def orders(folder: Path, seeds: int) -> list[list[float]]:
    """Mean APFD on the mutants that the order saw, and on a half that it did not."""
    lines = [line.split("\t") for line in (folder / "kills.txt").read_text().splitlines()]
    rows = {test: set(mutants.split()) for test, mutants in lines}
    mutants = sorted(set().union(*rows.values()))
    samples: list[list[list[float]]] = [[[] for _ in TECHNIQUES] for _ in range(2)]
    for seed in range(seeds):
        half = set(random.Random(seed).sample(mutants, len(mutants) // 2))
        splits = [(set(mutants), set(mutants)), (half, set(mutants) - half)]
        for (seen, scored), by_technique in zip(splits, samples, strict=True):
            text = "".join(
                f"{test}\t{' '.join(sorted(own & seen))}\n" for test, own in rows.items()
            )
            (folder / "seen.txt").write_text(text)
            for technique, scores in zip(TECHNIQUES, by_technique, strict=True):
                inputs = ["--faults=seen.txt", "--coverage=transitions.txt"]
                order = run([FAILFIRST, "rank", *inputs, "--by", technique, "--seed", seed], folder)
                scores.append(apfd(order.split(), rows, scored))
    return [[statistics.mean(scores) for scores in by_technique] for by_technique in samples]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--sample", type=int, default=60, help="mutants to solve from scratch")
    parser.add_argument("--skip", default="bolero", help="leave out models with this in their name")
    options = parser.parse_args()
    build()
    rows, scores = [], []
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for model in (model for model in statecharts() if options.skip not in model.name):
            files = ["--kills", folder / "kills.txt", "--transitions", folder / "transitions.txt"]
            output, seconds, megabytes = mutate(model, *files)
            count, tests = output["mutants"], len(output["tests"])
            shares = [f"{output[key] / count:.1%}" for key in ["killed", "equivalent", "undecided"]]
            title = f"{model.parent.name}/{model.name}"
            rows.append([title, count, *shares, tests, f"{seconds:.2f}", f"{megabytes:.0f}"])
            if tests >= FEWEST_TESTS:
                scores.append(orders(folder, options.seeds))
    heads = ["model", "mutants", "killed", "equivalent", "undecided", "tests", "seconds", "MB"]
    print_table(heads, rows)

    means = [
        [statistics.mean(each) for each in zip(*split, strict=True)]
        for split in zip(*scores, strict=True)
    ]
    groups = {f"{len(scores)} models": means, "body control": scores[-1]}
    print_table(
        ["APFD", *TECHNIQUES],
        [
            [f"{group}, {kind}", *(f"{score:.3f}" for score in row)]
            for group, splits in groups.items()
            for kind, row in zip(["in-sample", "held out"], splits, strict=True)
        ],
    )

    body = EXAMPLES / "body-control.puml"
    output, seconds, _ = mutate(body, "--from-scratch", "--sample", options.sample)
    print(f"From scratch: {output['killed']} of {options.sample} killed in {seconds:.1f} s")


if __name__ == "__main__":
    main()
