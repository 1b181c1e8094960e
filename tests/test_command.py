import io
import json
import os
import re
import subprocess
import sys
import zipfile

import numpy as np
import pandas as pd
import pytest
import sympy
from conftest import CASE, FIXTURES, ROOT, config, run, run_python

import transformer4sr
from t4sr import load_result
from t4sr.runtime.launch import quote_text_overrides

PENDULUM = ROOT / "examples" / "pendulum.csv"
PAPER_WEIGHTS = FIXTURES / "run_format_1" / "latest.pdparams"


def infer(folder, *overrides, **options):
    return run(
        "transformer4sr.py", "mode=infer", "INFER.work_limit=3", "output_dir=out", *overrides, cwd=folder, **options
    )


def test_a_users_file_from_fit_to_prediction(tmp_path, rng):
    a, b = rng.uniform(1, 5, (2, 30))
    pd.DataFrame({"=x2": a, "温度 (K)": 3 * a / b, "x1": b}).to_csv(tmp_path / "my table (1).csv", index=False)
    printed = infer(tmp_path, "INFER.data_path=my table (1).csv", "INFER.target=温度 (K)").stdout
    saved = json.loads((tmp_path / "out" / "result.json").read_text())
    assert "`温度 (K)` = 3*`=x2`/x1" in printed and (tmp_path / "out" / "report.html").exists()
    assert (saved["format"], saved["columns"]) == (3, ["=x2", "x1"])
    assert sympy.sympify(saved["expression"]) == sympy.sympify("3*x1/x2")

    (tmp_path / "new.csv").write_text("x1;=x2\n2;0,5\n;1\n")
    infer(tmp_path, "INFER.result_path=out/result.json", "INFER.data_path=new.csv")
    predictions = pd.read_csv(tmp_path / "out" / "predictions.csv")
    np.testing.assert_allclose(predictions["predicted 温度 (K)"], [0.75, np.nan])
    assert predictions.columns[0] == "'=x2"

    infer(tmp_path, "INFER.data_path=gone.csv", succeeds=False)
    assert not (tmp_path / "out" / "result.json").exists()
    assert json.loads((tmp_path / "out" / "previous" / "1" / "result.json").read_text()) == saved


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        (["INFER.data_path=absent.csv"], "no such file: absent.csv"),
        (["INFER.data_path=short.csv", "INFER.target=z"], "unknown target 'z'"),
        (["INFER.data_path=short.csv"], "too few rows"),
        (["mode=guess"], "unknown mode 'guess'"),
    ],
)
def test_bad_input_is_one_line(overrides, message, tmp_path):
    (tmp_path / "short.csv").write_text("x,y\n1,2\n3,4\n")
    (line,) = infer(tmp_path, *overrides, succeeds=False).stderr.splitlines()
    assert line.startswith("error: ") and message in line
    assert [path.name for path in tmp_path.iterdir()] == ["short.csv"]


@pytest.mark.parametrize("text", ["a b", "it's", r"C:\data\\", "[K]", "1e3", "a,b=c", r"a\'b", "温度"])
def test_text_overrides_arrive_as_typed(text):
    assert config(*quote_text_overrides([f"INFER.target={text}"])).INFER.target == text


def test_an_unclosed_list_loses_no_name():
    assert config(*quote_text_overrides(["INFER.inputs=[a,b", "INFER.encoding=1252"])).INFER.inputs == "[a,b"


def test_lists_need_no_inner_quotes():
    keys = config(*quote_text_overrides(["INFER.guesses=[C*exp(-t/C), 'C*t']", "INFER.operators=[+,/,exp]"])).INFER
    assert (keys.guesses, keys.operators) == (["C*exp(-t/C)", "C*t"], ["+", "/", "exp"])


def test_the_readmes_example_gives_its_output(tmp_path):
    text = (ROOT / "README.md").read_text()
    overrides = re.search(r"transformer4sr (mode=infer INFER.data_path=)(\S+)", text)
    printed = infer(tmp_path, f"INFER.data_path={ROOT / overrides[2]}").stdout
    assert re.search(r"^period = .*$", text, re.MULTILINE)[0] in printed


