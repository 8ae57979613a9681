"""Real projects from the package registries, and their test commands watched from outside."""

from __future__ import annotations

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import tarfile
import time
from dataclasses import dataclass
from pathlib import Path

from common import FAILFIRST, ROOT, commit_everything, run

# A bug that makes the suite hang is passed over.
TIME_LIMIT = 40
RUST_VERDICT = re.compile(r"^test (.+) \.\.\. (\w+)|^ +(PASS|FAIL) \[.*?\] \(.*?\) (.+)")
RUST_START = re.compile(r"^running \d|^ +Starting \d")
STATE = [".failfirst", ".pytest_cache", ".testmondata", ".testmondata-shm", ".testmondata-wal"]
PEERS = ["pytest_ranking", "pytest-testmon"]
# By name: the version, the sources, what the tests need, and pytest's options.
PYTHON = {
    # Markdown's tests are unittest's; by name, pytest would also take a helper class for one.
    "markdown": ("3.11.5", "markdown", ["pyyaml"], ["-o", "python_classes="]),
    # That file takes seconds to collect, for tests that click's own settings then deselect.
    "click": ("8.5.1", "src/click", [], ["--ignore=tests/test_stream_lifecycle.py"]),
    # pytest-testmon crashes on that test's template, whose name has no dot.
    "jinja2": (
        "3.1.6",
        "src/jinja2",
        ["trio"],
        [
            "--deselect",
            "tests/test_loader.py::TestLoaders::test_filesystem_loader_overlapping_names",
        ],
    ),
}
CRATES = {"semver": "1.0.28"}


@dataclass
class Observation:
    """The verdicts of a command's first pass over the tests, with the test time at each."""

    verdicts: list[tuple[str, str, float]]
    wall_seconds: float

    def first_failure(self) -> float | None:
        failed = (at for _, verdict, at in self.verdicts if verdict.lower().startswith("fail"))
        return next(failed, None)


@dataclass
class Subject:
    name: str
    folder: Path
    command: list[object]
    sources: list[Path]

    @property
    def is_python(self) -> bool:
        return self.command[0] != "cargo"

    def bare(self, *options: str, peer: str = "") -> list[object]:
        others = [f"-pno:{other}" for other in PEERS if other != peer and self.is_python]
        return [*self.command, *others, *options]

    def ours(self, *flags: object) -> list[object]:
        return [FAILFIRST, "run", *flags, "--", *self.bare()]

    def forget(self) -> None:
        """Removes what any tool has stored."""
        run(["rm", "-rf", *STATE], self.folder)

    def observe(self, command: list[object]) -> Observation:
        """Through a plugin for pytest, and in the output for Rust."""
        log = self.folder.parent / "stopwatch.jsonl"
        log.write_text("")
        plugin = {"PYTHONPATH": str(Path(__file__).parent), "PYTEST_ADDOPTS": "-p stopwatch"}
        launch, start = time.perf_counter(), 0.0
        verdicts = []
        with subprocess.Popen(
            ["timeout", str(TIME_LIMIT), *map(str, command)],
            cwd=self.folder,
            env={**os.environ, **plugin, "STOPWATCH": str(log), "RUST_BACKTRACE": "0"},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
        ) as process:
            for line in process.stdout or []:
                if RUST_START.match(line):
                    start = start or time.perf_counter()
                elif found := RUST_VERDICT.match(line):
                    name, verdict = found[1] or found[4], found[2] or found[3]
                    verdicts.append((name, verdict, time.perf_counter() - start))
        if self.is_python:
            verdicts = json.loads(log.read_text().partition("\n")[0] or "[]")
        return Observation(verdicts, time.perf_counter() - launch)


def python_subject(name: str, python: str, folder: Path) -> Subject:
    """A source distribution, installed for editing into an environment of its own."""
    version, package, needs, options = PYTHON[name]
    project = folder / "project"
    if not (project / ".git").exists():
        shutil.rmtree(folder, ignore_errors=True)
        run([python, "-m", "venv", folder / "venv"])
        pip = [folder / "venv/bin/python", "-m", "pip", "--quiet"]
        run([*pip, "download", "--no-deps", "--no-binary", name, f"{name}=={version}"], folder)
        with tarfile.open(next(folder.glob("*.tar.gz"))) as archive:
            archive.extractall(folder / "unpacked", filter="data")
        next((folder / "unpacked").iterdir()).rename(project)
        tools = ["pytest", "pytest-ranking", "pytest-testmon"]
        run([*pip, "install", "--editable", project, *tools, *needs])
        (project / ".gitignore").write_text("\n".join(["__pycache__", *STATE]))
        commit_everything(project)
    sources = sorted((project / package).rglob("*.py"))
    return Subject(f"{name} {version}", project, [folder / "venv/bin/pytest", *options], sources)


def crate_subjects(name: str, folder: Path) -> list[Subject]:
    """A published crate, under `cargo test` and under nextest. Neither runs its doctests."""
    version, project = CRATES[name], folder / "project"
    if not (project / ".git").exists():
        shutil.rmtree(folder, ignore_errors=True)
        (folder / "fetcher/src").mkdir(parents=True)
        (folder / "fetcher/src/lib.rs").touch()
        fetcher = f'[package]\nname = "fetcher"\n[workspace]\n[dependencies]\n{name} = "={version}"'
        (folder / "fetcher/Cargo.toml").write_text(fetcher)
        metadata = json.loads(run(["cargo", "metadata", "--format-version=1"], folder / "fetcher"))
        manifest = next(p["manifest_path"] for p in metadata["packages"] if p["name"] == name)
        shutil.copytree(Path(manifest).parent, project)
        with open(project / "Cargo.toml", "a") as settings:
            settings.write("\n[workspace]\n")
        (project / ".gitignore").write_text("target\n")
        run(["cargo", "test", "--no-run"], project)
        commit_everything(project)
    sources = sorted((project / "src").rglob("*.rs"))
    return [
        Subject(f"{name} {version}, {runner}", project, ["cargo", *words], sources)
        for runner, words in [("cargo test", ["test", "--tests"]), ("nextest", ["nextest", "run"])]
    ]


def add_options(parser: argparse.ArgumentParser) -> None:
    names = [*PYTHON, *CRATES]
    parser.add_argument("--projects", nargs="+", choices=names, default=names)
    parser.add_argument("--python", default=sys.executable, help="the one that runs their tests")
    parser.add_argument("--folder", type=Path, default=ROOT / "target/subjects")


def fetch(options: argparse.Namespace) -> list[Subject]:
    """Each is fetched once, and kept in the folder."""
    python, folder = run([options.python, "--version"]).split()[1], options.folder.resolve()
    subjects = []
    for name in options.projects:
        if name in PYTHON:
            subjects.append(python_subject(name, options.python, folder / f"{name}-{python}"))
        else:
            subjects += crate_subjects(name, folder / name)
        run(["git", "checkout", "."], subjects[-1].folder)
    return subjects
