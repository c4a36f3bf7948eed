"""The docs say what the record shows."""

import doctest
import re
import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from regrow import store
from regrow.core.user_code import resolve
from regrow.workflow.catalogue import DRAWN
from regrow.workflow.record import Record

ROOT = Path(__file__).parents[1]
RECORD = Record(ROOT / "figures/data")


def page(name):
    return " ".join((ROOT / name).read_text().split())


def table(name):
    return pd.read_csv(ROOT / f"figures/{name}.csv")


def test_the_first_example_of_late_labels_gains(capsys):
    exec(re.search(r"```python\n(.*?)```", (ROOT / "docs/feedback.md").read_text(), re.S)[1], {})
    frozen, grown = map(float, capsys.readouterr().out.split())
    assert grown > frozen + 0.15


def test_the_readmes_examples_gain(capsys):
    method, labels = re.findall(r"```python\n(.*?)```", (ROOT / "README.md").read_text(), re.S)
    exec(method, {"__name__": "readme"})
    bp, mine = map(float, re.findall(r"\d\.\d+", capsys.readouterr().out))
    assert mine < bp / 2
    exec(labels, {})
    frozen, grown = map(float, capsys.readouterr().out.split()[-2:])
    assert grown > frozen + 0.1


def test_the_reference_is_current():
    made = runpy.run_path(str(ROOT / "docs/reference.py"))["page"]()
    assert (ROOT / "docs/reference.md").read_text() == made


@pytest.mark.parametrize(
    "example",
    re.findall(r"```pycon\n(.*?)```", (ROOT / "docs/reference.md").read_text(), re.S),
    ids=lambda example: example.splitlines()[-2][4:40],
)
def test_the_references_examples(example):
    test = doctest.DocTestParser().get_doctest(example, {"__name__": __name__}, "example", None, 0)
    assert doctest.DocTestRunner().run(test).failed == 0


@pytest.mark.parametrize("name", sorted(RECORD.parts.keys() - {"runner_up"}))
def test_every_picture_of_the_record_can_be_made(name):
    """Short of its pixels, which take four times as long."""
    part = RECORD.parts[name]
    data = {f"{path.parent.name}/{path.stem}": store.load(path) for path in RECORD.summaries(name)}
    makers = resolve(f"{DRAWN[part.kind][0]}:makers")(data, part.config | {"looks": {}})
    for file in map(Path, part.files(["png"])):
        assert (ROOT / "figures" / file).is_file()
        assert file.suffix != ".png" or makers[file.stem]().axes


def test_the_count_of_findings():
    verdicts = table("claims").query("headline").verdict
    held, failed = (verdicts.eq(each).sum() for each in ("reproduced", "contradicted"))
    counts = f"{len(verdicts)} findings, {held} hold, {failed} does not, and"
    assert f"{counts} {len(verdicts) - held - failed} cannot be told" in page("README.md")


def test_the_papers_loss():
    gain = table("paper/table_1").set_index("queue_size").gain["2000"]
    assert f"loses {-gain:.1f} points" in page("README.md")


def test_the_double_count():
    rows = table("paper/table_accounting").query("queue_size == 2000")
    for name in ("counted_once", "counted_twice"):
        assert " | ".join(f"{each:.2f}" for each in rows[name].iloc[[0, 1, 2, 4]]) in page(
            "docs/paper.md"
        )


def test_the_thesis_errors():
    errors = store.load(ROOT / "figures/data/thesis/runs.nc").late_final_error.mean("run")
    for net, row in errors.to_pandas()[["fixed", "bp", "bp+rgt", "bp+prr"]].iterrows():
        assert f"| {net} | {' | '.join(f'{each:.3f}' for each in row)} |" in page("docs/thesis.md")


def test_regrowths_lead():
    rows = table("studies/leaderboard").query("tuning == 'tuned'")
    errors = rows.set_index(["method", "net"])[["late_error", "mean_error"]]
    best_rival = errors.query("not method.str.startswith('regrowth')").groupby("net").min()
    shares = np.exp(np.log(errors / best_rival).groupby("method").mean())
    for final, mean in shares.to_numpy():
        assert f"| {final:.2f} | {mean:.2f} |" in page("docs/methods.md")
    assert f"has {shares.late_error['regrowth']:.2f} of the final error" in page("README.md")
    assert (rows.sort_values("mean_error").groupby("net").mean_rank.first() == 1).all()


def test_the_ablation():
    errors = table("studies/ablation").pivot(index="method", columns="net").late_error
    for tanh, relu in errors[["tanh-15", "relu-15"]].to_numpy():
        assert f"| {tanh:.4f} | {relu:.4f} |" in page("docs/methods.md")


def test_the_gains_on_streams():
    text = page("docs/strategies.md").replace("−", "-")
    rows = table("studies/feedback").query("labels in ['none', 'delay 100']")
    for name in ("Committee", "SecondOpinion", "PaperRule", "Replay"):
        gains = " | ".join(f"{gain:+.2f}" for gain in rows.gain[rows.strategy == name])
        assert re.search(rf"`{name}` \| \w+ \| {re.escape(gains)} \|", text)
    clean = rows.gain[rows.strategy == "SecondOpinion"].iloc[0]
    assert f"gains {clean:.1f} points" in page("README.md")
    for stream, own in table("studies/label_free").groupby("stream"):
        assert f"| `{stream}` | {own.accuracy.iloc[0]:.1f} | {own.gain.iloc[1]:+.1f} |" in text


def test_the_example_of_a_torch_model_tends_it(capsys):
    scope = {}
    exec(re.search(r"```python\n(.*?)```", (ROOT / "docs/torch.md").read_text(), re.S)[1], scope)
    assert "tends 0: 64 units, read by 2" in capsys.readouterr().out
    assert (scope["optimiser"].diagnostics().replaced[:2] > 5).all()


def test_the_accuracies_of_deep_nets():
    runs = store.load(ROOT / "figures/data/online_mnist/runs.nc").squeeze()
    errors = runs.mean_error.sel(algorithm="bp_as_published", block=[1, 2, 10, 25, 50, 75, 150])
    curve = " | ".join(f"{100 * (1 - each):.1f}" for each in errors.mean("run").values)
    assert f"| {curve} |" in page("docs/deep.md")
    pages = {"online_mnist": "deep", "input_permuted_leaders": "deep", "plastic_cnn": "torch"}
    for study, name in pages.items():
        rows = table(f"studies/{study}").query("tuning == 'tuned'")
        in_order = r" \| [^|]+ ".join(rf"\| {each:.1f} \|" for each in rows.accuracy)
        assert re.search(in_order, page(f"docs/{name}.md"))
    rows = table("studies/input_permuted_mnist")
    for raw, standardised in rows.pivot(index="method", columns="net").accuracy.to_numpy():
        assert f"| {raw:.1f} | {standardised:.1f} |" in page("docs/deep.md")
