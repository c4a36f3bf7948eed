"""Prints every speed ratio: `python benchmarks/run.py [SECTION ...]`, on an idle machine."""

import sys

from commands import commands
from kernel import headline, methods, peak, shapes
from networks import networks

SECTIONS = {each.__name__: each for each in (commands, networks, methods, shapes, peak, headline)}

if __name__ == "__main__":
    print("| What | Ours | Baseline | Speed ratio | Target |\n|---|---|---|---|---|")
    for name in sys.argv[1:] or SECTIONS:
        SECTIONS[name]()
