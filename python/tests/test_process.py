"""Imports, threads, signals, forks, memory and the installed command."""

import json
import signal
import subprocess
import sys
import sysconfig
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import joblib
import pytest
from every_call import calls
from numpy.testing import assert_allclose
from sklearn.model_selection import GridSearchCV
from support import correlated, printed_by

from riata import Model
from riata.sklearn import Lasso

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


def test_threads_that_share_models_and_results_get_the_answers_of_one(tmp_path):
    alone = {name: call() for name, call in calls(tmp_path).items()}
    # Fresh models, so that threads meet in whatever is computed on first use.
    tasks = [task for task in calls(tmp_path).items() for _ in range(3)]
    with ThreadPoolExecutor(6) as threads:
        assert [
            name for name, text in threads.map(lambda task: (task[0], task[1]()), tasks) if text != alone[name]
        ] == []


@on_unix
def test_a_child_forked_after_or_during_any_call_gets_the_same_answers(tmp_path):
    # Had any call used rayon's global pool, it would hang in the child.
    assert printed_by(f"""
        import os, signal, threading
        from every_call import calls
        questions = calls({str(tmp_path)!r})
        def child_agrees(name):
            if (child := os.fork()) == 0:
                signal.alarm(60)
                os._exit(questions[name]() != expected[name])
            return os.waitpid(child, 0)[1] == 0
        expected, failed = {{name: call() for name, call in questions.items()}}, []
        for name, call in questions.items():
            busy = threading.Thread(target=call)
            busy.start()
            failed += [] if child_agrees(name) else [name]
            busy.join()
        print(failed)
    """) == "[]"  # fmt: skip


@on_unix
def test_a_fork_while_another_thread_starts_the_pool():
    assert printed_by("""
        import os, signal, threading, riata
        def fit(): return riata.Model("y ~ 1", {"y": [1, 3]}).fit().intercept
        def restart():
            while is_forking:
                riata.set_threads(16)
                fit()
        is_forking, statuses = True, set()
        fit()
        threading.Thread(target=restart).start()
        while len(statuses) < 30 and not any(status for _, status in statuses):
            if (child := os.fork()) == 0:
                signal.alarm(30)
                os._exit(fit() != 2)
            statuses.add(os.waitpid(child, 0))
        is_forking = False
        print({status for _, status in statuses})
    """) == "{0}"  # fmt: skip


@pytest.mark.parametrize("backend", ["loky", "threading", pytest.param("multiprocessing", marks=on_unix)])
def test_a_search_by_joblib_after_a_fit(backend):
    X, y = correlated(20_000, 10)  # Large enough for joblib to hand over a read-only memory map.
    alone = GridSearchCV(Lasso(), {"alpha": [0.01, 1]}, cv=2).fit(X, y)
    with joblib.parallel_config(backend):
        shared = GridSearchCV(Lasso(), {"alpha": [0.01, 1]}, cv=2, n_jobs=2, error_score="raise").fit(X, y)
    assert_allclose(shared.cv_results_["mean_test_score"], alone.cv_results_["mean_test_score"], rtol=1e-12)


@on_unix
def test_an_interrupt_at_any_point_leaves_the_next_call_right(tmp_path):
    assert printed_by(f"""
        import signal
        from every_call import calls
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        expected, wrong = {{name: call() for name, call in calls({str(tmp_path)!r}).items()}}, []
        for name, call in calls({str(tmp_path)!r}).items():
            for delay in [0.0003, 0.003]:
                try:
                    signal.setitimer(signal.ITIMER_REAL, delay)
                    wrong += [] if call() == expected[name] else [name]
                    signal.setitimer(signal.ITIMER_REAL, 0)
                except KeyboardInterrupt:
                    pass
            wrong += [] if call() == expected[name] else [name]
        print(wrong)
    """) == "[]"  # fmt: skip


ENDLESS = {
    "a factorisation": "riata.Model.from_arrays(X, X[:, 0]).cv(0)",
    "sampling": "riata.Model.from_arrays(X[:, :99], X[:, 99] > 0, family='binomial').posterior(draws=20_000)",
    "a pass over files": "streamed().cv([0.1, 0.5, 1], folds=100)",
    "a pass of Dask": "riata.Model('y ~ x', endless_frame())",
}


@on_unix
@pytest.mark.parametrize("job", ENDLESS)
def test_the_interpreter_exits_cleanly_while_an_interrupted_job_winds_down(job, tmp_path):
    assert printed_by(f"""
        import itertools, signal
        import numpy as np, pandas as pd, riata
        X = np.random.default_rng(0).standard_normal((2500, 2500))
        def interrupt_soon():
            signal.signal(signal.SIGALRM, signal.default_int_handler)
            signal.setitimer(signal.ITIMER_REAL, 0.1)
        def streamed():
            pd.DataFrame(X.reshape(-1, 25)).add_prefix("x").eval("y = x0 > 0").to_parquet({str(tmp_path / "a")!r})
            model = riata.Model("y ~ . - x0", {str(tmp_path)!r}, family="binomial")
            interrupt_soon()
            return model
        def endless_frame():
            import dask, dask.dataframe as dd
            dask.config.set(scheduler="synchronous")
            def read(_):
                interrupt_soon()
                for _ in itertools.count(): pass
            return dd.from_map(read, [0], meta=pd.DataFrame({{"x": [0.0], "y": [0.0]}}))
        if "pass" not in {job!r}: interrupt_soon()
        try:
            {ENDLESS[job]}
        except KeyboardInterrupt:
            print("stopped")
    """) == "stopped"  # fmt: skip


def test_the_interpreter_exits_cleanly_while_other_threads_ask_questions():
    assert printed_by("""
        import threading
        import numpy as np, riata
        X, started = np.random.default_rng(0).standard_normal((300, 600)), threading.Barrier(3)
        def ask(question):
            started.wait()
            while True: question()
        model = riata.Model.from_arrays(X, X[:, 0] + X[:, 1] ** 2)
        for question in [model.cv, lambda: model.fit(0.5)]:
            threading.Thread(target=ask, args=[question], daemon=True).start()
        started.wait()
        print(len(model.path().alphas))
    """) == "100"  # fmt: skip


@on_unix
@pytest.mark.parametrize("layout", ["X", "sp.csc_array(X)"])
def test_a_change_during_a_question_is_refused(layout):
    # Signal handlers run while the engine works, so this one writes in the middle of the search.
    assert "changed" in printed_by(f"""
        import signal
        import numpy as np, scipy.sparse as sp, riata
        X = np.random.default_rng(0).standard_normal((400, 1000))
        matrix = {layout}
        model = riata.Model.from_arrays(matrix, X[:, 0] + X[:, 1] ** 2)
        def write(*_):
            values = matrix.data if sp.issparse(matrix) else matrix.ravel()
            values[0] += 1
        signal.signal(signal.SIGVTALRM, write)
        signal.setitimer(signal.ITIMER_VIRTUAL, 0.03)
        try:
            model.cv([0.1, 0.5, 1])
        except riata.DataError as error:
            print(error)
    """)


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
