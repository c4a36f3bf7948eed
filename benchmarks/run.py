"""Prints every speed ratio: `python benchmarks/run.py [SECTION ...]`, on an idle machine."""

import sys

from commands import commands, thesis
from deep import deep
from kernel import earlier, headline, methods, shapes
from networks import networks
from peak import peak
from plastic import plastic

ALL = commands, networks, methods, earlier, shapes, peak, plastic, deep, headline, thesis
SECTIONS = {each.__name__: each for each in ALL}

if __name__ == "__main__":
    print("| What | Ours | Baseline | Speed ratio | Target |\n|---|---|---|---|---|")
    for name in sys.argv[1:] or SECTIONS:
        SECTIONS[name]()
