"""Scores `auto` on public CI histories, each with weights that were fitted without it.

With --ship, fits the weights that failfirst ships instead.
"""

from __future__ import annotations

import argparse
import json
import statistics
import tempfile
from pathlib import Path
from typing import Any

from common import FAILFIRST, RELEASE, ROOT, build, corpus, oracle, print_table, run

# The histories whose licences (MIT, Apache-2.0, CC BY 4.0) allow shipping what is fitted on them.
FITTED_ON = [
    "deeplearning4j",
    "druid",
    "dune",
    "iofrol",
    "java-faker",
    "jedis",
    "jsoup",
    "spark",
    "spring-data-redis",
]
SHIPPED = ROOT / "crates/core/src/forecast/weights.txt"
CREDIT = "# Written by `python bench/quality.py --ship`. docs/auto.md credits the histories.\n"
BASELINES = ["decay/cost", "pytest-100", "optimum"]


def history(name: str) -> Path:
    return corpus() / "history" / f"{name}.csv.gz"


def fit(without: str | None = None) -> str:
    return run([RELEASE / "examples/fit-weights", *(history(n) for n in FITTED_ON if n != without)])


def write_orders(name: str, folder: Path) -> None:
    weights = folder / f"{name}.weights"
    weights.write_text(fit(without=name))
    command = [FAILFIRST, "replay", history(name), "--by", "auto", "--weights", weights]
    changes = history(f"{name}.changes")
    with_changes = ["--changes", changes] if changes.exists() else []
    run([*command, *with_changes, "--orders", folder / f"{name}.csv"])


def score(names: list[str], orders: Path, only: str, least_runs: int) -> dict[str, Any]:
    options = ["--order", orders, "--only", only, "--min-runs", least_runs, "--json"]
    report: dict[str, Any] = json.loads(run([*oracle("replay.py"), *map(history, names), *options]))
    return report


def apfdc(project: dict[str, Any]) -> list[float]:
    return [project["scores"][strategy]["apfdc"] for strategy in ["external", *BASELINES]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ship", action="store_true")
    ship = parser.parse_args().ship
    build()
    if ship:
        SHIPPED.write_text(CREDIT + fit())
        return
    files = sorted((corpus() / "history").glob("*.csv.gz"))
    names = [file.name.removesuffix(".csv.gz") for file in files if ".changes" not in file.name]
    with tempfile.TemporaryDirectory() as scratch:
        for name in names:
            write_orders(name, Path(scratch))
        means = []
        for only, least_runs in [("all", 14), ("fresh", 5), ("first", 5)]:
            projects = [apfdc(p) for p in score(names, Path(scratch), only, least_runs).values()]
            columns = zip(*projects, strict=True)
            means.append([only, len(projects), *(f"{statistics.mean(c):.3f}" for c in columns)])
        print_table(["failures", "projects", "auto", *BASELINES], means)
        each = score(names, Path(scratch), "all", 1).items()
        rows = [[name, p["runs"], *(f"{figure:.3f}" for figure in apfdc(p))] for name, p in each]
        print_table(["project", "scored runs", "auto", *BASELINES], rows)


if __name__ == "__main__":
    main()
