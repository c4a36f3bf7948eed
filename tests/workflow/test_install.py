import os
import subprocess
import sys
import zipfile
from pathlib import Path

import yaml

ROOT = Path(__file__).parents[2]
STUDY = """\
studies:
  - {name: mine, task: Linear, nets: {activation: tanh, features: 2}, tuning: {subtasks: 1},
     methods: [{name: bp, step: 0.01}]}
"""


def test_the_wheel_runs_anywhere_even_with_no_home(tmp_path):
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path],
        cwd=ROOT,
        check=True,
    )
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
    work = tmp_path / "un dossier"
    work.mkdir()
    # Nobody can write under a file, not even root.
    environment = os.environ | {"PYTHONPATH": str(tmp_path / "site"), "HOME": os.devnull}
    environment.pop("XDG_CACHE_HOME", None)

    def regrow(*arguments):
        command = [Path(sys.executable).with_name("regrow"), *arguments]
        done = subprocess.run(command, cwd=work, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout + done.stderr

    assert regrow("--version").startswith("regrow 0.")
    assert "verify" in regrow("--help")
    assert yaml.safe_load(regrow("--print-config"))["thesis"]["runs"] == 50
    assert "site/regrow/packaged" in regrow("--quick", "results/quick/paper/trees/0.nc")
    assert (work / "results/quick/paper/trees/0.nc").exists()
    (work / "mine.yaml").write_text(STUDY)
    regrow("studies", "publish", "--configfile", "mine.yaml")
    assert [path.name for path in (work / "figures/data").glob("*.json")] == ["mine.json"]
    regrow("figures", "--config", "formats=[]")  # The packaged record is not hidden by that one.
    for name in ("claims.csv", "paper/table_accounting.md", "studies/feedback.csv"):
        assert (work / "figures" / name).read_text() == (ROOT / "figures" / name).read_text()
