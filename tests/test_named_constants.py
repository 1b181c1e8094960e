"""The syntax that guesses and `fit_formula` share, and fits without starting values."""

import numpy as np
import pandas as pd
import pytest
from conftest import CASES
from formulas import numeric
from scipy.optimize import curve_fit
from scipy.special import erf

from t4sr import SymbolicRegressor, fit_formula, read_table

TIME = pd.DataFrame({"time": np.linspace(0, 6, 40)})


@pytest.fixture
def decay(rng):
    return 4 * np.exp(-0.8 * TIME["time"]) + 1 + 0.02 * rng.standard_normal(40)


@pytest.mark.parametrize("unit", [1e-9, 1.0, 1e6])
def test_michaelis_menten_needs_no_start(unit, rng):
    conc = np.geomspace(0.02, 1.1, 12)
    rate = 210 * conc / (0.064 + conc) + 5 * rng.standard_normal(12)
    expected, covariance = curve_fit(lambda x, v, k: v * x / (k + x), conc, rate, [200, 0.1])
    law = fit_formula("Vmax*conc/(Km + conc)", pd.DataFrame({"conc": conc * unit}), rate).law
    assert list(law.constants.index) == ["Vmax", "Km"]
    np.testing.assert_allclose(law.constants["value"] / [1, unit], expected, 1e-5)
    np.testing.assert_allclose(law.constants["error"] / [1, unit], np.sqrt(covariance.diagonal()), 1e-4)


def test_a_guess_ties_names_and_shows_their_errors(rng):
    X = rng.uniform(1, 3, (30, 2))
    y = 2 * X[:, 0] + 3 * X[:, 1] + 0.05 * rng.standard_normal(30)
    result = SymbolicRegressor(work_limit=0.05, guesses=["C1*x1 + C1*x2", "C*x1 + C*x2", "k_on*x1"]).fit(X, y).result_
    assert [len(guess.constants) for guess in result.guesses] == [1, 2, 1]
    np.testing.assert_allclose(result.guesses[1].constants["value"], [2, 3], 0.03)
    assert "k_on = " in repr(result) and "±" in repr(result)


def test_e_is_eulers_number_only_as_a_base(decay):
    assert fit_formula("a*e^(-k*time) + e", TIME, decay).law.constants["value"].tolist() == pytest.approx(
        [4, 0.8, 1], 0.03
    )
    assert fit_formula("a*e**time + c", TIME, decay, {"e": 0.5}).law.constants.loc["e", "value"] == pytest.approx(
        0.45, 0.03
    )
    assert len(fit_formula("a*e**b", pd.DataFrame({"e": TIME["time"] + 1}), decay).law.sympy().free_symbols) == 1


@pytest.mark.parametrize(
    ("clauses", "options"), [("; 0 < k < 0.6; c = 1.1", {}), ("", {"bounds": {"k": (None, 0.6)}, "fixed": {"c": 1.1}})]
)
def test_bounds_and_fixed_values_match_scipy(clauses, options, decay):
    expected, _ = curve_fit(
        lambda t, a, k: a * np.exp(-k * t) + 1.1, TIME["time"], decay, [1, 0.3], bounds=(0, [9, 0.6])
    )
    result = fit_formula("a*exp(-k*time) + c" + clauses, TIME, decay, **options)
    np.testing.assert_allclose(result.law.constants["value"], [*expected, 1.1], 1e-6)
    assert result.law.constants.loc["c", "error"] == 0 and "k ended on its bound" in result.warnings[0]


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("a*tmie", {}, "unknown name 'tmie'.*did you mean time"),
        ("Time*time", {}, "did you mean time"),
        ("a*t", {}, "uses no column; the columns are time"),
        ("a*time + x2", {}, "unknown name 'x2'"),
        ("exp*time", {}, "unknown name 'exp'"),
        ("max(time)", {}, "max takes 2"),
        ("a*time", {"start": {"b": 1}}, "start names 'b'"),
        ("a*time", {"fixed": {"b": 1}}, "names 'b'"),
        ("a*time; a > 3; a ~ 1", {}, "outside its bounds"),
        ("a*time", {"bounds": {"a": (2, 1)}}, "lower bound under"),
        ("a*time", {"bounds": {"a": 2}}, "two numbers"),
        ("a*time; a is big", {}, "cannot read 'a is big'"),
        ("a*log(-1 - time)", {}, "no finite value"),
        ("2`time`", {}, "cannot read"),
        ("a*time # + b", {}, "cannot read"),
        ("9**9**9*time", {}, "too large"),
        ("+".join(["time"] * 101), {}, "at most 200 symbols"),
    ],
)
def test_mistakes_are_named(formula, options, message, decay):
    with pytest.raises(ValueError, match=message):
        fit_formula(formula, TIME, decay, **options)


