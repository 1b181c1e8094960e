"""No run touches a file that t4sr did not write, and what it writes opens in other programs."""

import os
import shutil
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from conftest import FIXTURES, ROOT, TINY, config, needs_paddlescience, run
from notations import spreadsheet_value
from sympy import Symbol, sympify

import transformer4sr
from t4sr import fit_formula, load_result
from t4sr.results.report import report_files
from t4sr.runtime.outputs import is_output

EXAMPLES, WEIGHTS = ROOT / "examples", FIXTURES / "run_format_1" / "latest.pdparams"
QUICK = ["INFER.work_limit=0.1", "BATCH.workers=1"]
FOLLOW_UP = [
    "INFER.group=enzyme",
    "INFER.invert=[100]",
    "INFER.derive=[2*Vmax]",
    "INFER.guesses=['Vmax*conc/(Km+conc)']",
]


def command(mode, folder, dataset):
    keys = {
        "infer": ["inference", f"INFER.data_path={EXAMPLES / 'enzymes.csv'}", *FOLLOW_UP],
        "series": ["inference", f"INFER.data_path={EXAMPLES / 'pelts.csv'}", "INFER.time=Year"],
        "predict": [
            "inference",
            f"INFER.data_path={FIXTURES / 'release_1' / 'spring.csv'}",
            f"INFER.result_path={FIXTURES / 'release_1' / 'given.json'}",
        ],
        "batch": ["batch", f"INFER.data_path={EXAMPLES / 'pendulum.csv'}"],
        "train": ["train", *TINY, "TRAIN.epochs=1", "TRAIN.iters_per_epoch=1"],
        "eval": ["evaluate", f"EVAL.pretrained_model_path={WEIGHTS}", "EVAL.num_repeat=1", "DATA.data_path_srsd=[]"],
        "export": ["export", f"INFER.pretrained_model_path={WEIGHTS}", f"INFER.export_path={folder / 'model'}"],
    }
    if mode == "generate":
        import generate_datasets

        sizes = [f"DATA_GENERATE.{key}" for key in ("num_init_trials=30", "num_sampling_per_eq=1", "num_workers=1")]
        return generate_datasets.generate(config(*sizes, f"DATA_GENERATE.data_path={folder}"))
    name, *overrides = keys[mode]
    getattr(transformer4sr, name)(config(f"output_dir={folder}", f"DATA.data_path={dataset}", *QUICK, *overrides))


@pytest.mark.parametrize(
    "mode",
    ["infer", "series", "predict", "batch", "generate"]
    + [pytest.param(mode, marks=needs_paddlescience) for mode in ("train", "eval", "export")],
)
def test_a_users_file_in_the_place_of_each_output_survives(mode, tmp_path, dataset):
    command(mode, tmp_path / "first", dataset)
    names = [path.relative_to(tmp_path / "first") for path in (tmp_path / "first").rglob("*") if path.is_file()]
    assert names
    for name in names:
        (tmp_path / "second" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "second" / name).write_text("x,y\n1,2\n")
    try:
        command(mode, tmp_path / "second", dataset)
    except (FileExistsError, ValueError) as error:  # where the name of an output is fixed
        assert mode in ("train", "export", "generate") and "second" in str(error)
    assert all((tmp_path / "second" / name).read_text() == "x,y\n1,2\n" for name in names)


def test_the_input_keeps_its_name_and_the_output_takes_another(tmp_path, monkeypatch):
    shutil.copy(EXAMPLES / "enzymes.csv", tmp_path / "groups.csv")
    monkeypatch.chdir(tmp_path)
    for _ in range(2):
        transformer4sr.inference(config("INFER.data_path=groups.csv", "INFER.group=enzyme", "output_dir=.", *QUICK))
    assert Path("groups.csv").read_bytes() == (EXAMPLES / "enzymes.csv").read_bytes()
    assert len(pd.read_csv("groups-2.csv")) == 4 and is_output(Path("previous/1/groups-2.csv"))


