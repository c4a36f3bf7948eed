"""Whole commands, from a cold start, against the time that Python takes to import their tools."""

import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from timing import best_seconds, seconds, seconds_in_turns, show

SMALL_CALL = """
import sys
from regrow.discovery import GCFD, Learner, simulate
net = Learner(activation="tanh", features=15, feature_step=0.025, output_step=0.005)
simulate(GCFD(subtasks=5), {"bp": net}, runs=4)
assert "torch" not in sys.modules
"""


def commands():
    with tempfile.TemporaryDirectory() as folder:
        run = partial(subprocess.run, cwd=folder, check=True, capture_output=True)
        regrow = Path(sys.executable).with_name("regrow")
        imports = best_seconds(partial(run, [sys.executable, "-c", "import numba, xarray"]))
        small = best_seconds(partial(run, [sys.executable, "-c", SMALL_CALL]))
        show(
            "A small `simulate` call, against importing Numba and xarray",
            small,
            imports,
            "s",
            "2 s",
        )
        bare = best_seconds(partial(run, [regrow, "--list-rules"]), 1)
        show(
            "A dry run, against listing the rules",
            best_seconds(partial(run, [regrow, "-n"]), 2),
            bare,
            "s",
            "3 s",
        )
        quick = partial(run, [regrow, "--quick"])
        show("The quick preset, against the same", seconds(quick), bare, "s", "60 s")
        show("A run with nothing to do, against the same", best_seconds(quick, 1), bare, "s", "3 s")


def thesis():
    """Beside another commit's, in full: `EARLIER=path/to/src python benchmarks/run.py thesis`."""
    if "EARLIER" not in os.environ:
        return

    def start(source, folder):
        command = sys.executable, "-m", "snakemake", "thesis", "-s", source.parent / "Snakefile"
        quiet = dict(stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        environment = os.environ | {"PYTHONPATH": source}
        return subprocess.Popen(command, cwd=folder, env=environment, process_group=0, **quiet)

    sources = Path(__file__).parents[1] / "src", Path(os.environ["EARLIER"]).resolve()
    with tempfile.TemporaryDirectory() as folder:
        starts = [partial(start, each, tempfile.mkdtemp(dir=folder)) for each in sources]
        minutes = [each / 60 for each in seconds_in_turns(starts)]
    show("The whole thesis, against that commit's", *minutes, "min", "1.6x")
