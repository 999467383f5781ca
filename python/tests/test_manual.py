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
PAGES = [
    "python",
    "command-line",
    "least-squares",
    "collinearity",
    "glm",
    "separation",
    "gibbs",
    "lars-and-stability",
    "priors",
    "posteriors",
    "sampling",
    "saved-models",
]


@pytest.mark.parametrize("page", ["README.md", *(f"docs/{page}.md" for page in PAGES)])
def test_the_examples_run(page, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    Path("examples").mkdir()
    runpy.run_path(shutil.copy(ROOT / "examples/houses.py", "examples"), run_name="__main__")
    blocks = re.findall(r"^```(\w*)\n(.*?)^```", (ROOT / page).read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)
    script = "".join(code for language, code in blocks if language == "python")
    lines = [line for language, code in blocks if language == "sh" for line in code.splitlines()]
    commands = [["-m", *shlex.split(line)] for line in lines if line.startswith("riata ")]
    assert script or commands
    for arguments in [["-c", script], *commands]:
        done = subprocess.run([sys.executable, *arguments], capture_output=True, timeout=120, check=False)
        assert done.returncode == 0, (arguments, done.stderr.decode())
