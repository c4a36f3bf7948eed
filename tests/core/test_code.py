import os
import subprocess
import sys

import pytest

from regrow.core import code
from regrow.core.user_code import load_file

FILES = {
    "main.py": """
from tools import used
import tools.deep.effects

def entry():
    '''Words.'''
    import late
    return used() + late.ONE

def other():
    return 2
""",
    "late.py": "ONE = 3",
    "stranger.py": "TWO = 4",
    "tools/__init__.py": "from .inner import used\nfrom . import patch\nSTART = 5",
    "tools/patch.py": "print(1)",
    "tools/inner.py": "def used(): return helper()\ndef helper(): return 6\ndef unused(): return 7",
    "tools/deep/__init__.py": "DEPTH = 8",
    "tools/deep/effects.py": "print(9)",
}


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    code.forget()
    return folder / "main.py"


@pytest.mark.parametrize(
    ("old", "new", "counts"),
    [
        *[(digit, "0", True) for digit in "135689"],
        *[(digit, "0", False) for digit in "247"],
        ("Words.", "Other words.", False),
        ("    return used() + late.ONE", "    # Why.\n    return (used()\n + late.ONE)", False),
        ("used() + late", "used() - late", True),
    ],
)
def test_a_digest_covers_what_a_name_uses_wherever_the_files_are(tmp_path, old, new, counts):
    first = code.code_digest(f"{write(tmp_path / 'a', FILES)}:entry")
    edited = {name: text.replace(old, new) for name, text in FILES.items()}
    assert (code.code_digest(f"{write(tmp_path / 'b', edited)}:entry") != first) == counts


def test_a_stale_pyc_is_not_used(tmp_path, monkeypatch):
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    main = write(tmp_path, {"main.py": "from hasty import VALUE", "hasty.py": "VALUE = 1"})
    subprocess.run([sys.executable, main], check=True)
    before = (tmp_path / "hasty.py").stat()
    write(tmp_path, {"hasty.py": "VALUE = 2"})
    os.utime(tmp_path / "hasty.py", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert load_file(main).VALUE == 2


def test_two_folders_may_have_modules_of_one_name(tmp_path):
    for value in (1, 2):
        files = {"main.py": "from namesake import VALUE", "namesake.py": f"VALUE = {value}"}
        assert value == load_file(write(tmp_path / str(value), files)).VALUE


RULE = """
from regrow.discovery import L2
class {}(L2):
    pass
"""


def test_two_definitions_of_one_name_are_both_named(tmp_path):
    with pytest.raises(ValueError, match="defines Again on lines 3 and 7"):
        load_file(write(tmp_path / "a", {"main.py": 2 * RULE.format("Again")}))
    load_file(write(tmp_path / "b", {"main.py": RULE.format("Twin")}))
    with pytest.raises(ValueError, match=r"Twin of .*b/main\.py and TWIN of .*c/main\.py"):
        load_file(write(tmp_path / "c", {"main.py": RULE.format("TWIN")}))
    with pytest.raises(ValueError, match=r"L2init of .*d/main\.py .* built-in L2Init of regrow"):
        load_file(write(tmp_path / "d", {"main.py": RULE.format("L2init")}))
