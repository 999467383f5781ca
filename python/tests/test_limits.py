"""Oversized and damaged input is refused, in a process with little memory that must survive it."""

import json
import struct
import subprocess
import sys
from itertools import cycle

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces a limit on the address space")

PRELUDE = """
import json, re, resource, warnings
import numpy as np, scipy.sparse as sp, riata
from riata import Model, Normal

warnings.simplefilter("ignore")
random = np.random.default_rng(0)

def of(X, family):
    return Model.from_arrays(X, np.arange(X.shape[0]) % 2.0, family=family)

def dense(rows, columns, family="gaussian"):
    return of(random.standard_normal((rows, columns)), family)

def sparse(rows, columns, family="gaussian"):
    entries = random.standard_normal(columns), random.integers(0, rows, columns), np.arange(columns + 1)
    return of(sp.csc_array(entries, (rows, columns)), family)

def table(rows, columns, levels=None):
    x = random.integers(0, levels, rows).astype(str) if levels else random.standard_normal(rows)
    return {"y": np.arange(1.0 * rows)} | {f"x{j}": x for j in range(columns)}

def grid(count):
    return np.linspace(1, 0.01, count)

def outcome(call):
    try:
        return str(eval(call))
    except (riata.DataError, riata.ModelError) as error:
        return str(error)

riata.set_threads(2)
dense(1000, 100).path()
used = 1024 * int(re.search(r"VmSize:\\s+(\\d+)", open("/proc/self/status").read())[1])
resource.setrlimit(resource.RLIMIT_AS, (used + ROOM, used + ROOM))
"""


def outcomes(calls, room=500_000_000):
    """What each call gives or raises with `room` bytes to spare. Nothing may reach standard error."""
    script = f"ROOM = {room}\n{PRELUDE}\nfor call in {list(calls)!r}: print(json.dumps(outcome(call)), flush=True)"
    command = [sys.executable, "-"]
    done = subprocess.run(command, input=script, capture_output=True, text=True, timeout=600, check=False)
    lines = done.stdout.splitlines()
    assert (done.returncode, done.stderr) == (0, ""), list(calls)[len(lines) :][:1]
    return dict(zip(calls, map(json.loads, lines), strict=True))


def assert_said(expected, **keywords):
    said = outcomes(expected, **keywords)
    assert {call: said[call] for call, words in expected.items() if words not in said[call]} == {}


def test_fixed_limits_are_named():
    assert_said(
        {
            "sparse(200_000, 200_000).fit()": "the limit is 15000 columns",
            "sparse(200_000, 200_000).vif()": "the limit is 15000 columns",
            "sparse(200_000, 200_000).prune()": "at most 10000",
            "sparse(200_000, 200_000).posterior()": "may be 8000",
            "dense(20, 3).posterior(draws=10**12).draws": "over the limit of 536870912",
            "dense(20, 3, 'binomial').posterior(draws=10**12)": "over the limit of 536870912",
            "dense(20, 3, 'binomial').posterior(chains=10**6, draws=4)": "over the limit of 10000",
            "dense(20, 3).prior_predictive(draws=10**9)": "from 1 to 100000",
            "dense(20, 3).path(alphas=grid(1_000_001))": "over the limit of 1000000",
            "dense(20, 3).cv(alphas=range(10**12))": "over the limit of 1000000",
            "dense(20, 3).path(alphas=np.broadcast_to(1.0, 10**10))": "over the limit of 1000000",
            "dense(20, 3).cv(l1_ratio=grid(1001))": "over the limit of 1000",
            "dense(20, 3).stability(subsamples=10**9)": "from 2 to 100000",
            "dense(200_000, 1).cv(folds=np.arange(200_000))": "over the limit of 100000",
            "Model('y ~ x0', table(9, 1), frequency=np.full(9, 1e12)).cv(folds=10**12)": "over the limit of 100000",
            "Model('y ~ poly(x0, 1000000000)', table(9, 1))": "25",
            "Model('y ~ x0 * x1 * x2 * x3', table(1000, 4, levels=100))": "more than 1000000 columns",
            "Model('y ~ ' + '(' * 100_000, table(9, 1))": "50",
            "Model('y ~ ' + 'x0 + ' * 4_000_000, table(9, 1))": "over the limit of 16000000",
            "riata.set_threads(5000), dense(1000, 1000)": "over the limit of 4096",
        }
    )


