"""The command as `pip` installs it: saving and predicting, and its manners on terminals and pipes."""

import csv
import io
import json
import os
import re
import select
import shutil
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import riata
from riata import Model

RIATA = [sys.executable, "-m", "riata"]
on_unix = pytest.mark.skipif(sys.platform == "win32", reason="it needs Unix's terminals and pipes")


@pytest.fixture(autouse=True)
def folder(homes, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    homes.to_csv("homes.csv", index=False)


def run(line, **settings):
    """The words of `line`, none of which has a space in it, are the arguments."""
    settings = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | settings
    return subprocess.run([*RIATA, *line.split(" ")], encoding="utf-8", timeout=120, check=False, **settings)


def printed(line, **settings):
    done = run(line, **settings)
    assert done.returncode == 0, done.stderr
    return done.stdout


def frame_of(line, **settings):
    return pd.read_csv(io.StringIO(printed(line, **settings)), float_precision="round_trip")


def assert_refused(line, words, **settings):
    done = run(line, **settings)
    assert (done.returncode, done.stdout) == (2, "") and words in done.stderr, done


def verbs():
    return re.findall(r"^  ([a-z-]+)  ", printed("--help").partition("Options:")[0], re.MULTILINE)[:-1]


@pytest.mark.parametrize(
    ("words", "question"),
    [
        ("fit --alpha 2", lambda model: model.fit(2)),
        ("cv", lambda model: model.cv().best),
        ("cv --one-se", lambda model: model.cv().one_se),
        ("mode", lambda model: model.mode()),
        ("posterior --method gibbs", lambda model: model.posterior(method="gibbs")),
    ],
)
def test_each_verb_saves_what_python_would(words, question):
    printed(f"{words} homes.csv price~. --save model.json")
    result = question(Model("price~.", "homes.csv"))
    assert riata.load("model.json").to_json() == result.to_json()
    assert_array_equal(frame_of("predict model.json homes.csv").prediction, result.predict("homes.csv"))


@pytest.mark.parametrize("threads", [1, 3])
def test_rows_of_many_parts_stay_in_order(threads):
    # Only the first rows have a level that is not all digits, and `01` is not `1`.
    Model("y ~ x + code", {"y": [1, 3, 10, 100], "x": [0, 1, 0, 0], "code": ["1", "1", "01", "a"]}).fit().save("m")
    rows = np.arange(400_000)
    x, code = np.where(rows % 1000 == 7, np.nan, rows), np.where(rows == 0, "a", np.where(rows % 3, "1", "01"))
    pd.DataFrame({"id": [f"{row:030}" for row in rows], "code": code, "x": x}).to_csv("new.csv", index=False)
    with open("new.csv") as new:
        printed(f"predict m - --keep id -o out.csv --threads {threads}", stdin=new)
    out = pd.read_csv("out.csv", dtype={"id": str})
    assert out.id.tolist() == [f"{row:030}" for row in rows]
    np.testing.assert_allclose(out.prediction, 2 * x + pd.Series(code).map({"1": 1, "01": 10, "a": 100}), rtol=1e-9)
    listed = json.loads(printed(f"predict m new.csv --json --threads {threads}"))["predictions"]
    assert len(listed) == len(rows) and listed[7] == {"prediction": "nan"}

    with open("new.csv", "a") as new:
        new.write("last,b,1\n")
    before = Path("out.csv").read_bytes()
    assert_refused("predict m new.csv -o out.csv", "`b` in line 400002")
    assert Path("out.csv").read_bytes() == before and not list(Path().glob(".riata-*"))


def test_options_mean_what_pythons_do(homes):
    new = homes.assign(town=homes.town.replace("Ayr", "Looe"), shift=0.5)
    new.to_csv("new.csv", index=False)
    gamma = Model("price ~ area + town", homes, family="gamma", offset="rooms").fit()
    posterior = Model("price ~ area + town", homes).posterior()
    gamma.save("gamma"), posterior.save("posterior")
    linked = frame_of("predict gamma new.csv --scale link --unseen nan --offset shift").prediction
    assert_array_equal(linked, gamma.predict(new, scale="link", unseen="nan", offset="shift"))
    for words, expected in [
        ("gamma --interval confidence --level 0.8", gamma.confidence(new, 0.8, unseen="baseline")),
        (
            "posterior --interval predictive --weights rooms",
            posterior.predictive(new, weights="rooms", unseen="baseline"),
        ),
    ]:
        out = frame_of(f"predict {words} new.csv --unseen baseline --keep-all --prefix p_")
        assert list(out) == [*new, "p_prediction", "p_sd", "p_lower", "p_upper"]
        assert_array_equal(out.iloc[:, -4:].T, [expected.mean, expected.sd, expected.lower, expected.upper])
        assert_array_equal(out[["area", "town"]], new[["area", "town"]])

    assert_refused("predict gamma new.csv", "`Looe` in line")
    assert_refused("predict posterior homes.csv --interval confidence", "use --interval predictive")
    assert_refused("predict gamma homes.csv --interval predictive", "no prediction intervals")
    assert_refused("predict posterior homes.csv --offset rooms", "had no offset")
    assert_refused("predict posterior homes.csv --keep twon", "did you mean `town`")
    assert_refused("predict homes.csv posterior", "is not a saved riata model")
    weighted = "predict posterior - --interval predictive --weights w"
    assert_refused(weighted, "`weights` is -1 in line 3", input="area,town,w\n1,Ely,1\n1,Ely,-1\n")
    assert_refused("predict posterior - --keep-all", "--prefix", input="area,town,prediction\n1,Ely,1\n")


def test_a_fit_of_arrays_finds_its_columns_by_name_and_no_rows_give_a_header():
    Model.from_arrays([[0, 0], [1, 0], [0, 1]], [1, 3, 0], names=["a", "b"]).fit().save("m")
    assert frame_of("predict m -", input="b,a\n1,10\n").prediction[0] == pytest.approx(20)
    assert printed("predict m -", input="b,a\n") == "prediction\n"
    assert json.loads(printed("predict m - --json", input="b,a\n")) == {"predictions": []}


def test_rows_of_empty_cells_keep_their_places():
    Model("y ~ x", {"y": [0, 1], "x": [0, 1]}).fit().save("m")
    for text in ["id,x\n,\na,2\n\n,\nb,3\n", "x\n\n2\n\n3\n"]:
        assert list(frame_of("predict m -", input=text).prediction) == pytest.approx(
            [np.nan, 2, np.nan, 3], nan_ok=True
        )


def test_ids_and_dates_of_parquet_are_kept_exactly():
    Model("y ~ x", {"y": [0, 1], "x": [0, 1]}).fit().save("m")
    time = pd.Timestamp("2020-01-02 03:04:05")
    zoned = time.tz_localize("UTC")
    pd.DataFrame({"id": [2**62 + 1], "day": time.date(), "time": time, "zoned": zoned, "x": None}).to_parquet("new")
    row = printed("predict m new --keep-all").splitlines()[1]
    assert row == f"{2**62 + 1},2020-01-02,2020-01-02 03:04:05,2020-01-02 03:04:05 UTC,,NA"


def test_no_cell_is_a_formula_and_numbers_stay_numbers():
    Model("y ~ x", {"y": [0, -1], "x": [0, 1]}).fit().save("m")
    risky, plain = ["=1+1", "+A1", "-2+3", "@SUM(A1)", "-", "\uff1d1"], ["-1.5", "+2", "-1e-3", "007", 'a,"b"\nc=']
    pd.DataFrame({"=name": risky + plain, "x": 2}).to_csv("new.csv", index=False)
    header, *rows = csv.reader(io.StringIO(printed("predict m new.csv --keep =name")))
    assert header == ["'=name", "prediction"]
    assert [row[0] for row in rows] == [f"'{cell}" for cell in risky] + plain
    assert [float(row[1]) for row in rows] == pytest.approx([-2] * len(rows))
    listed = json.loads(printed("predict m new.csv --keep =name --json"))["predictions"]
    assert [row["=name"] for row in listed] == risky + plain


def test_inputs_are_never_overwritten():
    printed("fit homes.csv price~. --save m")
    os.link("homes.csv", "alias.csv")
    before = [Path(name).read_bytes() for name in ("homes.csv", "m")]
    for line in ["cv homes.csv price~. --save ./alias.csv", "predict m homes.csv -o homes.csv", "predict m - -o m"]:
        assert_refused(line, "is an input of this command", input="")
    with open("homes.csv") as data:
        assert_refused("fit - price~. --save homes.csv", "is an input of this command", stdin=data)
    assert_refused("fit absent.csv price~. --save nowhere/m", "its folder does not exist")
    assert [Path(name).read_bytes() for name in ("homes.csv", "m")] == before


@contextmanager
def on_terminal(line, stream):
    """The running command, and a function that reads its `stream`, a terminal, up to a pattern or else to the end."""
    reader, writer = os.openpty()

    def read(until="$^."):
        shown = b""
        with suppress(OSError):  # Linux's way to say that the command has closed it.
            while not re.search(until.encode(), shown) and select.select([reader], [], [], 60)[0]:
                if not (more := os.read(reader, 1 << 16)):
                    break
                shown += more
        return shown.decode()

    streams = {"stdin": subprocess.PIPE, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, stream: writer}
    with subprocess.Popen([*RIATA, *line.split(" ")], env=os.environ | {"TERM": "xterm"}, **streams) as child:
        os.close(writer)
        try:
            yield child, read
        finally:
            child.kill()
            os.close(reader)


@on_unix
def test_names_and_levels_cannot_steer_a_terminal(homes):
    steering = "\x1b\x07\x9b\u202e\u2066\u200f"
    odd = homes.assign(town=homes.town + steering + "x", copy=homes.area, rich=homes.area > 120)
    odd.rename(columns={"area": f"a{steering}z", "town": f"t{steering}z"}).to_csv("odd.csv", index=False)
    Model("price ~ .", "odd.csv").fit(1).save("m")
    extras = {"equivalent-prior": " --alpha 1", "equivalent-penalty": " --prior normal(0,1)"}
    asking = [verb for verb in verbs() if verb not in ("predict", "completions", "report")]
    models = ["price~.", "rich~. --family binomial --json", "rich~. --family binomial", "price~absent"]
    lines = [f"{verb} odd.csv {model}{extras.get(verb, '')}" for verb in asking for model in models]
    for line in [*lines, "predict m homes.csv", "predict m odd.csv --keep-all --json"]:
        done = run(line)
        assert done.returncode in (0, 2) and not set(steering) & set(done.stdout + done.stderr), line
    with on_terminal("predict m odd.csv --keep-all", "stdout") as (_, read):
        shown = read()
    assert r"Ely\u{1b}" in shown and not set(steering) & set(shown)


@on_unix
def test_a_bar_shows_how_far_long_work_has_come():
    line = "posterior homes.csv garden~. --family binomial --method gibbs --draws 1000000"
    with on_terminal(line, "stderr") as (_, read):
        bar = r"posterior \[[# ]+\] +\d+%"
        assert re.search(bar, read(bar))


@on_unix
def test_a_bar_is_rubbed_out_and_can_be_declined():
    # The command waits for its input, as it would while reading a large file.
    rows, quiet = Path("homes.csv").read_bytes(), "cv - price~. --no-progress"
    with on_terminal(quiet, "stderr") as (declined, read_declined), on_terminal("cv - price~.", "stderr") as started:
        child, read = started
        assert "1s" in read("cv . 1s")
        child.communicate(rows), declined.communicate(rows)
        rest = read()
        assert rest.endswith("\x1b[2K") and "\n" not in rest and read_declined() == ""


@on_unix
@pytest.mark.parametrize("line", ["fit homes.csv price~.", "predict m homes.csv", "completions bash", "--help"])
def test_a_closed_pipe_is_no_error(line):
    Model("price ~ .", "homes.csv").fit().save("m")
    reader, writer = os.pipe()
    os.close(reader)
    done = run(line, stdout=writer)
    os.close(writer)
    assert (done.returncode, done.stderr) == (0, "")


def test_every_verb_has_examples_and_completes():
    scripts = {shell: printed(f"completions {shell}") for shell in ["bash", "zsh", "fish", "elvish", "powershell"]}
    assert {"fit", "predict", "completions"} <= set(verbs())
    for verb in verbs():
        assert f"riata {verb} " in printed(f"{verb} --help").partition("Examples:")[2]
        assert all(verb in script for script in scripts.values())
    if sys.platform == "linux" and shutil.which("bash"):
        typed = 'COMP_WORDS=(riata cv --l1); COMP_CWORD=2; _riata riata --l1 cv; echo "${COMPREPLY[@]}"'
        assert subprocess.check_output(["bash"], input=scripts["bash"] + typed, text=True) == "--l1-ratio\n"