def test_names_of_any_kind_as_keys_from_a_read_only_folder(tmp_path, rng):
    frame = pd.DataFrame(rng.uniform(1, 3, (30, 4)), columns=["x", "T (K)", "flow rate", "Länge"])
    frame.assign(y=2 * frame.prod(axis=1)).to_csv(tmp_path / "t.csv", index=False)
    keys = ["+INFER.at.T=2", "+INFER.at.flow rate=1.5", "+INFER.at.Länge=2", "INFER.invert=[24]"]
    keys += ["+INFER.units.x=s", "+INFER.units.flow rate=L/s", "+INFER.units.Länge=m", "+INFER.units.T (K)=K"]
    (locked := tmp_path / "locked").mkdir(0o555)
    paths = [f"INFER.data_path={tmp_path / 't.csv'}", f"output_dir={tmp_path / 'out'}"]
    run("transformer4sr.py", "mode=infer", "INFER.work_limit=1", *paths, *keys, cwd=locked)
    assert pd.read_csv(tmp_path / "out" / "inverted.csv")["x"].tolist() == pytest.approx([2]) and not os.listdir(locked)
    assert load_result(tmp_path / "out" / "result.json").units["flow rate"] == "L/s"


X = np.tile(np.arange(1.0, 7.0), 2)[:, None]
Y = X[:, 0] * np.repeat([1, 2], 6) + 0.01 * (-1) ** np.arange(12)


def test_a_control_character_in_a_label_leaves_the_plot_well_formed():
    svg = report_files(fit_formula("k*x1", X, Y, groups=np.repeat(["a\x1b[32m", "b"], 6)))["plots.svg"].decode()
    assert any("[32m" in text for text in ElementTree.fromstring(svg).itertext())


@pytest.mark.parametrize("name", ["E", "S", "N", "beta", "gamma"])
def test_a_varying_constant_is_a_symbol_to_sympy(name, tmp_path):
    fit_formula(f"{name}*x1", X, Y, groups=np.repeat(["a", "b"], 6)).save(tmp_path / "r.json")
    assert sympify(pd.read_json(tmp_path / "r.json", typ="series")["expression"]) == Symbol(name) * Symbol("x1")


@pytest.mark.parametrize(
    "formula",
    [
        "a/(1 + exp(-400*(x1 - 5)))",
        "a*exp(-exp(-400*(x1 - 5)))",
        "a/(1 + 10**(200*(5 - x1)))",
        "a/(1 + (5/x1)**400.5)",
        "a/(1 + (x1/5)**-400.5)",
        "a/(1 + exp(-200*(x1 - 5)))**2",
        "a/cosh(300*(x1 - 5))**2",
    ],
)
def test_a_steep_curve_has_a_value_in_a_spreadsheet(formula):
    x = np.concatenate([np.linspace(0.1, 10, 30), np.linspace(4.98, 5.02, 9)])[:, None]
    law = fit_formula(formula, x, 3.0 + (x[:, 0] > 5)).law
    values = [spreadsheet_value(law.spreadsheet(), row) for row in x]
    np.testing.assert_allclose(values, law.predict(x), 1e-9, 1e-100)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("θ", r"\theta"),
        ("µ₀", r"\mu_{0}"),
        ("ΔT (°C)", r"\text{$\Delta$T (${}^\circ$C)}"),
        ("Länge (m²)", r"\text{Länge (m$^{2}$)}"),
    ],
)
def test_latex_holds_only_letters_that_pdflatex_has(name, expected):
    assert expected in fit_formula("k*x1", pd.DataFrame({name: X[:, 0]}), Y).law.latex()


@pytest.mark.parametrize("settings", [3, 30])
def test_the_points_of_a_plot_are_the_measurements(settings, rng):
    inputs = np.column_stack([rng.uniform(1, 5, 30), 1 + np.arange(30) % settings])
    y = inputs.prod(axis=1) + 0.1 * rng.standard_normal(30)
    axes = fit_formula("k*x1*x2", inputs, y).plot().axes[0]
    drawn = np.vstack([line.get_xydata() for line in axes.lines if line.get_label() == "measured"])
    assert sorted(drawn.tolist()) == sorted(np.column_stack([inputs[:, 0], y]).tolist())