def test_a_terminal_that_has_only_ascii_gets_the_result(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    assert r"R\xb2 = " in infer(tmp_path, f"INFER.data_path={PENDULUM}").stdout
    assert (tmp_path / "out" / "report.html").exists()


@pytest.mark.parametrize("data_path", [PENDULUM, "null"], ids=["table", "demo"])
def test_the_result_is_saved_before_it_is_printed(data_path, tmp_path, monkeypatch):
    class Terminal(io.StringIO):
        def write(self, text):
            if "R²" in text:
                raise BrokenPipeError

    monkeypatch.setattr(sys, "stdout", Terminal())
    with pytest.raises(BrokenPipeError):
        transformer4sr.inference(
            config(f"INFER.data_path={data_path}", "INFER.work_limit=0.2", f"output_dir={tmp_path}")
        )
    assert load_result(tmp_path / "result.json").front


def test_a_result_that_cannot_be_saved_is_still_printed(tmp_path, capsys):
    (tmp_path / "file").touch()
    with pytest.raises(OSError):
        transformer4sr.inference(config("INFER.work_limit=0.2", f"output_dir={tmp_path}/file/out"))
    assert "y = 25*x1" in capsys.readouterr().out


@pytest.mark.parametrize("mode", ["infer", "batch"])
def test_a_search_imports_no_paddle(mode, tmp_path):
    (tmp_path / "paddle.py").write_text("raise SystemExit('Paddle was imported')")  # the workers see it too
    keys = [f"mode={mode}", f"INFER.data_path={PENDULUM}", "INFER.work_limit=0.5", "BATCH.workers=1"]
    code = "import t4sr.runtime.launch; t4sr.runtime.launch.transformer4sr()"
    assert "period = " in run_python(code, *keys, cwd=tmp_path).stdout


def test_the_demo_needs_neither_pandas_nor_sympy(tmp_path):
    hidden = "import sys, t4sr.runtime.launch as go; sys.modules.update(pandas=None, sympy=None); go.transformer4sr()"
    assert "The prediction is: 25*x1 + x2*log(x1)" in run_python(hidden, "mode=infer", cwd=tmp_path).stdout


@pytest.mark.parametrize(
    "key",
    ["mode=train", "mode=eval", "mode=export", f"INFER.pretrained_model_path={PAPER_WEIGHTS}"],
    ids=lambda key: key[:11],
)
def test_what_needs_paddle_says_so_in_one_line(key, tmp_path):
    hidden = "import sys, t4sr.runtime.launch as go; sys.modules.update(paddle=None, ppsci=None); go.transformer4sr()"
    (line,) = run_python(hidden, "mode=infer", key, cwd=tmp_path, succeeds=False).stderr.splitlines()
    assert line.startswith("error: ") and "pip install paddlepaddle" in line


@pytest.mark.parametrize("script", ["transformer4sr.py", "generate_datasets.py"])
def test_the_help_lists_the_keys(script, tmp_path):
    assert "num_init_trials" in run(script, "--help", cwd=tmp_path).stdout


@pytest.mark.skipif(CASE != ROOT, reason="the wheel is already what is under test")
def test_the_wheel_works_beside_a_users_own_modules(tmp_path):
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT, check=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
    assert {path.name.split("-")[0] for path in (tmp_path / "site").iterdir()} == {"t4sr"}
    (tmp_path / "utils.py").write_text("raise ImportError('this is the module of the user')")
    environment = os.environ | {"PYTHONPATH": os.pathsep.join([str(tmp_path), str(tmp_path / "site")])}
    launch = "import t4sr.runtime.launch as launch; assert 'site' in launch.__file__; launch.transformer4sr()"
    command = [sys.executable, "-c", launch, "mode=infer", "INFER.work_limit=5"]
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert "The prediction is: 25*x1 + x2*log(x1)\n" in done.stdout, done.stderr


def test_a_time_series_from_a_file(tmp_path):
    rows = (ROOT / "examples" / "pelts.csv").read_text().replace("\n1904,", "\n1904,,\n1904,")
    (tmp_path / "pelts.csv").write_text(rows)
    series = "INFER.data_path=pelts.csv", "INFER.time=Year", "INFER.work_limit=0.3", "INFER.catalogue=false"
    assert "2 of the states' cells are missing" in infer(tmp_path, *series, "INFER.derive=[2*c1]").stdout
    hare, lynx = sympy.symbols("Hare Lynx")
    assert set(load_result(tmp_path / "out" / "result.json").law.sympy()[1].as_coefficients_dict()) == {
        hare * lynx,
        lynx,
    }
    assert (tmp_path / "out" / "report.html").exists() and (tmp_path / "out" / "derived.csv").exists()
    (tmp_path / "pelts.csv").write_text(rows.replace("1910,", "1810,"))
    assert "Year goes backwards on line 14" in infer(tmp_path, *series, succeeds=False).stderr


def test_what_is_known_reaches_the_search(tmp_path):
    known = "+INFER.units.length=m", "+INFER.units.period=s", "INFER.template=a*f(length)", "INFER.work_limit=0.3"
    infer(tmp_path, f"INFER.data_path={PENDULUM}", *known, "INFER.constraints=[period > 0, length from 0 to 9]")
    result = load_result(tmp_path / "out" / "result.json")
    assert result.law.units == {"a": "s/m^0.5"} and result.constraints == ["period > 0", "length from 0 to 9"]
