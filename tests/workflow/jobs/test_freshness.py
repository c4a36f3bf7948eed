"""What differs is remade, what does not is kept, and nothing else decides."""

import errno
import os
import shutil
import signal
import time

import numpy as np
import pytest

from regrow.workflow.jobs import processes

SUMMARY = "résultats/data/mine/runs.nc"


def test_notes_spelling_and_file_times_count_for_nothing(studied):
    files = sorted(studied.results.rglob("*.*"))
    for path, age in zip(files, np.random.default_rng(0).permutation(len(files)), strict=True):
        os.utime(path, (0, time.time() - 60 * age))
    spelled = "--config", f"results_dir={studied.results}/../résultats"
    assert "Nothing to be done" in studied.run("studies", *spelled)
    before = studied.digests()
    studied.run("studies", "--touch", "--config", "seed=1")
    studied.run("publish", *spelled, "seed=1")
    assert not studied.digests().items() & before.items()
    assert studied.digests("figures/data") == studied.digests("résultats/data")


def test_a_method_pays_only_for_itself(studied):
    def remade(*edits):
        before = studied.times("[rs]*s/**/*.nc")
        for edit in edits:
            studied.edit_in_secret(*edit)
        studied.run(SUMMARY)
        return {path.stem for path, _ in studied.times("[rs]*s/**/*.nc").items() - before.items()}

    studied.write(
        "ideas/rules.py", "# A remark.\n" + (studied.folder / "ideas/rules.py").read_text()
    )
    assert "Nothing to be done" in studied.run("studies")
    assert remade(("ideas/rules.py", "0.5", "0.7")) == {"timid"}
    before = studied.digests()["runs/mine/decay.nc"]
    assert remade(("ideas/constants.py", "0.01", "0.02")) == {"decay"}
    assert studied.digests()["runs/mine/decay.nc"] != before
    studied.write(
        "mine.yaml", (studied.folder / "mine.yaml").read_text() + "      - { name: bp, step: 0.01 }"
    )
    assert remade() == {"bp"}


def test_an_edit_to_regrow_itself_is_seen_through_its_pyc(studied):
    name, before = "src/regrow/discovery/lanes/descent.py", studied.digests()
    shutil.rmtree(studied.folder / "src/regrow/discovery/lanes/__pycache__")
    studied.pending("studies")  # Writes a `.pyc` that goes by size and time.
    studied.edit_in_secret(name, "2 * self.net.output_step", "1 * self.net.output_step")
    studied.run("résultats/runs/mine/timid.nc")
    assert studied.digests()["runs/mine/timid.nc"] != before["runs/mine/timid.nc"]


def test_what_is_dropped_leaves_nothing_of_its_own(studied):
    studied.run("studies", "--config", "formats=[png, svg]")
    shutil.copy(studied.results / "runs/mine/decay.nc", studied.results / "runs/mine/my copy.nc")
    others = ["mine_ranking.pdf", "mine_curves.svg", "mine_2_ranking.svg"]  # One is now the user's.
    for name in others:
        studied.write(f"figures/studies/{name}", "Not regrow's.")
    with studied.edited("mine.yaml", "- { name: decay", "# { name: decay"):
        studied.run("studies")
    left = {path.name for path in studied.folder.glob("figures/studies/*.[ps][dv][fg]")}
    assert left == set(others)
    assert not list(studied.results.rglob("*.svg"))
    assert not list(studied.results.rglob("decay.nc"))
    assert (studied.results / "runs/mine/my copy.nc").exists()


def test_an_exported_file_can_be_the_target(studied):
    before = studied.contents()["studies/mine.csv"]
    studied.run("figures/studies/mine.csv", "--config", "seed=1")
    assert studied.contents()["studies/mine.csv"] != before


def test_a_job_ends_with_its_parent(studied):
    with studied.edited("mine.yaml", "subtasks: 4, length: 100", "subtasks: 4000, length: 1000000"):
        target = "slow/runs/mine/tanh-3/timid_0.nc"
        with studied.start(target, "--config", "results_dir=slow") as process:
            while not list(studied.folder.glob("slow/logs/evaluate/**/*.log")):
                assert process.poll() is None
                time.sleep(0.05)
            process.send_signal(signal.SIGKILL)
            process.communicate(timeout=30)  # A job that lived on would hold the pipe open.
    assert not (studied.folder / target).exists()


INTRUDER = """
import shutil, sys
def as_a_job_opens_its_log(event, arguments):
    if event == "open" and "logs/summarise_runs" in str(arguments[0]) and arguments[1] == "w":
        {}
sys.addaudithook(as_a_job_opens_its_log)
"""


