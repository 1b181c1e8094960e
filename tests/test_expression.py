import math

import numpy as np
import pytest
import sympy
from formulas import SYMBOLS, numeric, random_formula

from t4sr.expression import operators as op
from t4sr.expression.evaluate import evaluate, value_and_jacobian
from t4sr.expression.formula import Formula, apply, variable
from t4sr.expression.normal_form import loosened, to_formula, to_normal_form
from t4sr.expression.numbers import recognised
from t4sr.expression.parse import parse, quoted
from t4sr.expression.rewrite import respellings
from t4sr.expression.symbolic import to_sympy
from t4sr.expression.writing import Written


def well_behaved(rng, count, low=0.2):
    """Random formulas with rows at which they are finite and not sensitive to rounding."""
    X = rng.uniform(low, 2, (20, 3))
    while count:
        formula = random_formula(rng, 4)
        values, nearby = evaluate(formula, X), evaluate(formula, X * (1 + 1e-9))
        if formula.columns and (np.abs(values) < 1e6).all() and np.allclose(values, nearby, 1e-6, 0):
            count -= 1
            yield formula, X, values


@pytest.mark.parametrize("name", ["exp", "log", "sin", "cos", "tan", "tanh", "sinh", "cosh", "sqrt"])
def test_functions_match_numpy_over_the_whole_range(name, rng):
    top = 5 if name in ("sin", "cos", "tan") else 300
    x = np.append(10 ** rng.uniform(-300, top, 4000) * rng.choice([-1, 1], 4000), [0.0, 700.0, -700.0, np.nan])
    with np.errstate(all="ignore"):
        expected = getattr(np, name)(x)
    np.testing.assert_allclose(
        evaluate(apply(op.BY_NAME[name].token, variable(0)), x[:, None]), expected, 1e-13, 1e-320
    )


def test_values_match_sympy(rng):
    for formula, X, values in well_behaved(rng, 60):
        np.testing.assert_allclose(numeric(to_sympy(formula, SYMBOLS), X), values, 1e-9, 1e-12)


def test_derivatives_match_differences(rng):
    checked = 0
    for formula, X, _ in well_behaved(rng, 100):
        for column, step in zip(
            value_and_jacobian(formula, X)[1].T, 1e-6 * np.eye(len(formula.constants)), strict=True
        ):
            up, down = (evaluate(formula.with_constants(formula.constants + sign * step), X) for sign in (1, -1))
            if np.isfinite(up - down).all():
                np.testing.assert_allclose(column, (up - down) / 2e-6, 1e-3, 1e-5)
                checked += 1
    assert checked > 50


@pytest.mark.parametrize("low", [0.2, -2])
def test_normal_form_loosening_and_respelling_keep_the_function(low, rng):
    checked = 0
    for formula, X, values in well_behaved(rng, 300, low):
        try:
            terms = to_normal_form(formula, [low > 0] * 3)
            spellings = [terms, loosened(terms), loosened(terms, 1), *respellings(terms)]
        except (ArithmeticError, ValueError):
            continue
        for spelling in spellings:
            np.testing.assert_allclose(
                evaluate(to_formula(spelling), X), values, 1e-7, 1e-9, err_msg=str(formula.words())
            )
            checked += 1
    assert checked > 900


@pytest.mark.parametrize("function", [sympy.sin, sympy.cos])
@pytest.mark.parametrize("sign", [1, -1])
def test_products_of_waves_join_into_one(function, sign, rng):
    x1, x2, x3 = sympy.symbols("x1:4")
    law, X = 1 + 1.7 * x3 * function(x1 + sign * x2), rng.uniform(0.2, 2, (20, 3))
    terms = to_normal_form(parse(str(sympy.expand(law, trig=True)), ["x1", "x2", "x3"]).formula, [True] * 3)
    shortest = min(map(to_formula, respellings(terms)), key=lambda formula: formula.size)
    assert len(to_sympy(shortest, ["x1", "x2", "x3"]).atoms(sympy.sin, sympy.cos)) == 1
    np.testing.assert_allclose(evaluate(shortest, X), numeric(law, X))


@pytest.mark.parametrize(
    "law", ["(1 - 0.3*x1**2)**3", "x3*(x1*x2 + 1.7)**2*(x1*x2 - 4)", "(x1 - 2.5*x2)**4", "(3e-9*x1/x2 + 1)**3"]
)
def test_repeated_factors_come_out_of_an_expansion(law, rng):
    law, X = sympy.sympify(law), rng.uniform(0.2, 2, (20, 3))
    terms = to_normal_form(parse(str(sympy.expand(law)), ["x1", "x2", "x3"]).formula, [True] * 3)
    shortest = min(map(to_formula, respellings(terms)), key=lambda formula: formula.size)
    found = to_sympy(shortest, ["x1", "x2", "x3"])
    assert any(power.base.is_Add and power.exp > 1 for power in found.atoms(sympy.Pow))
    np.testing.assert_allclose(evaluate(shortest, X), numeric(law, X), 1e-7, 1e-9)


def test_terms_that_differ_only_by_minus_one_and_minus_two_stay_apart(rng):
    """Python gives those two numbers one hash."""
    law, X = "1/x1 + 1/x1**2 + sin(x2 - 1) + sin(x2 - 2)", rng.uniform(0.2, 2, (20, 3))
    terms = to_normal_form(parse(law, ["x1", "x2", "x3"]).formula.frozen(), [True] * 3)
    np.testing.assert_allclose(evaluate(to_formula(terms), X), numeric(sympy.sympify(law), X))


def test_printed_formulas_parse_back(rng):
    for formula, X, values in well_behaved(rng, 60):
        assert Formula.from_words(formula.words()).nodes() == formula.nodes()
        parsed = parse(
            Written(formula, ["x1", "x2", "x3"], list(map(repr, formula.constants.tolist()))).text(), ["x1", "x2", "x3"]
        )
        np.testing.assert_allclose(evaluate(parsed.formula, X), values, 1e-9, 1e-12)


@pytest.mark.parametrize("name", ["E", "lambda", "pi", "sin", "µ", "x2", "wind speed (m/s)", "a`b", "=A1", "温度"])
def test_any_name_can_be_parsed(name):
    formula = parse(f"2*{quoted(name)}^2", [name, "other"]).formula
    assert evaluate(formula, np.array([[3.0, 5.0]])) == pytest.approx(18)


@pytest.mark.parametrize(
    "text", ["x1.real", "[x1]", "x1 if x1 else 2", "'x1'", "sin(x1, x1)", "(" * 400, "", "1e999", "2j"]
)
def test_only_arithmetic_is_parsed(text):
    with pytest.raises(ValueError, match="cannot read the formula"):
        parse(text, ["x1"])


def test_simple_numbers_are_recognised():
    assert recognised(1 / (4 * math.pi))[2:] == (1, 4, "1/pi")
    assert recognised(9.80665) is None
    assert to_sympy(Formula.from_words(["mul", repr(2 * math.pi), "x1"]), SYMBOLS) == 2 * sympy.pi * SYMBOLS[0]
