"""A copy of the project that tests can edit, driven through the real `snakemake` command."""

import os
import re
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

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
NO_NETWORK = """\
import socket
def refuse(*arguments): raise RuntimeError("the workflow tried to use the network")
socket.socket.connect = socket.getaddrinfo = refuse
"""


class Project:
    def __init__(self, folder):
        self.folder, self.results = folder, folder / "résultats"
        for name in ("src", "workflow", "profiles"):
            shutil.copytree(
                ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__")
            )
        for name in ("Snakefile", "config.yaml"):
            shutil.copy(ROOT / name, folder)
        (folder / "smaller.yaml").write_text(SMALLER, "utf-8-sig", newline="\r\n")
        (folder / "src/sitecustomize.py").write_text(NO_NETWORK)
        self.environment = os.environ | {
            "PYTHONPATH": str(folder / "src"),
            "XDG_CACHE_HOME": str(folder / "cache"),
        }

    def start(self, *arguments, files=(), **options):
        command = [sys.executable, "-m", "snakemake", *arguments, "--cores", "2"]
        command += ["--configfile", "workflow/quick.yaml", "smaller.yaml", *files]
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
