"""Studies as users write them."""

import os
import re
import shutil
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from PIL import Image
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_digits
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

DOCS = Path(__file__).parents[2] / "docs"


def test_the_docs_challenge_runs_only_its_own_method(fresh):
    page = (DOCS / "studies.md").read_text()
    fresh.write("ideas.py", re.search(r"```python\n(.*?)```", page, re.DOTALL)[1])
    fresh.write("ideas.yaml", re.findall(r"```yaml\n(.*?)```", page, re.DOTALL)[1])
    shutil.copytree(DOCS.parent / "figures/data", fresh.folder / "figures/data")
    output = fresh.run("studies", "--dry-run", files=["ideas.yaml"])
    files = re.findall(r"output: résultats/(?:sweeps|runs)/challenge/(.*)", output)
    assert sorted(files) == ["mine.nc", "tanh-15/mine.nc"]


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
     strategies: [PseudoLabels, {name: Replay, step: [0.001, 1e38]},
                  {name: LateLabels, step: 1e38}], delays: 5}
  - {name: rows, data: rows.csv, model: "sklearn.naive_bayes:GaussianNB", repeats: 2,
     strategies: LateLabels, label_column: digit, delay_column: wait, seeding_share: 0.1}
"""
MODEL = """\
from torch import nn
from width import WIDTH
def make(classes): return nn.Sequential(nn.Flatten(), nn.Linear(WIDTH, classes))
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
    fresh.write("width.py", "WIDTH = 192")
    (fresh.folder / "mine.yaml").write_text(OWN_DATA)
    fresh.run("studies", files=["mine.yaml"])
    pictures, rows = (
        pd.read_csv(fresh.folder / f"figures/studies/{name}.csv") for name in ("pictures", "rows")
    )
    assert pictures.labels.tolist() == ["none"] * 2 + ["delay 5"] * 4
    assert (pictures.accuracy[:3] > 50).all()
    assert pictures.settings[2] == "strategy.step 0.001"
    assert "| diverged |" in (fresh.folder / "figures/studies/pictures.md").read_text()
    assert rows.gain[1] > 3 and rows.labels[1] == "as in the table"
    assert rows.remark[rows.labels == "delay 1000"].tolist() == ["no label came"] * 2
    assert rows.gain[rows.labels == "delay 1000"].isna().all()

    # Each of these files keeps its size and time.
    assert not fresh.pending("studies", files=["mine.yaml"]) - {"studies"}
    fresh.edit_in_secret("width.py", "192", "193")
    assert "seed_own_model" in fresh.pending("studies", files=["mine.yaml"])
    fresh.edit_in_secret("rows.csv", ";3\n", ";4\n")
    assert "read_own_data" in fresh.pending("résultats/data/rows/streams.nc", files=["mine.yaml"])
    before = path.stat()
    path.write_bytes(path.read_bytes()[::-1])
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert "read_own_data" in fresh.pending(
        "résultats/data/pictures/streams.nc", files=["mine.yaml"]
    )


OWNER = """\
studies:
  - {name: loans, data: loans.csv, trained_model: model.joblib, label_column: Defaulted,
     time_column: Made, delay_column: Settled, delays: 5, seeding_share: 0.1, repeats: 2}
"""


def test_a_study_starts_from_a_trained_pipeline(fresh):
    random, count = np.random.default_rng(0), 1500
    loans = pd.DataFrame(
        {"Debt": random.normal(size=count), "Town": random.choice([*"Ab?"], count)}
    )
    loans["Made"] = pd.date_range("2024-01-01", periods=count, freq="h")
    loans["Settled"] = loans.Made + pd.to_timedelta(random.integers(1, 50, count), "h")
    loans["Defaulted"] = (loans.Debt > 0.3) & (loans.Town == np.where(loans.index < 400, "A", "b"))
    encode = make_column_transformer((OneHotEncoder(), ["Town"]), remainder="passthrough")
    x, y = loans[["Debt", "Town"]], loans.Defaulted
    model = make_pipeline(encode, LogisticRegression()).fit(x[:150], y[:150])
    joblib.dump(model, fresh.folder / "model.joblib")
    loans[::-1].to_csv(fresh.folder / "loans.csv", index=False)
    fresh.write("mine.yaml", OWNER)
    assert "column 'Town': text of 2 kinds" in fresh.run("studies", files=["mine.yaml"])
    table = pd.read_csv(fresh.folder / "figures/studies/loans.csv")
    assert table.accuracy[0] == pytest.approx(100 * model.score(x[150:], y[150:]), abs=1e-3)
    assert table.recall_low[1] > table.recall_high[0]
    page = (fresh.folder / "figures/studies/loans.md").read_text()
    assert page.startswith("Learning helped: the best strategy, Committee with labels (as in the")
    joblib.dump(model.fit(x[:99], y[:99]), fresh.folder / "model.joblib")
    assert "run_stream" in fresh.pending("studies", files=["mine.yaml"])


