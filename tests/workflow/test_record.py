import shutil
from pathlib import Path

import pandas as pd
import pytest

from regrow.workflow.record import Record, replacing


def test_redrawing_from_the_record_gives_the_same_bytes(finished):
    published = finished.contents()
    assert finished.drawn.items() <= published.items()
    shutil.rmtree(finished.folder / "figures/thesis")
    (finished.folder / "figures/claims.md").unlink()
    assert "rule evaluate" not in finished.run("figures")
    assert finished.contents() == published


def test_a_small_run_tests_no_claim_and_says_that_it_used_digits(finished):
    assert set(pd.read_csv(finished.folder / "figures/claims.csv").verdict) == {"not tested"}
    assert "digits" in (finished.folder / "figures/paper/table_1.md").read_text()


def test_other_settings_leave_the_tracked_figures_alone(finished):
    other = "--config", "thesis={runs: 4}"
    pending = finished.pending(*other)
    assert "draw_thesis" in pending
    assert not pending & {"export_thesis", "export_claims"}
    assert "export_thesis" in finished.pending(*other, "figures_dir=elsewhere")


def test_a_clone_recomputes_everything(finished):
    assert {"tune", "seed_network"} <= finished.pending("--config", "results_dir=empty")


def test_the_report_holds_every_item_with_its_caption(finished):
    finished.run("--report", "report.html")
    page = (finished.folder / "report.html").read_text()
    for text in ("Figure 6.6", "Table 4", "Ledger", "Thesis, chapter 5", "The four activations."):
        assert text in page


def test_deleting_all_output_spares_the_tracked_files(finished, tmp_path):
    project = finished.copy(tmp_path / "copy")
    project.run("--delete-all-output")
    assert not project.digests()
    assert project.contents() == finished.contents()


def test_results_may_not_take_the_records_place(finished):
    assert "overlaps the record" in finished.run("--config", "results_dir=.", fails=True)


KILL = """
import os, pathlib, signal
replace = pathlib.Path.replace
def dying(self, target):
    if str(target).endswith({!r}):
        os.kill(os.getpid(), signal.SIGKILL)
    return replace(self, target)
pathlib.Path.replace = dying
"""


def test_a_killed_publish_leaves_the_old_record_or_the_new(studied):
    studied.run("studies", "publish")
    old, plain = (
        studied.contents("figures/data"),
        (studied.folder / "src/sitecustomize.py").read_text(),
    )
    studied.write("src/sitecustomize.py", plain + KILL.format("/mine.json"))
    studied.run("publish", "--config", "seed=1", fails=True)
    assert studied.contents("figures/data") == old
    studied.write("src/sitecustomize.py", plain + KILL.format("figures/studies/mine.csv"))
    studied.run("publish", "--config", "seed=1", fails=True)
    assert studied.digests("figures/data") == studied.digests("résultats/data")
    assert Record(studied.folder / "figures/data").parts["mine"].config["seed"] == 1


def test_where_folders_cannot_be_swapped_a_kill_is_undone(tmp_path, monkeypatch):
    record, rename = tmp_path / "data", Path.rename
    record.mkdir()
    (record / "file").write_text("old")

    def dying(self, target):
        if "new" in self.name:
            raise KeyboardInterrupt
        rename(self, target)

    monkeypatch.setattr("ctypes.CDLL", lambda _: None)
    with monkeypatch.context() as killed:
        killed.setattr(Path, "rename", dying)
        with pytest.raises(KeyboardInterrupt), replacing(record) as new:
            (new / "file").write_text("new")
    Record(record)
    assert (record / "file").read_text() == "old"
    with replacing(record) as new:
        (new / "file").write_text("new")
    assert [path.read_text() for path in tmp_path.glob("*/*")] == ["new"]
