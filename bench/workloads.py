"""Seeded inputs of any size, and the commands that each kind of user runs on them."""

from __future__ import annotations

import random
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from common import FAILFIRST, commit_everything, oracle, run


@dataclass
class Workload:
    """Each command is a line of arguments; before `|` stands a shell line that prepares for it.

    One that starts with `bare` is run without failfirst, for comparison.
    """

    what: str
    sizes: tuple[int, int, int]
    make: Callable[[Path, int, int], None]
    commands: list[str]


def history(folder: Path, tests: int, seed: int) -> None:
    run([*oracle("make_junit.py"), folder / "runs", "--tests", tests, "--runs", 31, "--seed", seed])
    max((folder / "runs").iterdir()).rename(folder / "last.xml")
    run([FAILFIRST, "record", "runs"], folder)
    run([FAILFIRST, "store", "export", "all.csv"], folder)
    run([FAILFIRST, "rank", "--output", "plan.json"], folder)
    (folder / "one").write_text(run([FAILFIRST, "rank"], folder).splitlines()[tests // 2])


def matrices(folder: Path, tests: int, seed: int) -> None:
    size = ["--tests", tests, "--elements", 10 * max(tests, 1000), "--faults", 50 + tests // 200]
    run([*oracle("make_matrix.py"), folder, *size, "--seed", seed])
    (folder / "order.txt").write_text(run([FAILFIRST, "rank", "--coverage", "line.txt"], folder))


def sheet(folder: Path, tests: int, seed: int) -> None:
    draw = random.Random(seed)
    rows = ["ID,Title,Time,Failure rate,Prerequisites,Recently updated,Result"]
    for test in range(tests):
        needs = {f"T{draw.randrange(test)}" for _ in range(min(test, draw.choice([0, 0, 1, 2])))}
        cells = [f"T{test}", f"Check part {draw.randrange(tests)}", f"{draw.randint(5, 300)}s"]
        cells += [f"{draw.randint(0, 60)}%", ";".join(sorted(needs)), draw.choice(["yes", "no"])]
        rows.append(",".join([*cells, draw.choice(["pass", "pass", "fail"])]))
    (folder / "plan.csv").write_text("\n".join(rows))
    run([FAILFIRST, "rank", "--tests", "plan.csv", "--output", "plan.xlsx"], folder)


def graph(folder: Path, states: int, seed: int) -> None:
    draw = random.Random(seed)
    targets = [
        [(at + 1) % states, draw.randrange(at + 1), draw.randrange(states)] for at in range(states)
    ]
    edges = [
        f's{at} -> s{to} [label="e{way}"]'
        for at, row in enumerate(targets)
        for way, to in enumerate(row)
    ]
    (folder / "graph.dot").write_text("digraph {\n" + "\n".join(edges) + "\n}\n")


def statechart(folder: Path, states: int, seed: int) -> None:
    """Modes of five states each, with guards on an input and on a counter."""
    draw = random.Random(seed)
    lines = ["@startuml", "[*] --> M0 : / count = 0"]
    for mode in range(modes := states // 5):
        name = [f"M{mode}S{state}" for state in range(5)]
        lines += [f"state M{mode} {{", f"[*] --> {name[0]}"]
        for state in range(5):
            guard = draw.choice([f"level > {draw.randrange(100)}", f"count < {draw.randint(2, 4)}"])
            action = draw.choice(["count = count + 1", "count = 0", f"show{state}"])
            lines.append(f"{name[state]} --> {name[(state + 1) % 5]} : next / beep{state}")
            lines.append(f"{name[state]} --> {draw.choice(name)} : set(level) [{guard}] / {action}")
        lines += ["}", f"M{mode} --> M{(mode + 1) % modes} : mode / enter{mode}"]
        lines.append(f"M{mode} --> M{draw.randrange(modes)} : jump / leap{mode}")
    (folder / "chart.puml").write_text("\n".join([*lines, "@enduml\n"]))


def program(folder: Path, functions: int, seed: int) -> None:
    """Each test calls a few of the functions."""
    draw = random.Random(seed)
    lines = ["#include <stdio.h>", "#include <stdlib.h>"]
    for function in range(functions):
        a, b, c = (draw.randint(2, 9) for _ in range(3))
        lines += [f"static int f{function}(int x) {{", f"  int sum = {a};"]
        lines += [f"  for (int i = 0; i < x % {b}; i++)", f"    if (i % 2 == 0 && x > {c})"]
        lines += [
            f"      sum += i * {c};",
            "    else",
            f"      sum -= x / {a};",
            "  return sum;",
            "}",
        ]
    lines.append(f"static int (*all[])(int) = {{{', '.join(f'f{n}' for n in range(functions))}}};")
    lines += ["int main(int count, char **words) {", "  for (int w = 2; w < count; w++)"]
    lines += ['    printf("%d\\n", all[atoi(words[w])](atoi(words[1])));', "}"]
    (folder / "p.c").write_text("\n".join(lines))
    (folder / "Makefile").write_text("p: p.c\n")
    calls = [
        " ".join(str(draw.randrange(functions)) for _ in range(3)) for _ in range(2 * functions)
    ]
    (folder / "tests.txt").write_text("".join(f"./p {n + 3} {c}\n" for n, c in enumerate(calls)))


def python_project(folder: Path, tests: int, seed: int) -> None:
    """Ten tests to a module, one of which has been edited since the coverage was recorded."""
    draw = random.Random(seed)
    for module in range(tests // 10):
        terms = [draw.randrange(100) for _ in range(10)]
        code = [f"def f{n}(x):\n    return x + {term}\n" for n, term in enumerate(terms)]
        cases = [f"def test_{n}():\n    assert m.f{n}(0) == {t}\n" for n, t in enumerate(terms)]
        (folder / f"m{module}.py").write_text("".join(code))
        (folder / f"test_m{module}.py").write_text(f"import m{module} as m\n" + "".join(cases))
    (folder / ".gitignore").write_text("saved\n")
    commit_everything(folder)
    run([FAILFIRST, "run", "--record-coverage", "--", *PYTEST.split()], folder)
    edited = folder / "m0.py"
    edited.write_text(edited.read_text().replace("x +", "0 + x +", 1))


PYTEST = f"{sys.executable} -m pytest -q"
C = "--source p.c --build make --tests tests.txt"
RESTORE = "[ -d saved ] || cp -r .failfirst saved; rm -r .failfirst; cp -r saved .failfirst |"
NEW = "rm -rf new |"
WORKLOADS = {
    "run": Workload(
        "pytest tests",
        (10, 1_000, 10_000),
        python_project,
        [
            f"bare {PYTEST}",
            f"{RESTORE} run -- {PYTEST}",
            f"{RESTORE} run --record-coverage -- {PYTEST}",
            f"{RESTORE} run --affected -- {PYTEST}",
            f"{RESTORE} rank --affected",
        ],
    ),
    "history": Workload(
        "tests in 30 runs",
        (100, 10_000, 100_000),
        history,
        [
            "inspect last.xml",
            f"{RESTORE} record last.xml",
            f"{NEW} record runs --store new",
            f"{NEW} record all.csv --store new",
            "rank",
            "rank --json",
            "rank --budget 25%",
            "rank --plan plan.json --shard 2/16",
            "explain $(cat one)",
            "flaky",
            "fuzzy --fit",
            "replay",
            "compare",
            "report",
            "store export out.csv",
            f"{NEW} store merge .failfirst --store new",
            f"{RESTORE} store prune --keep-runs 20",
            "store check",
        ],
    ),
    "matrices": Workload(
        "tests with coverage",
        (100, 10_000, 100_000),
        matrices,
        [
            f"{NEW} record --coverage line.txt --store new",
            "rank --coverage line.txt --costs cost.txt",
            "rank --coverage line.txt --by additional",
            "rank --coverage line.txt --by icp",
            "rank --coverage line.txt --by combinations",
            "rank --coverage line.txt --by art-jaccard",
            "rank --faults faults.txt --by avm",
            "minimize --coverage line.txt",
            "score order.txt --faults faults.txt",
            "compare --coverage line.txt --faults faults.txt --by auto,total,additional,random",
        ],
    ),
    "sheets": Workload(
        "rows of a sheet",
        (30, 2_000, 20_000),
        sheet,
        [
            "rank --tests plan.csv",
            "rank --tests plan.xlsx --by fuzzy --output out.xlsx",
            "rank --tests plan.xlsx --budget 25%",
            f"{NEW} record plan.xlsx --store new",
        ],
    ),
    "graphs": Workload(
        "states of a graph",
        (10, 100, 1_000),
        graph,
        [
            "model tests graph.dot",
            "model tests graph.dot --cover edge-pairs",
            "rank --model graph.dot --cover edge-pairs --max-steps 60 --by hybrid",
            "model random --depth $SIZE --branches $SIZE",
        ],
    ),
    "pictures": Workload("states of a graph", (3, 12, 120), graph, ["model draw graph.dot"]),
    "statecharts": Workload(
        "states of a statechart",
        (5, 10, 100),
        statechart,
        [
            "model simulate chart.puml --events next,mode",
            "model tests chart.puml",
            "model mutate chart.puml",
        ],
    ),
    "c": Workload(
        "C functions",
        (3, 30, 300),
        program,
        [
            f"rm -rf failfirst-c | c {line} {C}"
            for line in ["profile", "mutate", "mutate --score-only"]
        ],
    ),
}