RIVALS = """\
studies:
  - {name: challenge, against: mine, runs: 2,
     methods: [{name: copy, step: 0.02, rule: Timid}, {name: bp, step: [0.01, 0.02]}],
     definitions: ideas/rules.py}
"""


def test_rivals_come_from_the_record_on_the_same_streams(studied):
    studied.run("studies", "publish")
    studied.write("mine.yaml", RIVALS)
    output = studied.run("studies")
    assert (output.count("rule tune:"), output.count("rule evaluate:")) == (1, 2)
    theirs, both = (
        pd.read_csv(studied.folder / f"figures/studies/{name}.csv", index_col="method")
        for name in ("mine", "challenge")
    )
    columns = ["late_error", "low", "tuning", "settings"]
    assert both.loc[theirs.index, columns].equals(theirs[columns])
    assert both.late_error["copy"] == both.late_error["timid"]


def test_a_runner_up_shows_the_settings_that_ran(studied):
    with studied.edited("mine.yaml", "runs: 2\n", "runs: 2\n    rank: 2\n"):
        studied.run("studies")
    table = pd.read_csv(studied.folder / "figures/studies/mine.csv", index_col="method")
    runs = xr.load_dataset(studied.results / "data/mine/runs.nc").sel(algorithm="decay")
    assert table.settings["decay"] == f"step {runs.feature_step.item():g}"
    assert runs.feature_step == xr.load_dataset(studied.results / "data/mine/sweep.nc").step[..., 1]


def test_a_study_in_which_all_diverge_says_so(studied):
    with studied.edited("mine.yaml", "0.0", "90"):
        studied.run("studies")
    lines = (studied.folder / "figures/studies/mine.md").read_text().splitlines()
    assert all("| diverged |" in line for line in lines[-2:])


def test_deep_nets_and_torch_models_on_a_file(fresh):
    digits = load_digits()
    np.savez(fresh.folder / "digits.npz", x=digits.data / 16, y=digits.target)
    fresh.write(
        "deep.yaml",
        """
studies:
  - &deep
    name: deep
    task: { name: Permuted, source: digits.npz, subtasks: 3, length: 900 }
    nets: { activation: relu, features: [[20], [20, 12]], initialisation: kaiming }
    methods:
      - { name: slow, step: 0.0001 }
      - { name: adam, optimiser: Adam, step: [1e-6, 0.003], method: ReDo }
    tuning: { subtasks: 1, runs: 1 }
    runs: 2
  - { <<: *deep, name: batched, nets: { model: mlp, batch: 10 } }
""",
    )
    fresh.run("studies", "publish", files=["deep.yaml"])
    for name, count in {"deep": 2, "batched": 1}.items():
        table = pd.read_csv(fresh.folder / f"figures/studies/{name}.csv")
        assert table.method.tolist() == ["adam", "slow"] * count
        assert (table.accuracy[::2] > 50).all()
        assert (table.settings[::2] == "step 0.003").all()
        assert (fresh.folder / f"figures/studies/{name}_diagnostics.png").exists()
    assert "4 checks passed" in fresh.run("verify", files=["deep.yaml"])
    np.savez(fresh.folder / "digits.npz", x=digits.data / 8, y=digits.target)
    assert "tune" in fresh.pending("studies", files=["deep.yaml"])
