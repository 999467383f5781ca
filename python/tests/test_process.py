"""Imports, signals, forks, memory and the installed command."""

import json
import signal
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest
from support import printed_by

from riata import Model

COMMAND = Path(sysconfig.get_path("scripts")) / "riata"
on_unix = pytest.mark.skipif(sys.platform == "win32", reason="it needs Unix's signals or fork")


def command(*words):
    return subprocess.run([COMMAND, *map(str, words)], capture_output=True, text=True, timeout=60, check=False)


def test_libraries_are_imported_only_when_needed():
    assert printed_by("""
        import sys
        def loaded(): print(sorted({"numpy", "scipy", "pandas", "polars", "pyarrow"} & set(sys.modules)))
        import riata.__main__
        loaded()
        riata.Model("y ~ x", {"y": [1, 2, 4], "x": ["a", "b", "b"]}).path().coefs
        loaded()
    """).splitlines() == ["[]", "['numpy']"]


@on_unix
def test_ctrl_c_stops_a_long_search_within_a_second():
    # The timer's thread can only run if the search has released the GIL.
    delay, intercept = printed_by("""
        import os, signal, threading, time
        import numpy as np, riata
        signal.signal(signal.SIGINT, signal.default_int_handler)
        random = np.random.default_rng(0)
        model = riata.Model.from_arrays(random.standard_normal((500, 4000)), random.standard_normal(500))
        threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
        due = time.monotonic() + 0.3
        try:
            model.cv(np.linspace(0.05, 1, 100))
        except KeyboardInterrupt:
            print(time.monotonic() - due, riata.Model("y ~ 1", {"y": [1, 3]}).fit(1).intercept)
    """).split()
    assert float(delay) < 1 and float(intercept) == pytest.approx(2)


@on_unix
def test_a_forked_child_can_fit(homes, tmp_path):
    homes.to_csv(tmp_path / "homes.csv", index=False)
    parent, child = printed_by(f"""
        import multiprocessing, riata
        def search(): return riata.Model("price ~ .", {str(tmp_path / "homes.csv")!r}).cv().alpha_min
        print(search())
        with multiprocessing.get_context("fork").Pool(1) as pool:
            print(pool.apply_async(search).get(30))
    """).split()
    assert parent == child


@pytest.mark.skipif(sys.platform != "linux", reason="it reads Linux's count of memory")
@pytest.mark.parametrize("matrix", ["random.random((200_000, 100))", "random.random((100, 200_000)).T"])
def test_a_path_needs_little_memory_beside_its_array(matrix):
    share = printed_by(f"""
        import numpy as np, riata
        def peak(): return 1024 * int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
        random = np.random.default_rng(0)
        X = {matrix}
        y = X[:, 0] + random.random(len(X))
        before = peak()
        riata.Model.from_arrays(X, y).path()
        print((peak() - before) / X.nbytes)
    """)
    assert float(share) < 0.25


@pytest.mark.parametrize(
    ("verb", "words", "keywords"),
    [
        ("fit", "--alpha 2 --lower town=0", {"alpha": 2, "lower": {"town": 0}}),
        ("path", "--l1-ratio 0.5", {"l1_ratio": 0.5}),
        ("cv", "--l1-ratio 0.5,1 --folds 5 --seed 3", {"l1_ratio": [0.5, 1], "folds": 5, "seed": 3}),
    ],
)
def test_the_command_agrees_with_python(verb, words, keywords, homes, tmp_path):
    homes.to_csv(tmp_path / "homes.csv", index=False)
    result = getattr(Model("price ~ .", homes), verb)(**keywords)
    line = [verb, tmp_path / "homes.csv", "price ~ .", *words.split()]
    assert json.loads(command(*line, "--json").stdout) == json.loads(result.to_json())
    assert command(*line).stdout == result.summary() + "\n"


def test_the_command_passes_on_its_exit_status(tmp_path):
    done = command("fit", tmp_path / "absent.csv", "y ~ .")
    assert done.returncode == 2 and "absent.csv" in done.stderr


@on_unix
def test_the_command_dies_on_ctrl_c():
    with subprocess.Popen([COMMAND, "fit", "-", "y ~ x"], stdin=subprocess.PIPE, bufsize=0) as child:
        child.stdin.write(b"1,2\n" * 500_000)  # More than a pipe holds, so this returns once the engine is reading.
        child.send_signal(signal.SIGINT)
        assert child.wait(10) == -signal.SIGINT
