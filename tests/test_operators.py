"""Every row of the operator table, against SymPy."""

import numpy as np
import pytest
import sympy
from formulas import SYMBOLS, numeric
from notations import latex_value, python_function, spreadsheet_value
from scipy import special

from t4sr.expression import operators as op
from t4sr.expression.evaluate import as_columns, evaluate, trace
from t4sr.expression.formula import apply, constant, number, variable
from t4sr.expression.normal_form import loosened, to_formula, to_normal_form
from t4sr.expression.parse import parse
from t4sr.expression.symbolic import to_sympy
from t4sr.expression.writing import Written

A, B = REAL = sympy.symbols("a b", real=True)
#: What each name means, said apart from the table. Any other is SymPy's function of that name.
MEANINGS = {"add": A + B, "mul": A * B, "pow": A**B, "neg": -A, "inv": 1 / A, "sq": A**2, "cb": A**3, "abs": abs(A)}
MEANINGS |= {"log10": sympy.log(A) / sympy.log(10), "step": sympy.Piecewise((1, A >= 0), (0, True))}
MEANINGS |= {"min": sympy.Piecewise((A, A < B), (B, True)), "max": sympy.Piecewise((A, A > B), (B, True))}
MEANINGS |= {
    "sign": sympy.Piecewise((1, A > 0), (-1, A < 0), (0, True)),
    "j0": sympy.besselj(0, A),
    "j1": sympy.besselj(1, A),
}
#: SciPy gives these, with slopes by differences: SymPy's own are complex outside the domain, or overflow.
BY_SCIPY = {
    "lambertw": lambda X: np.where(X[:, 0] >= -1 / np.e, special.lambertw(X[:, 0]).real, np.nan),
    "voigt": lambda X: np.where(
        X[:, 1] >= 0, special.voigt_profile(X[:, 0], 0.5**0.5, abs(X[:, 1])) * np.pi**0.5, np.nan
    ),
    "gamma": lambda X: np.where(X[:, 0] == 0, np.nan, special.gamma(X[:, 0])),
}

pytestmark = pytest.mark.parametrize("row", [row for row in op.OPERATORS if row.arity], ids=lambda row: row.name)


def meaning(row):
    return MEANINGS[row.name] if row.name in MEANINGS else getattr(sympy, row.name)(A)


def truth(row, X):
    return BY_SCIPY[row.name](X) if row.name in BY_SCIPY else numeric(meaning(row), X, REAL)


def slope(row, X, place):
    if row.name not in BY_SCIPY:
        return numeric(meaning(row).diff(REAL[place]), X, REAL)
    step = 1e-7 * np.eye(2)[place]
    return (truth(row, X + step) - truth(row, X - step)) / 2e-7


def formula_of(row):
    return apply(row.token, *map(variable, range(row.arity)))


@pytest.fixture
def X(row, rng):
    X = rng.uniform(-3, 3, (400, 2))
    return X[np.isfinite(truth(row, X))][:64]


def test_values_and_domain(row, rng):
    X = np.vstack([rng.uniform(-3, 3, (200, 2)), [0.0, 1.0]])
    np.testing.assert_allclose(evaluate(formula_of(row), X), truth(row, X), 1e-13, 1e-15)
    assert np.isnan(evaluate(formula_of(row), np.array([[np.nan, 0.5]]))).all()


def test_derivatives(row, X):
    adjoint = trace(formula_of(row), as_columns(X))[1]
    for place in range(row.arity):
        np.testing.assert_allclose(
            adjoint[1 + place], slope(row, X, place), *((1e-5, 1e-8) if row.name in BY_SCIPY else (1e-10, 1e-14))
        )


def test_the_inverse_gives_each_operand_back(row, X):
    operands = X.T[: row.arity]
    with np.errstate(all="ignore"):
        wanted = np.reshape(row.inverse(truth(row, X), *operands), operands.shape)
    for place in range(row.arity):
        matters = slope(row, X, place) != 0
        np.testing.assert_allclose(wanted[place, matters], operands[place, matters], 1e-7)
        assert matters.any() or np.isnan(wanted[place]).all()  # a step has no inverse, and must not claim one


def test_what_the_row_says_of_its_function(row, X):
    if not row.function:
        assert row.exponent is None or meaning(row) == A ** sympy.Rational(row.exponent)
        return
    values, mirrored, scaled = truth(row, X), truth(row, -X), truth(row, 0.37 * X)
    np.testing.assert_allclose([row.function.on_scalars(*x[: row.arity]) for x in X], values, 1e-13)
    parity = op.ODD if np.allclose(mirrored, -values) else op.EVEN if np.allclose(mirrored, values) else op.NEITHER
    scale = op.KEPT if np.allclose(scaled, 0.37 * values) else op.LOST if np.allclose(scaled, values) else op.NONLINEAR
    assert (row.function.parity, row.function.scale) == (parity, scale)
    assert row.has(op.NEVER_NEGATIVE) == (values >= 0).all()
    assert row.name == "gamma" or row.has(op.JUMPS) == (
        abs(np.diff(truth(row, np.array([[-1e-9, 1], [1e-9, 1]])))[0]) > 0.1
    )


@pytest.mark.parametrize("slope", [0.3, -0.3])
def test_the_normal_form_keeps_the_function(row, slope, rng):
    X = rng.uniform(-2, 2, (64, 2))
    first = apply(op.ADD, apply(op.MUL, constant(slope), variable(0)), constant(0.2))
    for operands in ([first, apply(op.MUL, constant(-0.7), variable(1))], [first, number(0.0)], [number(0.5), first]):
        formula = apply(op.MUL, constant(1.3), apply(row.token, *operands[: row.arity]))
        defined = np.isfinite(expected := evaluate(formula, X)) & (
            evaluate(operands[0], X) > 0 if row.name == "pow" else True
        )
        terms = to_normal_form(formula, [False, False])
        for spelling in (terms, loosened(terms)):
            np.testing.assert_allclose(evaluate(to_formula(spelling), X)[defined], expected[defined], 1e-9, 1e-14)


def test_every_written_form(row, X):
    written, expected = Written(formula_of(row), ["a", "b"], []), truth(row, X)
    np.testing.assert_allclose(evaluate(parse(written.text(), ["a", "b"]).formula, X), expected, 1e-12)
    np.testing.assert_allclose(numeric(to_sympy(written.formula, SYMBOLS), X), expected, 1e-12)
    for_sympy = Written(written.formula, ["x1", "x2"], []).sympy_text()
    np.testing.assert_allclose(numeric(sympy.sympify(for_sympy), X), expected, 1e-12)
    np.testing.assert_allclose(python_function(written.python())(*X.T), expected, 1e-12)
    for x, value in zip(X[:4], expected, strict=False):
        assert row.name == "voigt" or spreadsheet_value(written.spreadsheet(["A2", "B2"]), x) == pytest.approx(value)
        assert latex_value(written.latex(), x) == pytest.approx(value)
    assert not row.function or f"<mi>{row.name}</mi>" in written.mathml()