def test_a_job_within_the_limits_is_refused_if_it_cannot_fit():
    calls = [
        *(f"sparse(20_000, 7000).{verb}" for verb in ["fit()", "vif()", "prune()", "posterior()", "evidence()"]),
        "sparse(20_000, 7000).posterior(method='gibbs')",
        "sparse(5000, 9000).fit()",
        "sparse(100, 500_000).path(l1_ratio=0)",
        "sparse(100, 500_000).cv(l1_ratio=0)",
        "sparse(20, 15_000).fit().cov",
        "dense(20, 15_000).posterior(Normal(0, 1)).cov",
        "dense(20, 15_000).posterior(Normal(0, 1), draws=5000).draws",
        "dense(20, 3, 'binomial').posterior(draws=10**7)",
        "dense(20, 3).posterior().simulate(np.ones((50_000, 3)))",
        "dense(1000, 3).prior_predictive(draws=100_000)",
        "dense(20, 500).path(l1_ratio=0, alphas=grid(500_000))",
        "dense(1000, 3).cv(folds=1000, alphas=grid(100_000))",
        "dense(200_000, 1).cv(l1_ratio=0, folds='loo', alphas=grid(500_000))",
        "dense(20, 3).stability(subsamples=100_000, alphas=grid(1000))",
        "Model('y ~ .^2', table(100_000, 100))",
        "Model('y ~ ' + '+'.join(f'poly(x{j}, 20)' for j in range(100)), table(100_000, 100))",
        "of(sp.csr_array((10, 2 * 10**9)), 'gaussian')",
        "of(sp.coo_array((10, 2 * 10**9)), 'gaussian')",
        "of(np.broadcast_to(1.0, (10**6, 10**5)), 'gaussian')",
        "of(np.zeros((10**4, 10**4), np.int8), 'gaussian')",
        "dense(20, 3).fit(1, penalty_factor=np.broadcast_to(1.0, 10**10))",
        "sparse(20, 100_000).path(alphas=grid(1000)).to_dict()",
        "riata.random.polya_gamma(np.ones((10**5, 1)), np.ones(10**5))",
        "dense(100_000, 3).posterior().to_arviz(log_likelihood=True)",
    ]
    assert_said(dict.fromkeys(calls, " of memory, but ") | {"dense(1000, 3).fit().rank": "4"})


def test_the_working_space_of_columns_rows_and_terms_is_counted():
    calls = [
        "sparse(100, 1_000_000).fit(0.01)",
        "dense(3_000_000, 1).influence()",
        "dense(2_000_000, 1, 'binomial').cv(folds=3)",
        "dense(2_000_000, 1, 'binomial').fit(firth=True)",
        "dense(2_000_000, 1, 'binomial').posterior()",
        "Model('y ~ x0 * x1 * x2', table(5000, 3, levels=95))",
        "Model('y ~ ' + 'x0+' * 4_000_000 + 'x0', table(9, 1))",
    ]
    assert_said(dict.fromkeys(calls, " of memory, but "), room=200_000_000)


