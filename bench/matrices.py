"""Measures the matrix techniques: their quality on real subjects, and their speed beside peers."""

from __future__ import annotations

import argparse
import gzip
import json
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from common import (
    FAILFIRST,
    Measurement,
    build,
    commit_everything,
    corpus,
    measure,
    oracle,
    print_table,
    run,
    timed,
)

# From the data of fontanf/setcoveringsolver.
BEST_KNOWN = {
    "rail507": 174,
    "rail516": 182,
    "scp41": 429,
    "scp61": 138,
    "scpa1": 253,
    "scpclr10": 25,
    "scpd1": 60,
    "scpnre1": 29,
    "scpnrf1": 14,
    "scpnrg1": 176,
    "scpnrh1": 63,
    "stn81": 61,
}
ON_COVERAGE = [
    "auto",
    "additional",
    "total",
    "stoop",
    "art-jaccard",
    "art-manhattan",
    "combinations",
    "icp",
]
ON_FAULTS = ["fep-total", "fep-additional", "random-search", "avm", "avm --start random", "optimal"]
PEERS = [sys.executable, Path(__file__).with_name("matrix_peers.py")]


def subjects() -> list[Path]:
    return sorted(path for path in (corpus() / "coverage").iterdir() if path.is_dir())


def coverage_of(subject: Path) -> Path:
    return next(
        file for kind in ["line", "branch"] if (file := subject / f"{kind}.txt.gz").exists()
    )


def quality() -> None:
    def apfd(technique: str, subject: Path) -> float:
        faults, text = subject / "faults.txt.gz", subject / "text.txt.gz"
        inputs = ["--coverage", coverage_of(subject), *(["--text", text] if text.exists() else [])]
        order = measure(
            [
                FAILFIRST,
                "rank",
                "--by",
                *technique.split(),
                *(["--faults", faults] if technique in ON_FAULTS else inputs),
            ]
        ).output
        scorer = [str(word) for word in [*oracle("apfd.py"), "score", "-", faults]]
        return float(subprocess.check_output(scorer, input=order, text=True))

    def kept(goal: str, subject: Path) -> tuple[float, float]:
        tests = measure(
            [FAILFIRST, "minimize", "--by", goal, "--coverage", coverage_of(subject)]
        ).output.splitlines()
        with gzip.open(subject / "faults.txt.gz", "rt") as lines:
            faults = {line.partition("\t")[0]: line.partition("\t")[2].split() for line in lines}
        revealed = {fault for test in tests for fault in faults[test]}
        return len(tests) / len(faults), len(revealed) / len(set().union(*faults.values()))

    means = {
        t: statistics.mean(apfd(t, subject) for subject in subjects())
        for t in ON_COVERAGE + ON_FAULTS
    }
    print_table(["technique", "mean APFD"], [[t, f"{mean:.4f}"] for t, mean in means.items()])
    shares = {
        goal: zip(*(kept(goal, subject) for subject in subjects()), strict=True)
        for goal in ["coverage", "combinations"]
    }
    print_table(
        ["minimize --by", "tests kept", "faults revealed"],
        [
            [goal, *(f"{statistics.mean(c):.1%}" for c in columns)]
            for goal, columns in shares.items()
        ],
    )


def set_cover() -> None:
    rows, gaps = [], []
    for name, best in BEST_KNOWN.items():
        folder = corpus() / "setcover" / name
        inputs = ["--coverage", folder / "line.txt.gz", "--costs", folder / "cost.txt.gz"]
        found = json.loads(
            measure([FAILFIRST, "minimize", *inputs, "--time-limit", "5s", "--json"]).output
        )
        gaps.append(found["cost"] / best - 1)
        rows.append([name, best, found["cost"], found["lower_bound"], f"{gaps[-1]:.2%}"])
    rows.append(["mean", "", "", "", f"{statistics.mean(gaps):.2%}"])
    print_table(["instance", "best known", "found", "bound", "gap"], rows)


def generated(folder: Path, tests: int) -> Path:
    made = folder / str(tests)
    if not (made / "cost.txt").exists():
        run([*oracle("make_matrix.py"), made, "--tests", tests, "--elements", tests * 10])
    return made


def row(label: str, measured: Measurement, result: object = "") -> list[object]:
    return [label, f"{measured.seconds:.2f}", f"{measured.megabytes:,.0f}", result]


