"""The examples in the README and the manual run as printed."""

import re
import runpy
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def examples(page):
    """The arguments of Python for each example: the page's Python as one script, and then its `riata` commands."""
    blocks = re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)
    script = "".join(code for language, code in blocks if language == "python")
    lines = [line for language, code in blocks if language == "sh" for line in code.splitlines()]
    commands = [["-m", *shlex.split(line)] for line in lines if line.startswith("riata ")]
    return [["-c", script], *commands] if script else commands


PAGES = [page for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))) if examples(page)]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_the_examples_run(page, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    Path("examples").mkdir()
    runpy.run_path(shutil.copy(ROOT / "examples/houses.py", "examples"), run_name="__main__")
    for arguments in examples(page):
        done = subprocess.run([sys.executable, *arguments], capture_output=True, timeout=120, check=False)
        assert done.returncode == 0, (arguments, done.stderr.decode())