def test_a_name_like_a_columns_can_be_declared(decay):
    assert len(fit_formula("timer*exp(-time/time_scale) + time0; timer ~ 1", TIME, decay).law.constants) == 3


def test_x1_is_a_constant_beside_the_first_columns_own_name():
    table = read_table(CASES / "const_x1.csv")
    assert fit_formula("x1*exp(-t/tau) + x0", table).law.constants.loc["x1", "value"] == pytest.approx(5, 0.02)
    assert list(fit_formula("A*(t - x1)*(t - x2)", table).law.constants.index) == ["A", "x1", "x2"]
    with pytest.raises(ValueError, match="x1 could be a constant or the column T"):
        fit_formula("x1*exp(-t/tau) + x0", table.X.assign(T=table.y**2)[["T", "t"]], table.y)


@pytest.mark.parametrize(
    ("formula", "columns", "constants"),
    [
        ("a*TIME + b*u", ["time (s)", "u"], ["a", "b"]),
        ("A*t + B", ["t (s)", "a (m)"], ["A", "B"]),
        ("k*s + b", ["S", "v"], ["k", "b"]),
        ("T*t + b", ["t", "u"], ["T", "b"]),
        ("m*`t (s)` + b", ["t (s)", "m (kg)"], ["m", "b"]),
        ("a*x1 + b*u", ["flow rate", "u"], ["a", "b"]),
    ],
)
def test_a_column_is_known_without_its_unit_and_in_any_case(formula, columns, constants, rng):
    frame = pd.DataFrame(rng.uniform(1, 3, (20, 2)), columns=columns)
    found = fit_formula(formula, frame, 3 * frame.iloc[:, 0]).law.constants["value"]
    assert list(found.index) == constants and found.tolist() == pytest.approx([3, 0], abs=1e-6)


X = np.linspace(0, 10, 60)
PIECEWISE = {
    "erf": ("a*(1 + erf((x1 - m)/s))", 2.5 * (1 + erf((X - 4.3) / 1.7))),
    "max": ("a + b*x1 + c*max(x1 - m, 0)", 1.5 + 0.4 * X + 1.9 * np.maximum(X - 6.2, 0)),
    "min": ("min(a*x1, b)", np.minimum(0.8 * X, 3.3)),
    "step": ("a + b*step(x1 - m)", 2 + 1.5 * (X > 3.1)),
}


@pytest.mark.parametrize(("name", "catalogue"), [*((name, True) for name in PIECEWISE), ("erf", False)])
def test_the_functions_on_request(name, catalogue, rng):
    formula, clean = PIECEWISE[name]
    noise = (0.003 if name == "erf" else 0.01) * clean.std()  # squares of erf come very near it
    y = clean + noise * rng.standard_normal(60)
    given = fit_formula(formula, X[:, None], y)
    assert np.abs(given.predict(X[:, None]) - clean).max() < 1.5 * noise and not given.warnings
    law = (
        SymbolicRegressor(work_limit=2, operators=["+", "*", "/", "exp", name], catalogue=catalogue, random_state=0)
        .fit(X[:, None], y)
        .result_.law
    )
    assert repr(law).count(name) == 1 and len(law.constants) <= len(given.law.constants) + 1, law
    assert np.abs(numeric(law.sympy(), X[:, None]) - clean).max() < 1.5 * noise


def test_a_jumps_error_is_that_of_its_gap(rng):
    constants = fit_formula(
        PIECEWISE["step"][0], X[:, None], PIECEWISE["step"][1] + 0.01 * rng.standard_normal(60)
    ).law.constants
    assert constants.loc["m", ["value", "error"]].tolist() == pytest.approx([(X[18] + X[19]) / 2, X[1] / 12**0.5], 0.02)
