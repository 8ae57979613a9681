"""The Python peers of formats.py: `format_peers.py junitparser|pyfuzzylite FILE`."""

from __future__ import annotations

import subprocess
import sys
import time
import tomllib

from common import FAILFIRST


def junitparser(file: str) -> None:
    from junitparser import JUnitXml

    cases = [case for suite in JUnitXml.fromfile(file) for case in suite]
    print(len([(case.classname, case.name, case.time, case.result) for case in cases]))


def pyfuzzylite(file: str) -> None:
    """Our default system, on arrays. Prints the seconds and the mean priority."""
    import fuzzylite as fl
    import numpy as np

    ours = tomllib.loads(subprocess.check_output([FAILFIRST, "fuzzy"], text=True))["fuzzy"]

    def terms(sets: dict[str, list[float]]) -> list[object]:
        return [fl.Trapezoid(name.replace("-", "_"), *corners) for name, corners in sets.items()]

    rules = []
    for rule in ours["rules"]:
        times, rates, level = (
            part.rpartition(" is ")[2].replace("very ", "very_").split(" or ")
            for part in rule.replace(" then ", " and ").split(" and ")
        )
        rules += [
            f"if time is {one} and rate is {other} then priority is {level[0]}"
            for one in times
            for other in rates
        ]
    inputs = [fl.InputVariable(name, terms=terms(sets)) for name, sets in ours["inputs"].items()]
    output = fl.OutputVariable(
        "priority",
        minimum=0,
        maximum=100,
        aggregation=fl.Maximum(),
        defuzzifier=fl.Centroid(100),
        terms=terms(ours["priority"]),
    )
    block = fl.RuleBlock(
        conjunction=fl.Minimum(),
        implication=fl.Minimum(),
        activation=fl.General(),
        rules=[fl.Rule.create(rule) for rule in rules],
    )
    engine = fl.Engine(input_variables=inputs, output_variables=[output], rule_blocks=[block])
    rows = np.loadtxt(file)
    start, total = time.perf_counter(), 0.0
    # Batches that stay in the cache are its quickest way.
    for batch in np.array_split(rows, len(rows) // 1000):
        engine.input_values = batch
        engine.process()
        total += output.value.sum()
    print(time.perf_counter() - start, total / len(rows))


if __name__ == "__main__":
    {"junitparser": junitparser, "pyfuzzylite": pyfuzzylite}[sys.argv[1]](sys.argv[2])
