"""The user's own functions, the special ones, and the median line."""

import numpy as np
import pandas as pd
import pytest
import sympy
from conftest import config, run_python, search
from formulas import numeric
from notations import latex_value, python_function, spreadsheet_value
from scipy import optimize, special
from scipy.integrate import solve_ivp

import transformer4sr
from t4sr import DynamicsRegressor, fit_formula, fit_system, load_result
from t4sr.expression.definitions import defined
from t4sr.expression.evaluate import evaluate, value_and_jacobian
from t4sr.expression.own_functions import written_out
from t4sr.expression.parse import parse
from t4sr.runtime.launch import quote_text_overrides

SOFT = "soft(u) = log(1 + exp(u))"
X = pd.DataFrame(np.random.default_rng(0).uniform(0.1, 5, (60, 2)), columns=["a", "b"])


@pytest.mark.parametrize(
    ("y", "options", "name"),
    [
        (3 * X.b * np.log1p(np.exp(1.7 * X.a)), {"functions": [SOFT]}, "soft("),
        (2.5 * X.b * special.j0(2.4 * X.a), {"operators": ["+", "/", "exp", "j0"]}, "j0("),
    ],
    ids=["own", "j0"],
)
def test_a_law_is_recovered_saved_loaded_elsewhere_and_written_in_every_form(y, options, name, tmp_path):
    result = search(X, y, work_limit=4, **options)
    assert result.stopped == "exact" and name in repr(result.law) and result.law.size <= 10
    result.save(tmp_path / "result.json")
    code = "import sys, t4sr; law = t4sr.load_result(sys.argv[1]).law; print(law, law.predict([[1.5, 2]])[0], sep='|')"
    text, value = run_python(code, tmp_path / "result.json").stdout.split("|")
    assert text == repr(result.law) and float(value) == result.predict([[1.5, 2]])[0]
    law, row = result.law, X.iloc[0].tolist()
    np.testing.assert_allclose(python_function(law.python())(X.a, X.b), y)
    np.testing.assert_allclose(numeric(law.sympy(), X.to_numpy(), sympy.symbols("a b")), y)
    assert [spreadsheet_value(law.spreadsheet(), row), latex_value(law.latex(), row)] == pytest.approx([y[0]] * 2)
    result.report(tmp_path / "report.html")


def test_values_and_slopes_are_those_of_the_function_written_out():
    with defined([SOFT, "mix(u, v) = u*soft(v)/(u**2 + v) - sin(u)"]):
        formula = parse("mix(k*a, soft(b - m))*soft(mix(2, a))", list(X), ["k", "m"]).formula.with_constants([0.7, 1.3])

    def by_numpy(k, m):
        def soft(u):
            return np.log1p(np.exp(u))

        def mix(u, v):
            return u * soft(v) / (u**2 + v) - np.sin(u)

        return mix(k * X.a, soft(X.b - m)) * soft(mix(2, X.a))

    values, slopes = value_and_jacobian(formula, X.to_numpy())
    np.testing.assert_allclose([values, evaluate(written_out(formula), X.to_numpy())], [by_numpy(0.7, 1.3)] * 2)
    np.testing.assert_allclose(
        slopes.T, np.imag([by_numpy(0.7 + 1e-20j, 1.3), by_numpy(0.7, 1.3 + 1e-20j)]) * 1e20, 1e-9
    )


def test_they_serve_in_guesses_templates_and_given_formulas(tmp_path):
    y, functions = 2 * X.a**1.5 / (3**1.5 + X.a**1.5) * X.b, ["sat(u) = u/(1 + u)", "hill(x, K, n) = sat((x/K)**n)"]
    given = fit_formula("V*b*hill(a, K, n)", X, y, functions=functions)
    assert given.law.constants["value"].to_dict() == pytest.approx({"V": 2, "K": 3, "n": 1.5})
    assert search(X, y, work_limit=0.1, functions=functions, guesses=["V*b*sat((a/K)**n)"]).guesses[0].rmse < 1e-9
    assert search(X, y, functions=functions, template="sat((a/K)**n)*f(b)").law.rmse < 1e-9
    X.assign(y=y).to_csv(tmp_path / "in.csv", index=False)
    keys = [
        f"INFER.data_path={tmp_path}/in.csv",
        "INFER.formula=V*b*sat((a/K)**n)",
        f"INFER.functions=[{', '.join(functions)}]",
    ]
    transformer4sr.inference(config(*quote_text_overrides(keys), f"output_dir={tmp_path}"))
    assert "where sat(u) = u/(1 + u)" in repr(load_result(tmp_path / "result.json"))


