"""The peers of `matrices.py`, one to a process. Prints the seconds after parsing, and a result."""

from __future__ import annotations

import gzip
import json
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np
from scipy import optimize, sparse


def read_rows(path: Path) -> tuple[list[list[int]], int]:
    numbers: dict[str, int] = {}
    with gzip.open(path, "rt") if path.suffix == ".gz" else path.open() as lines:
        names = (line.partition("\t")[2].split() for line in lines)
        rows = [[numbers.setdefault(name, len(numbers)) for name in row] for row in names]
    return rows, len(numbers)


def as_sparse(rows: list[list[int]], elements: int) -> Any:
    ends = np.cumsum([0, *map(len, rows)])
    items = np.fromiter((element for row in rows for element in row), dtype=np.int32)
    return sparse.csr_matrix((np.ones(len(items)), items, ends), shape=(len(rows), elements))


def lazy_greedy(sets: list[set[int]], elements: int) -> float:
    from submodlib import SetCoverFunction

    function = SetCoverFunction(n=len(sets), cover_set=sets, num_concepts=elements)
    return len(function.maximize(len(sets) - 1, optimizer="LazyGreedy", show_progress=False))


def cluster(matrix: Any) -> float:
    from fastcluster import linkage

    count, sizes = matrix.shape[0], np.asarray(matrix.sum(axis=1)).ravel()
    columns, distances, filled = matrix.T.tocsr(), np.empty(count * (count - 1) // 2), 0
    for first in range(0, count, 500):
        shared = (matrix[first : first + 500] @ columns).toarray()
        for test, row in enumerate(shared, first):
            later = sizes[test] + sizes[test + 1 :] - 2 * row[test + 1 :]
            distances[filled : filled + len(later)] = later
            filled += len(later)
    return len(linkage(distances, "average", preserve_input=False))


def highs(matrix: Any) -> float:
    ones = np.ones(matrix.shape[0])
    every_element = optimize.LinearConstraint(matrix.T, lb=1)
    options = {"mip_rel_gap": 0, "time_limit": 100}
    return float(
        optimize.milp(
            ones,
            constraints=every_element,
            integrality=ones,
            bounds=optimize.Bounds(0, 1),
            options=options,
        ).fun
    )


def main() -> None:
    peer, *paths = sys.argv[1:]
    seconds = result = 0.0
    for path in paths:
        rows, elements = read_rows(Path(path))
        parsed: Any = (
            [set(row) for row in rows] if peer == "submodlib" else as_sparse(rows, elements)
        )
        del rows
        start = time.perf_counter()
        result += (
            lazy_greedy(parsed, elements)
            if peer == "submodlib"
            else {"fastcluster": cluster, "highs": highs}[peer](parsed)
        )
        seconds += time.perf_counter() - start
    print(json.dumps({"seconds": seconds, "result": round(result)}))


if __name__ == "__main__":
    main()
