import json
import re
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
import sympy
from conftest import CASES
from formulas import SYMBOLS, numeric, random_formula
from notations import latex_value, python_function, spreadsheet_value
from scipy import stats

from t4sr import fit_formula, load_result, read_table
from t4sr.expression.evaluate import evaluate
from t4sr.expression.parse import quoted
from t4sr.expression.writing import Written
from t4sr.results.rounding import significant

NAMES = [
    "N",
    "E",
    "I",
    "gamma",
    "wind speed (m/s)",
    "温度",
    "x2",
    "<script>alert(1)</script>",
    r"$\frac{a}{b$ %",
    "=A1",
    "numpy",
]


def written_formulas(rng):
    X = rng.uniform(0.2, 2, (5, 3))
    for _ in range(80):
        formula = random_formula(rng)
        if formula.columns and (np.abs(values := evaluate(formula, X)) < 1e6).all():
            yield Written(formula, ["a", "b", "c"], list(map(repr, formula.constants.tolist()))), X, values


def test_every_written_form_evaluates_to_the_prediction(rng):
    for written, X, values in written_formulas(rng):
        np.testing.assert_allclose(python_function(written.python())(*X.T), values, 1e-9, 1e-12)
        if "LET(" not in (cell := written.spreadsheet(["A2", "B2", "C2"])):  # `test_operators` reads that
            assert spreadsheet_value(cell, X[0]) == pytest.approx(values[0], 1e-9)
        assert latex_value(written.latex(), X[0]) == pytest.approx(values[0], 1e-9), written.latex()


@pytest.fixture
def result(rng):
    x = np.linspace(1, 5, 30)
    return fit_formula("a*exp(-k*x1) + c", x[:, None], 3 * np.exp(-x) + 1 + 0.01 * rng.standard_normal(30))


@pytest.mark.parametrize("name", NAMES)
def test_names_stay_text_everywhere(name, rng, tmp_path):
    X = pd.DataFrame({name: rng.uniform(1, 2, 12), "x1": rng.uniform(1, 2, 12)})
    y = pd.Series(2.5 * X[name] ** 2 / X["x1"] + 0.01 * rng.random(12), name=f"{name}'")
    result = fit_formula(f"a*{quoted(name)}**2/x1", X, y)
    law, predicted = result.law, result.predict(X)
    np.testing.assert_allclose(numeric(law.sympy(), X.to_numpy(), [sympy.Symbol(name), SYMBOLS[0]]), predicted)
    np.testing.assert_allclose(python_function(law.python())(*X.to_numpy().T), predicted)
    assert spreadsheet_value(law.spreadsheet(), X.iloc[0]) == pytest.approx(predicted[0])
    assert name in [element.text for element in ElementTree.fromstring(law._repr_html_()).iter("mi")]
    assert not re.search(r"(?<!\\)[$%<]|\\gamma|\\frac\{a", law.latex())
    result.report(tmp_path / "report.html")
    assert not re.search(r"<script|(src|href)=\"(?!data:)", (tmp_path / "report.html").read_text())
    result.save(tmp_path / "result.json")
    assert load_result(tmp_path / "result.json").columns == [name, "x1"]


def test_a_saved_result_predicts_alike_from_an_array_and_a_file(result, tmp_path):
    result.save(tmp_path / "result.json")
    (tmp_path / "new.csv").write_text("note,x1\nfirst,0.5\nsecond,n/a\nthird,7\n")
    loaded, X = load_result(tmp_path / "result.json"), np.array([[0.5], [7.0]])
    np.testing.assert_array_equal(loaded.predict(X, return_std=True), result.predict(X, return_std=True))
    np.testing.assert_array_equal(loaded.predict(tmp_path / "new.csv"), np.insert(result.predict(X), 1, np.nan))
    expression = sympy.sympify(json.loads((tmp_path / "result.json").read_text())["expression"])
    np.testing.assert_allclose(numeric(expression, X), result.predict(X), 1e-14)
    assert repr(loaded) == repr(result)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda text: text[:200], "cannot read"),
        (lambda text: text.replace('"format": 3', '"format": 99'), "format 99"),
        (lambda text: text.replace('"front"', '"back"'), "'front' is missing"),
        (lambda text: text.replace('"exp"', '"print(1)"'), "cannot read"),
        (lambda text: text.replace('"exp",\n    "neg"', '"exp"').replace('    "x1",', '    "x7",'), "does not match"),
    ],
)
def test_damaged_results_are_refused(change, message, result, tmp_path):
    result.save(path := tmp_path / "result.json")
    path.write_text(change(path.read_text()))
    with pytest.raises(ValueError, match=message):
        load_result(path)


@pytest.mark.parametrize(
    ("value", "error", "text"),
    [(9.80665, 0.0123, "9.807"), (-1234.5, 230, "-1230"), (6.6743e-11, 1.5e-15, "6.67430e-11"), (0.25, 1e-20, "0.25")],
)
def test_digits_follow_the_error(value, error, text):
    assert significant(value, error) == text


@pytest.mark.parametrize("rows", [5, 31, 32, 200])
def test_intervals_are_students(rows, rng):
    x = rng.uniform(1, 2, rows)
    ((value, error, _, high),) = fit_formula("a*x1", x[:, None], x + rng.normal(0, 0.1, rows)).law.constants.to_numpy()
    assert (high - value) / error == pytest.approx(stats.t.ppf(0.975, rows - 1), rel=1e-7)


def test_standard_addition_is_read_below_zero():
    table = read_table(CASES / "standard_addition.csv")
    (row,) = fit_formula("a*added + b", table).law.invert([0]).itertuples()
    slope, intercept = np.polyfit(table.X["added"], table.y, 1)
    assert row.x == pytest.approx(-intercept / slope) and -2.2 < row.low < row.x < row.high < -1.8 and row.extrapolated


def test_invert_does_not_cross_a_pole(rng):
    x = np.geomspace(0.1, 10, 12)
    law = fit_formula("V*x1/(K + x1)", x[:, None], 5 * x / (1 + x) + 0.01 * rng.standard_normal(12)).law
    assert law.invert([6, -5])["x"].tolist() == pytest.approx([np.nan, -0.5], 0.02, nan_ok=True)


def test_invert_knows_when_the_other_inputs_are_far_off():
    law = fit_formula("a*x*T", read_table(CASES / "invert_at.csv")).law
    assert [law.invert([3 * T], {"T": T})["extrapolated"][0] for T in (25, 300)] == [True, False]


def test_a_polars_frame_is_matched_by_name(rng):
    polars, (a, b) = pytest.importorskip("polars"), rng.uniform(1, 3, (2, 20))
    result = fit_formula("k*a/b", polars.DataFrame({"a": a, "b": b}), 2 * a / b)
    np.testing.assert_allclose(result.predict(polars.DataFrame({"b": b, "a": a})), 2 * a / b)
