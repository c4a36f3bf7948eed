import os
import resource
import signal
import time

import pytest

TARGET = "résultats/data/thesis/runs.nc"


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_the_same_command_finishes_a_stopped_run(fresh, finished, how):
    def as_in_a_terminal():
        signal.signal(signal.SIGINT, signal.default_int_handler)

    with fresh.start(TARGET, start_new_session=True, preexec_fn=as_in_a_terminal) as process:
        while not (fresh.results / "logs/evaluate/thesis/bp.log").exists():
            assert process.poll() is None
            time.sleep(0.05)
        # Ctrl-C reaches the jobs too; `kill -9` does not.
        (os.killpg if how == signal.SIGINT else os.kill)(process.pid, how)
        process.wait()
        assert not (fresh.folder / TARGET).exists()
        assert "rule tune:" not in fresh.run(TARGET)
    assert (fresh.folder / TARGET).read_bytes() == (finished.folder / TARGET).read_bytes()


def test_a_full_disk_leaves_a_log_and_no_partial_file(fresh, finished):
    def little_room():
        room = (finished.results / "runs/thesis/bp.nc").stat().st_size - 1000
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

    output = fresh.run(TARGET, fails=True, preexec_fn=little_room)
    log = "résultats/logs/evaluate/thesis/bp.log"
    assert f"The traceback is in {log}" in output
    assert "Traceback" in (fresh.folder / log).read_text()
    assert not list((fresh.results / "runs").rglob("*bp.nc*"))
    assert not list(fresh.results.rglob("*.partial"))
    fresh.run(TARGET)
    assert (fresh.folder / TARGET).read_bytes() == (finished.folder / TARGET).read_bytes()


def test_without_cifar10_the_rest_still_finishes(fresh):
    (fresh.folder / "torn.tar.gz").write_text("not an archive")
    targets = "résultats/data/paper/networks_test.nc", "résultats/data/paper/trees.nc"
    output = fresh.run(
        *targets, "--config", "paper={dataset: cifar10}", "cifar10=torn.tar.gz", fails=True
    )
    assert "torn.tar.gz cannot be read as CIFAR-10" in output
    assert (fresh.folder / targets[1]).exists()
