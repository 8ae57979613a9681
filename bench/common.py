"""What the benchmarks share: the binary, the corpus, timing and tables."""

from __future__ import annotations

import itertools
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
RELEASE = ROOT / "target" / "release"
FAILFIRST = RELEASE / "failfirst"

Command = Sequence[object]


def corpus() -> Path:
    if "FAILFIRST_CORPUS" not in os.environ:
        sys.exit("set FAILFIRST_CORPUS to the folder of the corpus; see docs/benchmarks.md")
    return Path(os.environ["FAILFIRST_CORPUS"]).resolve()


def oracle(name: str) -> list[object]:
    """The command for one of the independent scripts that lie beside the corpus."""
    return [sys.executable, corpus().parent / "oracles" / name]


def build() -> None:
    run(["cargo", "build", "--release", "--bins", "--examples"], ROOT)


def run(command: Command, folder: Path | None = None) -> str:
    """Runs a command that must succeed, and returns its output."""
    words = [str(word) for word in command]
    done = subprocess.run(words, cwd=folder, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        sys.exit(f"{' '.join(words)} failed:\n{done.stdout[-2000:]}{done.stderr[-2000:]}")
    return done.stdout


def timed(
    command: Command, folder: Path, variables: Mapping[str, str] | None = None
) -> tuple[float, int]:
    """The wall seconds and exit code of a whole process, with its output thrown away."""
    start = time.perf_counter()
    code = subprocess.call(
        [str(word) for word in command],
        cwd=folder,
        env={**os.environ, **(variables or {})},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    return time.perf_counter() - start, code


@dataclass
class Measurement:
    seconds: float
    megabytes: float
    output: str


def measure(command: Command, folder: Path | None = None) -> Measurement:
    """One whole process that must succeed; by default in a folder with no store."""
    with tempfile.TemporaryDirectory() as scratch, open(Path(scratch, "out"), "w+") as out:
        # A child of Python's would count the memory of Python that it starts with.
        peak = Path(scratch, "peak")
        words = [str(word) for word in ["time", "--format=%M", "--output", peak, *command]]
        start = time.perf_counter()
        done = subprocess.run(words, cwd=folder or scratch, stdout=out, stderr=subprocess.PIPE)
        seconds = time.perf_counter() - start
        if done.returncode != 0:
            sys.exit(f"{' '.join(words[4:])} failed:\n{done.stderr.decode()[-2000:]}")
        out.seek(0)
        return Measurement(seconds, int(peak.read_text()) / 1024, out.read())


def commit_everything(folder: Path) -> None:
    run(["git", "init", "-q", "-b", "main"], folder)
    run(["git", "add", "-A"], folder)
    identity = ["-c", "user.name=bench", "-c", "user.email=bench@example.com"]
    run(["git", *identity, "commit", "-q", "--allow-empty", "-m", "start"], folder)


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    for row in itertools.chain([header, ["---", *["--:"] * (len(header) - 1)]], rows):
        print("| " + " | ".join(str(cell) for cell in row) + " |", flush=True)
    print()
