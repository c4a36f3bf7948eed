"""Names, colours and tables that go into a paper as they are."""

import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from regrow.figures.looks import KNOWN, SPARE, looks_for
from regrow.figures.tables import as_text, mark_best

FIGURES = Path(__file__).parents[2] / "figures"
TABLE = pd.DataFrame({"net": [*"aab"], "name": ["[x]_1", "50% <$3", "é"], "gain": [-1, 2, np.inf]})


def test_no_two_methods_share_a_colour():
    for is_strategy in (False, True):
        names = [name for name in KNOWN if name[0].isupper() == is_strategy] + [*"stuvwxyz"]
        assert len({look.colour for look in looks_for(names, {}).values()}) == len(names)


def test_a_method_looks_the_same_among_others_and_a_user_can_say_how():
    alone = looks_for(["mine"], {})["mine"]
    assert alone == looks_for(["bp", "regrowth", "mine"], {})["mine"]
    assert alone.colour in SPARE
    wishes = {"looks": {"bp": {"label": "SGD", "colour": "#123456"}}}
    usual, borrowed = looks_for(["bp", "bp@thesis"], wishes).values()
    assert (usual, borrowed) == (("SGD", "#123456", "-"), ("SGD (thesis's steps)", "#123456", "--"))


def test_the_best_is_bold_and_text_stays_text():
    table = mark_best(TABLE.assign(gain_se=0.5), "net", gain="max")
    assert as_text(table, "tex", "", None).splitlines()[5:8] == [
        r"a & {[}x{]}\_1 & $-$1 $\pm$ 0.5 \\",
        r"a & 50\% $<$\$3 & \textbf{2 $\pm$ 0.5} \\",
        r"b & é & diverged $\pm$ 0.5 \\",
    ]


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs LaTeX")
def test_every_table_compiles(tmp_path):
    tables = [path.read_text() for path in FIGURES.rglob("*.tex")] + [as_text(TABLE, "tex", "", "")]
    start = r"\documentclass{article}\usepackage{booktabs}\begin{document}"
    (tmp_path / "all.tex").write_text("\n\n".join([start, *tables, r"\end{document}"]))
    subprocess.run(
        ["pdflatex", "-halt-on-error", "all"], cwd=tmp_path, check=True, input="", text=True
    )
    assert (tmp_path / "all.pdf").stat().st_size


def test_every_picture_fits_a_page():
    for path in FIGURES.rglob("*.png"):
        with Image.open(path) as picture:
            inches = np.divide(picture.size, picture.info["dpi"])
        assert (inches <= (7.1, 9.3)).all(), path