def ours(technique: str, matrices: Path) -> list[object]:
    flag, file = (
        ("--faults", "faults.txt") if technique in ON_FAULTS else ("--coverage", "line.txt")
    )
    command = [FAILFIRST, "rank", "--by", *technique.split(), flag, matrices / file]
    return row(f"{int(matrices.name):,}: {technique}", measure(command))


def beside_peers(folder: Path) -> None:
    def peer(name: str, label: str, files: list[Path]) -> list[object]:
        measured = measure([*PEERS, name, *files])
        report = json.loads(measured.output)
        measured.seconds = report["seconds"]
        return row(f"{label}: {name}", measured, report["result"] if name == "highs" else "")

    def minimized(label: str, files: list[Path]) -> list[object]:
        runs = [measure([FAILFIRST, "minimize", "--json", "--coverage", file]) for file in files]
        covers = [json.loads(each.output) for each in runs]
        total = Measurement(sum(r.seconds for r in runs), max(r.megabytes for r in runs), "")
        result = f"{sum(c['cost'] for c in covers):.0f}, {sum(c['optimal'] for c in covers)} proved"
        return row(f"{label}: minimize", total, result)

    small, large = generated(folder, 10_000), generated(folder, 100_000)
    real = [coverage_of(subject) for subject in subjects()]
    rows = [
        ours("additional", large),
        peer("submodlib", "100,000", [large / "line.txt"]),
        *(ours(technique, small) for technique in ["icp", "art-jaccard", "art-manhattan"]),
        peer("fastcluster", "10,000", [small / "line.txt"]),
        minimized("subjects", real),
        peer("highs", "subjects", real),
        minimized("10,000", [small / "line.txt"]),
        peer("highs", "10,000", [small / "line.txt"]),
    ]
    print_table(["tests: tool", "seconds", "MB", "tests kept"], rows)


def at_scale(folder: Path) -> None:
    large = generated(folder, 100_000)
    rows = [ours(technique, large) for technique in ON_COVERAGE + ON_FAULTS]
    for goal in ["coverage", "combinations"]:
        rows.append(
            row(
                f"100,000: minimize --by {goal}",
                measure([FAILFIRST, "minimize", "--by", goal, "--coverage", large / "line.txt"]),
            )
        )
    rows.append(ours("additional", generated(folder, 1_000_000)))
    print_table(["tests: technique", "seconds", "MB", ""], rows)


def stored(folder: Path) -> None:
    """The elements become the lines of source files, of which one line is then changed."""
    large, per_file = generated(folder, 100_000), 500
    with tempfile.TemporaryDirectory() as scratch:
        project, matrix = Path(scratch, "project"), Path(scratch, "lines.txt")
        project.mkdir()
        names = [f"{line // per_file}.c:{line % per_file + 1}" for line in range(1_000_000)]
        for file in range(len(names) // per_file):
            (project / f"{file}.c").write_text("".join(f"f({n});\n" for n in range(per_file)))
        with open(large / "line.txt") as rows, open(matrix, "w") as out:
            for test, *elements in map(str.split, rows):
                out.write(f"{test}\t{' '.join(names[int(element)] for element in elements)}\n")
        commit_everything(project)
        run([FAILFIRST, "record", "--coverage", matrix], project)
        (project / "3.c").write_text((project / "3.c").read_text().replace("f(1);", "g(1);"))
        commands: dict[str, list[object]] = {
            "rank, from the store": ["rank"],
            "rank --affected, from the store": ["rank", "--affected"],
            "rank --coverage, the same file": ["--store=../none", "rank", "--coverage", matrix],
            "rank --coverage, as numbers": [
                "--store=../none",
                "rank",
                "--coverage",
                large / "line.txt",
            ],
        }
        table = []
        for label, words in commands.items():
            run([FAILFIRST, *words], project)
            seconds = statistics.median(timed([FAILFIRST, *words], project)[0] for _ in range(3))
            table.append([label, f"{seconds:.2f}"])
    print_table(["100,000 tests", "seconds"], table)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["quality", "set-cover", "peers", "scale", "stored"])
    parser.add_argument(
        "--generated",
        type=Path,
        default=Path(tempfile.gettempdir(), "failfirst-matrices"),
        help="where the generated matrices are kept",
    )
    options = parser.parse_args()
    build()
    folder = options.generated.resolve()
    parts: dict[str, Callable[[], None]] = {
        "quality": quality,
        "set-cover": set_cover,
        "peers": lambda: beside_peers(folder),
        "scale": lambda: at_scale(folder),
        "stored": lambda: stored(folder),
    }
    for name, part in parts.items():
        if options.only in (None, name):
            part()


if __name__ == "__main__":
    main()