def test_they_serve_in_systems():
    t, functions = np.linspace(0, 8, 40), [SOFT]
    y = pd.Series(
        solve_ivp(lambda _, y: -2 * np.log1p(np.exp(0.7 * y)), (0, 8), [5], t_eval=t, rtol=1e-11, atol=1e-12).y[0],
        name="y",
    )
    assert fit_system("y' = -V*soft(k*y)", t, y, functions=functions).law.constants["value"].tolist() == pytest.approx(
        [2, 0.7], 1e-4
    )
    found = DynamicsRegressor(work_limit=4, functions=functions, random_state=0).fit(t, y).result_
    assert "soft" in repr(found.law) and found.law.rmse < 1e-4


def test_two_functions_of_one_name_do_not_mix():
    first, second = (fit_formula("k*f(a)", X, X.a**2, functions=[f"f(u) = u**{n}"]) for n in (2, 3))
    assert first.law.predict(X) == pytest.approx(X.a**2) and second.law.functions == ["f(u) = u**3"]
    with pytest.raises(ValueError, match="unknown function 'f'"):
        fit_formula("k*f(a)", X, X.a)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("sat(u) = u/(K + u)", "K in .* is no argument"),
        ("exp(u) = 2*u", "taken"),
        ("f(u) = f(u) + 1", "unknown function"),
        ("f(u) = __import__('os').getpid()", "cannot read"),
        ("u/(1 + u)", "write it as in"),
        ("f(u, u) = u", "must differ"),
    ],
)
def test_a_bad_definition_is_refused_by_its_cause(text, cause):
    with pytest.raises(ValueError, match=cause):
        search(X, X.a, functions=[text])


def test_a_column_or_constant_may_have_a_special_functions_name():
    frame = X.set_axis(["gamma", "sign"], axis=1)
    law = fit_formula("j0*gamma*gamma(sign) + erfc", frame, 2 * X.a * special.gamma(X.b) + 1).law
    assert law.constants["value"].to_dict() == pytest.approx({"j0": 2, "erfc": 1})
    np.testing.assert_allclose(python_function(law.python())(X.a, X.b), law.predict(frame))


@pytest.mark.parametrize("name", ["j0", "j1"])
def test_bessel_functions_hold_far_out(name):
    x = np.r_[np.linspace(-60, 60, 999), 1e3, 1e5]
    np.testing.assert_allclose(
        evaluate(parse(f"{name}(x)", ["x"]).formula, x[:, None]), special.jv(int(name[1]), x), atol=1e-13
    )


def test_laplace_noise_gives_the_line_of_a_linear_program(rng):
    x = np.linspace(0, 10, 41)
    y = 2 + 3 * x + rng.laplace(0, 0.3, 41) + 9 * (np.arange(41) % 10 == 3)
    equations, bounds = np.c_[x**0, x, np.eye(41), -np.eye(41)], [(None, None)] * 2 + [(0, None)] * 82
    expected = optimize.linprog(np.r_[0, 0, np.ones(82)], A_eq=equations, b_eq=y, bounds=bounds).x[:2]
    assert fit_formula("a + b*x1", x[:, None], y, noise="laplace").law.constants["value"].tolist() == pytest.approx(
        expected, 1e-4
    )
    found = search(x[:, None], y, work_limit=0.5, noise="laplace")
    assert found.predict(x[:, None]) == pytest.approx(expected[0] + expected[1] * x, 1e-3) and not found.outliers


@pytest.mark.parametrize("draw", ["laplace", "normal"])
def test_its_intervals_hold_whatever_the_errors_are(draw, rng):
    x = np.linspace(0, 10, 40)[:, None]
    fits = (
        fit_formula("a + b*x1", x, 2 + 3 * x[:, 0] + getattr(rng, draw)(size=40), noise="laplace") for _ in range(60)
    )
    assert sum(own.law.constants.loc["b", "low"] < 3 < own.law.constants.loc["b", "high"] for own in fits) >= 53
