import shutil

import netCDF4
import pandas as pd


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


def test_verify_passes_and_writes_nothing(finished):
    before = finished.contents()
    assert "passed       paper/networks_train.nc: all of it" in finished.run(
        "verify", "--config", "verify=all"
    )
    assert finished.contents() == before


def test_verify_names_a_changed_value_and_a_changed_constant(finished):
    record = finished.folder / "figures/data/thesis/curves.nc"
    original = record.read_bytes()
    with netCDF4.Dataset(record, "a") as data:
        data["calcified"][0, 0, 3] = 0.5
    with finished.edited("src/regrow/discovery/step.py", "2.0 * step", "2.001 * step"):
        output = finished.run("verify", fails=True)
    record.write_bytes(original)
    assert "MISMATCH     thesis/curves.nc: changed since it was saved: calcified" in output
    assert "MISMATCH     thesis/runs.nc: final_error" in output
    assert "passed       paper/growing_train.nc" in output


def test_the_report_holds_every_item_with_its_caption(finished):
    finished.run("--report", "report.html")
    page = (finished.folder / "report.html").read_text()
    for text in ("Figure 6.6", "Table 4", "Ledger", "Thesis, chapter 5", "The four activations."):
        assert text in page
