"""The `regrow` command: the packaged workflow, run in the current folder."""

import argparse
import os
import sys
from importlib.metadata import version
from pathlib import Path

PACKAGE = Path(__file__).parents[1]
# A wheel carries the workflow inside the package; an editable install has it at the top.
ROOT = PACKAGE / "packaged" if (PACKAGE / "packaged").is_dir() else PACKAGE.parent.parent
CONFIGS = {
    "default": "config.yaml",
    "quick": "workflow/quick.yaml",
    "studies": "workflow/studies.yaml",
}

DESCRIPTION = """\
Reproduces two works on continual learning, writing to results/ and figures/ in this folder.

targets:
  (none)    everything in the two sources
  thesis    the thesis's figures and tables
  paper     the paper's (needs CIFAR-10: downloaded, or --config cifar10=PATH)
  studies   the studies in the config
  figures   redraw everything from the record, without simulating
  verify    recompute a sample, and compare it with the record
  publish   make this folder's results its record

Targets and all other options go to Snakemake, such as --configfile FILE, --config seed=1,
--cores 4, --dry-run and --report report.html. `snakemake --help` lists them.
"""


def main() -> None:
    parser = argparse.ArgumentParser(
        "regrow",
        "regrow [TARGET ...] [OPTION ...]",
        DESCRIPTION,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=f"regrow {version('regrow')}")
    parser.add_argument("--quick", action="store_true", help="use the small, offline preset")
    parser.add_argument("--slurm", action="store_true", help="submit jobs to SLURM")
    parser.add_argument(
        "--print-config",
        nargs="?",
        const="default",
        choices=CONFIGS,
        help="print a config, to copy and edit",
    )
    parser.add_argument(
        "--configfile", "--configfiles", nargs="+", action="extend", help=argparse.SUPPRESS
    )
    own, rest = parser.parse_known_args()
    if own.print_config:
        sys.stdout.write((ROOT / CONFIGS[own.print_config]).read_text(encoding="utf-8"))
        return
    files = [ROOT / CONFIGS["quick"]] * own.quick + (own.configfile or [])
    options = ["--snakefile", ROOT / "Snakefile"]
    options += ["--profile", ROOT / "profiles/slurm"] * own.slurm
    options += ["--configfile", *files] if files else []
    # Snakemake needs a cache that it can write to, even where the home folder is read-only.
    os.environ["XDG_CACHE_HOME"] = str(Path(".snakemake/cache").absolute())
    os.execv(sys.executable, [sys.executable, "-m", "snakemake", *rest, *map(str, options)])