def test_a_file_too_large_for_memory_is_streamed(tmp_path):
    path, rows = str(tmp_path / "tall.parquet"), 500_000
    x = np.tile([0.0, 1, 2, 3], rows // 4)
    group = pa.table({"x": x, "y": 1 + 2 * x + np.tile([1.0, -1, -1, 1], rows // 4)})
    with pq.ParquetWriter(path, group.schema) as writer:
        for _ in range(30):
            writer.write_table(group)
    expected = {
        f"Model('y ~ x', {path!r}).fit().coef.round(9)": "[2.]",
        f"Model('y ~ x', {path!r}, stream=False)": "`--stream` or `stream=True`",
    }
    assert_said(expected, room=200_000_000)


def test_odd_text_files_take_little_memory(tmp_path):
    (tmp_path / "far.svm").write_text("1 4000000000:1\n2 7:1\n4 7:2\n")
    (tmp_path / "line.csv").write_bytes(b"y,x\n1," + b"7" * 70_000_000)
    with open(tmp_path / "model.json", "wb") as hollow:
        hollow.truncate(10**10)
    assert_said(
        {
            f"Model('y ~ .', '{tmp_path}/far.svm').fit(0.1).names": "('f7', 'f4000000000')",
            f"Model('y ~ x', '{tmp_path}/line.csv')": "64 MB",
            f"riata.load('{tmp_path}/model.json')": " of memory, but ",
        }
    )


def written(kind):
    table = pa.table({"y": np.arange(12.0) ** 2, "x": np.arange(12), "town": ["Ely", "Rye", None] * 4})
    table = table.append_column("kind", table["town"].dictionary_encode())
    sink = pa.BufferOutputStream()
    if kind == "parquet":
        pq.write_table(table, sink, row_group_size=6)
    else:
        start = pa.ipc.new_file if kind == "arrow" else pa.ipc.new_stream
        with start(sink, table.schema, options=pa.ipc.IpcWriteOptions(compression="lz4")) as writer:
            writer.write_table(table, max_chunksize=6)
    return sink.getvalue().to_pybytes()


@pytest.mark.parametrize("kind", ["parquet", "arrow", "arrows"])
def test_damage_anywhere_in_a_binary_file_is_survived_quietly(kind, tmp_path):
    sound = written(kind)
    # A huge number as Arrow spells it and as Thrift does, and the start of a huge list in Thrift.
    patches = [b"\x7f", b"\xfe\xff\xff\xff\x0f", b"\xfc\xff\xff\xff\xff\x07"]
    versions = [sound[:at] + patch + sound[at + len(patch) :] for at, patch in zip(range(len(sound)), cycle(patches))]
    calls = []
    for number, version in enumerate([sound, sound[:-40], *versions]):
        (path := tmp_path / f"{number}.{kind}").write_bytes(version)
        calls.append(f"Model('y ~ x + town + kind', '{path}') and 'read'")
    said = list(outcomes(calls).values())
    assert said[0] == "read" and said[1] != "read"
    assert any("it is damaged or cut short" in message for message in said)


def test_the_command_refuses_with_status_2_and_one_message(tmp_path):
    sound, claim = written("arrow"), struct.pack("<q", 48) + b"\x04\x22\x4d\x18"
    assert claim in sound
    (tmp_path / "claim.arrow").write_bytes(sound.replace(claim, struct.pack("<q", 10**15) + claim[8:]))
    (tmp_path / "ids.csv").write_text("y,id\n" + "".join(f"{row % 2},{row // 2}\n" for row in range(18_000)))
    for arguments, words in [
        ("fit claim.arrow y~x", "of memory"),
        ("fit ids.csv y~C(id)", "of memory"),
        ("vif ids.csv y~C(id)", "of memory"),
        ("posterior ids.csv y~id --family binomial --draws 50000000 --chains 2", "of memory"),
    ]:
        command = ["sh", "-c", 'ulimit -v 2000000; exec "$@"', "sh", sys.executable, "-m", "riata", *arguments.split()]
        done = subprocess.run([*command, "--threads=2"], cwd=tmp_path, capture_output=True, text=True, check=False)
        assert (done.returncode, done.stderr.count("\n")) == (2, 1) and words in done.stderr, done.stderr
