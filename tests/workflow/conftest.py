"""A copy of the project that tests can edit, driven through the real `snakemake` command."""

import compileall
import copy
import os
import re
import shutil
import subprocess
import sys
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from py_compile import PycInvalidationMode

import pytest

from regrow import store

ROOT = Path(__file__).parents[2]
SMALLER = """\
# Saved on Windows: a byte-order mark, and CRLF. On top of the quick preset.
results_dir: résultats
figures_dir:
watermark:
thesis:
  activations: [softsign]
  features: 6
  replacement: {rate: 1e-3}
  diversity: {features: [2], similarities: [0, 1]}
paper:
  queue_sizes: [100]
  seeding: {epochs: 6}
  trees: {depths: 4, seeding_shares: 0.9}
"""
STUDY = """\
studies:
  - name: mine
    definitions: ideas/rules.py
    task: { name: Linear, subtasks: 4, length: 100 }
    nets: { activation: tanh, features: 3 }
    tuning: { subtasks: 2, runs: 2 }
    runs: 2
    methods:
      - { name: decay, step: [0.01, 0.03], rule: Decay }
      - { name: timid, step: 0.02, rule: Timid }
"""
RULES = """\
from regrow.discovery import WeightRule
from constants import RATE

class Decay(WeightRule):
    def change(self, weight, net):
        return weight.descent - RATE * weight.value

class Timid(WeightRule):
    def change(self, weight, net):
        return 0.5 * weight.descent
"""
NO_NETWORK = """\
import socket
def refuse(*arguments): raise RuntimeError("the workflow tried to use the network")
socket.socket.connect = socket.getaddrinfo = refuse
"""


@cache
def compile_source():
    compileall.compile_dir(
        ROOT / "src", quiet=1, invalidation_mode=PycInvalidationMode.CHECKED_HASH
    )


class Project:
    def __init__(self, folder):
        self.folder, self.files = folder, []
        compile_source()
        half_written = shutil.ignore_patterns("*.pyc.*", "*.tmp.*")
        for name in ("src", "workflow", "profiles"):  # With what Python and Numba have compiled.
            shutil.copytree(ROOT / name, folder / name, ignore=half_written)
        for name in ("Snakefile", "config.yaml"):
            shutil.copy(ROOT / name, folder)
        (folder / "smaller.yaml").write_text(SMALLER, "utf-8-sig", newline="\r\n")
        (folder / "src/sitecustomize.py").write_text(NO_NETWORK)

    @property
    def results(self):
        return self.folder / "résultats"

    @property
    def environment(self):
        paths = {"PYTHONPATH": self.folder / "src", "XDG_CACHE_HOME": self.folder / "cache"}
        return os.environ | paths | {"PYTHONDONTWRITEBYTECODE": ""}

    def start(self, *arguments, files=(), **options):
        command = [sys.executable, "-m", "snakemake", *arguments, "--cores", "2"]
        command += ["--configfile", "workflow/quick.yaml", "smaller.yaml", *self.files, *files]
        pipes = dict(stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
        return subprocess.Popen(command, cwd=self.folder, env=self.environment, **pipes, **options)

    def run(self, *arguments, fails=False, **options):
        with self.start(*arguments, **options) as process:
            output = process.communicate()[0]
        assert bool(process.returncode) == fails, output[-5000:]
        return output

    def pending(self, *arguments, **options):
        """The rules that would run."""
        output = self.run(*arguments, "--dry-run", **options)
        return set(re.findall(r"^(?:local)?rule (\w+):", output, re.MULTILINE)) - {"all"}

    @contextmanager
    def edited(self, name, old, new):
        path = self.folder / name
        original = path.read_bytes()
        assert old.encode() in original
        path.write_bytes(original.replace(old.encode(), new.encode()))
        try:
            yield
        finally:
            path.write_bytes(original)

    def write(self, name, text):
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / name).write_text(text)

    def edit_in_secret(self, name, old, new):
        """The file keeps its size and time."""
        path = self.folder / name
        before = path.stat()
        assert old in path.read_text()
        path.write_text(path.read_text().replace(old, new))
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
        assert path.stat().st_size == before.st_size

    def copy(self, folder):
        """Without Snakemake's notes."""
        other = copy.copy(self)
        other.folder = shutil.copytree(self.folder, folder, ignore=lambda *_: [".snakemake"])
        return other

    def digests(self, name="résultats"):
        files = (self.folder / name).rglob("*.nc")
        return {
            str(path.relative_to(self.folder / name)): store.load(path).digest for path in files
        }

    def times(self, pattern):
        return {path: path.stat().st_mtime_ns for path in self.results.glob(pattern)}

    def contents(self, name="figures"):
        files = (path for path in (self.folder / name).rglob("*") if path.is_file())
        return {str(path.relative_to(self.folder / name)): path.read_bytes() for path in files}


@pytest.fixture(scope="session")
def finished(tmp_path_factory):
    """Run to the end and published. Tests leave it so."""
    project = Project(tmp_path_factory.mktemp("finished") / "projet d'été")
    project.run()
    project.drawn = project.contents()
    project.run("publish")
    return project


@pytest.fixture
def fresh(tmp_path):
    return Project(tmp_path / "un projet")


@pytest.fixture(scope="session")
def studied_once(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("studied") / "projet")
    project.files = ["mine.yaml"]
    project.write("mine.yaml", STUDY)
    project.write("ideas/rules.py", RULES)
    project.write("ideas/constants.py", "RATE = 0.01\n")
    project.run("studies")
    return project


@pytest.fixture
def studied(studied_once, tmp_path):
    """A small study that has been run, to change at will."""
    return studied_once.copy(tmp_path / "copy")