@pytest.mark.parametrize(
    ("intrusion", "message"),
    [
        ("shutil.copy('earlier.nc', 'résultats/runs/mine/timid.nc')", "timid.nc is not what"),
        ("open('src/regrow/studies/__init__.py', 'a').write('ONE = 1')", "have changed since"),
    ],
)
def test_what_changes_during_a_run_cannot_pass(studied, intrusion, message):
    shutil.copy(studied.results / "runs/mine/timid.nc", studied.folder / "earlier.nc")
    studied.edit_in_secret("ideas/rules.py", "0.5", "0.7")
    studied.write("src/sitecustomize.py", INTRUDER.format(intrusion))
    assert message in studied.run(SUMMARY, fails=True)
    assert not (studied.folder / SUMMARY).exists()


def test_any_history_ends_with_the_results_of_a_clean_run(studied, tmp_path):
    random, stash = np.random.default_rng(0), shutil.copytree(studied.results, tmp_path / "stash")
    edits = [
        ("ideas/constants.py", "0.01", "0.02"),
        ("ideas/rules.py", "0.5", "0.7"),
        ("mine.yaml", "- { name: timid", "# { name: timid"),
        ("mine.yaml", "0.03]", "0.04]"),
    ]

    def some_file(folder):
        return random.choice(sorted(p for p in folder.rglob("*.*") if p.suffix not in ("", ".log")))

    def edit():
        name, old, new = edits[chosen := random.integers(len(edits))]
        studied.edit_in_secret(name, old, new)
        edits[chosen] = name, new, old

    def bring_back():
        path = some_file(stash)
        shutil.copy(path, studied.results / path.relative_to(stash))

    actions = [
        edit,
        bring_back,
        lambda: some_file(studied.results).unlink(),
        lambda: some_file(studied.folder / "figures/studies").write_text("spoiled"),
        lambda: shutil.copy(some_file(stash), some_file(studied.results / "data")),
        lambda: shutil.rmtree(studied.folder / ".snakemake", ignore_errors=True),
    ]
    for round_ in range(3):
        for action in random.permutation(actions + actions[:3]):
            action()
        studied.run("studies")
        clean = f"clean_{round_}"
        studied.run("studies", "--config", f"results_dir={clean}", f"figures_dir={clean}/figures")
        assert studied.digests().items() <= studied.digests(clean).items()
        assert studied.digests("résultats/data") == studied.digests(f"{clean}/data")
        assert studied.contents("figures/studies") == studied.contents(f"{clean}/figures/studies")


SPY = """
import os, sys
def note_logs(event, arguments):
    if event == "open" and str(arguments[0]).endswith(".log"):
        print(os.getpid(), arguments[0], file=open("jobs.txt", "a"), flush=True)
if "regrow.workflow.jobs.job" in sys.orig_argv:
    sys.addaudithook(note_logs)
"""


def test_jobs_share_a_process_unless_they_run_a_users_code(studied):
    studied.write("src/sitecustomize.py", SPY)
    one_at_a_time = "--resources", "mem_mb=1000"
    studied.run(SUMMARY, "résultats/data/mine/sweep.nc", "--forceall", *one_at_a_time)
    jobs = [line.split() for line in (studied.folder / "jobs.txt").read_text().splitlines()]
    pids = [pid for pid, _ in jobs]
    assert all(pids.count(pid) == 1 for pid, log in jobs if "/tune/" in log or "/evaluate/" in log)
    assert len(set(pids)) < len(jobs) == 5


def test_a_key_given_twice_stops_the_run(studied):
    with studied.edited("mine.yaml", "    runs: 2\n", "    runs: 2\n    runs: 3\n"):
        assert "gives runs twice, on lines 7 and 8" in studied.run("studies", fails=True)


def test_without_flock_the_run_goes_on_and_says_so(tmp_path, monkeypatch, capsys):
    def unsupported(*_):
        raise OSError(errno.ENOSYS, "Function not implemented")

    processes.lock(tmp_path)
    with pytest.raises(SystemExit, match="another run"):
        processes.lock(tmp_path)
    monkeypatch.setattr("fcntl.flock", unsupported)
    processes.lock(tmp_path)
    assert "does not support flock" in capsys.readouterr().err


def test_with_cuda_the_jobs_that_use_it_ask_for_a_gpu(fresh):
    for device, count in {"cpu": 0, "cuda": 1}.items():
        output = fresh.run("paper", "--dry-run", "--config", f"device={device}")
        seeding = output.partition("rule seed_network:")[2].partition("\n\n")[0]
        assert f"gpu={count}" in seeding
