"""Times the readers of large reports, and fuzzy inference, beside their peers."""

from __future__ import annotations

import random
import statistics
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from common import FAILFIRST, RELEASE, ROOT, Command, build, measure, oracle, print_table, run

PYTHON_PEERS: list[object] = [sys.executable, ROOT / "bench" / "format_peers.py"]
ROUNDS = 5


def write(file: Path, megabytes: int, parts: Iterator[str], ending: str = "") -> Path:
    with file.open("w") as out:
        while out.tell() < megabytes * 1e6:
            out.write(next(parts))
        out.write(ending)
    return file


def lcov(rng: random.Random) -> Iterator[str]:
    """Tests that each reach 30 of 2,000 files, and there run about a third of the functions."""

    def record(file: int) -> str:
        functions = [(5 + 14 * n, rng.random() < 0.35) for n in range(5 + file % 40)]
        rows = [f"SF:/ci/work/src/module_{file % 50}/file_{file}.c"]
        rows += [f"FN:{line},handle_request_{line}" for line, _ in functions]
        rows += [f"FNDA:{int(ran)},handle_request_{line}" for line, ran in functions]
        for line, ran in functions:
            counts = [rng.randrange(3) if ran else "-" for _ in range(2)]
            rows += [f"BRDA:{line + 3},0,{way},{count}" for way, count in enumerate(counts)]
        for start, ran in functions:
            rows += [f"DA:{start + n},{rng.randrange(40) if ran else 0}" for n in range(10)]
        return "\n".join([*rows, "end_of_record\n"])

    records = [[record(file) for _ in range(4)] for file in range(2000)]
    for test in range(10**9):
        files = sorted(rng.sample(range(2000), 30))
        yield f"TN:test_{test}\n" + "".join(rng.choice(records[file]) for file in files)


def pit(rng: random.Random) -> Iterator[str]:
    """Mutants that are each covered by up to 200 of 5,000 tests, and killed by half of those."""
    classes = [f"org.shop.Part{n // 10}Test" for n in range(5000)]
    tests = [
        f"{name}.[engine:junit-jupiter]/[class:{name}]/[method:case{n}()]"
        for n, name in enumerate(classes)
    ]
    yield "<mutations>\n"
    for mutant in range(10**9):
        covering = rng.sample(tests, rng.randint(2, 200))
        half = len(covering) // 2
        yield (
            f"<mutation detected='true' status='KILLED'><sourceFile>Part{mutant // 40}.java"
            f"</sourceFile><lineNumber>{mutant % 40}</lineNumber>"
            f"<killingTests>{'|'.join(covering[:half])}</killingTests>"
            f"<succeedingTests>{'|'.join(covering[half:])}</succeedingTests></mutation>\n"
        )


def compare(file: Path, contestants: Sequence[tuple[str, Command]]) -> list[list[object]]:
    """Medians of alternating whole processes. The first contestant is the yardstick."""
    rounds = [[measure([*command, file]) for _, command in contestants] for _ in range(ROUNDS)]
    seconds = [statistics.median(run.seconds for run in runs) for runs in zip(*rounds, strict=True)]
    size = f"{file.name}, {file.stat().st_size / 1e6:.0f} MB"
    return [
        [size, name, f"{time:.2f}", f"{time / seconds[0]:.1f}", f"{run.megabytes:.0f}"]
        for (name, _), time, run in zip(contestants, seconds, rounds[0], strict=True)
    ]


def readers(folder: Path, rng: random.Random) -> None:
    manifest = ROOT / "bench" / "peers" / "Cargo.toml"
    run(
        [
            "cargo",
            "build",
            "--release",
            "--manifest-path",
            manifest,
            "--target-dir",
            ROOT / "target",
        ]
    )
    run([*oracle("make_junit.py"), folder, "--tests", 950_000, "--runs", 1, "--seed", 3])
    inspect, record = ("`inspect`", [FAILFIRST, "inspect"]), ("`record`", [FAILFIRST, "record"])
    junit: list[tuple[str, Command]] = [
        ("junit-parser", [RELEASE / "peers", "junit"]),
        ("junitparser", [*PYTHON_PEERS, "junitparser"]),
    ]
    rows = compare((folder / "run-0001.xml").rename(folder / "junit.xml"), [inspect, *junit])
    trace = write(folder / "lcov.info", 200, lcov(rng))
    rows += compare(trace, [inspect, record, ("lcov", [RELEASE / "peers", "lcov"])])
    mutations = write(folder / "mutations.xml", 400, pit(rng), "</mutations>\n")
    rows += compare(mutations, [inspect, ("`rank`", [FAILFIRST, "rank", "--faults"])])
    print_table(["File", "Reader", "Seconds", "Times `inspect`", "MB"], rows)


def inference(folder: Path, rng: random.Random) -> None:
    tests = [(rng.randrange(1, 120), rng.randrange(1000) / 10) for _ in range(200_000)]
    (values := folder / "values").write_text("".join(f"{time} {rate}\n" for time, rate in tests))
    rows = "".join(f"Test {n},{time},{rate}\n" for n, (time, rate) in enumerate(tests))
    (sheet := folder / "plan.csv").write_text("Test case,Time,Failure rate\n" + rows)
    table: list[list[object]] = []
    commands: dict[str, list[object]] = {
        "failfirst": [RELEASE / "examples" / "time-inference"],
        "pyfuzzylite": [*PYTHON_PEERS, "pyfuzzylite"],
    }
    for name, command in commands.items():
        runs = [list(map(float, run([*command, values]).split())) for _ in range(3)]
        seconds, mean = sorted(runs)[1]
        table.append([name, f"{len(tests) / seconds:,.0f}", f"{mean:.2f}"])
    ranks = [measure([FAILFIRST, "rank", "--by", "fuzzy", "--tests", sheet]) for _ in range(ROUNDS)]
    whole = statistics.median(rank.seconds for rank in ranks)
    table.append(["All of `rank --by fuzzy` on a CSV sheet", f"{len(tests) / whole:,.0f}", ""])
    print_table(["Inference", "Tests a second", "Mean priority"], table)


if __name__ == "__main__":
    build()
    with tempfile.TemporaryDirectory() as scratch:
        for part in [readers, inference]:
            if len(sys.argv) == 1 or part.__name__ in sys.argv:
                part(Path(scratch), random.Random(3))
