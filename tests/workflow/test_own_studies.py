"""Studies as users write them."""

import re
from pathlib import Path

import pandas as pd
from PIL import Image
from sklearn.datasets import load_digits

DOCS = Path(__file__).parents[2] / "docs"


def test_the_example_in_the_docs(fresh):
    page = (DOCS / "studies.md").read_text()
    code, config = (
        re.search(rf"```{kind}\n(.*?)```", page, re.DOTALL)[1] for kind in ("python", "yaml")
    )
    assert len((code + config).splitlines()) < 30
    (fresh.folder / "ideas.py").write_text(code)
    (fresh.folder / "ideas.yaml").write_text(config)
    fresh.run("studies", files=["ideas.yaml"])
    table = pd.read_csv(fresh.folder / "figures/studies/my_idea.csv")
    assert table["rank"].tolist() == [1, 2, 3]
    assert table.method.iloc[-1] == "bp"
    assert ((table.low < table.late_error) & (table.late_error < table.high)).all()
    assert (fresh.folder / "figures/studies/my_idea_ranking.png").exists()
    with fresh.edited("ideas.py", "min(", "max("):
        assert "tune" in fresh.pending("studies", files=["ideas.yaml"])


OWN_DATA = """\
studies:
  - {name: pictures, data: my pictures, model: "mine.py:make", image_size: 8, repeats: 2,
     strategies: [PseudoLabels, Replay], delays: 5}
  - {name: rows, data: rows.csv, model: "sklearn.naive_bayes:GaussianNB", repeats: 2,
     strategies: LateLabels, label_column: digit, delay_column: wait, seeding_share: 0.1}
"""
MODEL = """\
from torch import nn
def make(classes): return nn.Sequential(nn.Flatten(), nn.Linear(192, classes))
"""


def test_a_users_own_images_and_table(fresh):
    digits = load_digits()
    for number in range(300):
        path = fresh.folder / f"my pictures/digit {digits.target[number]}/{number}.png"
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray((digits.images[number] * 15).astype("uint8")).save(path)
    rows = pd.DataFrame(digits.data[:600]).assign(digit=digits.target[:600], wait=3)
    rows.to_csv(fresh.folder / "rows.csv", sep=";", decimal=",")
    (fresh.folder / "mine.py").write_text(MODEL)
    (fresh.folder / "mine.yaml").write_text(OWN_DATA)
    fresh.run("studies", files=["mine.yaml"])
    pictures, rows = (
        pd.read_csv(fresh.folder / f"figures/studies/{name}.csv") for name in ("pictures", "rows")
    )
    assert pictures.labels.tolist() == ["none", "none", "delay 5"]
    assert (pictures.accuracy > 50).all()
    assert rows.set_index("labels").gain["as in the table"] > 3
