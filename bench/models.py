"""Times the search for prime paths beside the oracle."""

from __future__ import annotations

import tempfile
from pathlib import Path

from common import FAILFIRST, build, corpus, measure, oracle, print_table, run


def prime_paths(folder: Path) -> None:
    def median(command: list[object]) -> list[object]:
        middle = sorted((measure(command) for _ in range(3)), key=lambda each: each.seconds)[1]
        return [f"{middle.seconds:.3f}", f"{middle.megabytes:.0f}"]

    rows = []
    for name in ["looped_diamonds_12", "mosquitto__two_client_will_retain"]:
        edges = corpus().parent / "oracles/graphs" / f"{name}.edges"
        lines = [line.split()[:2] for line in edges.read_text().splitlines() if line[:1] != "#"]
        arrows = "\n".join(" -> ".join(f'"{node}"' for node in line) for line in lines)
        (model := folder / "graph.dot").write_text(f"digraph {{ {arrows} }}")
        ours: list[object] = [FAILFIRST, "model", "tests", model, "--cover=prime-paths", "--count"]
        rows.append(
            [name, run(ours).strip(), *median(ours), *median([*oracle("prime_paths.py"), edges])]
        )
    print_table(["graph", "prime paths", "seconds", "MB", "oracle, seconds", "MB"], rows)


def main() -> None:
    build()
    with tempfile.TemporaryDirectory() as folder:
        prime_paths(Path(folder))


if __name__ == "__main__":
    main()
