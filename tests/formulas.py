"""Helpers that make formulas and compare them, through SymPy and NumPy alone."""

import numpy as np
import sympy

from t4sr.data.dataset import Dataset
from t4sr.expression import operators as op
from t4sr.expression.formula import apply, constant, number, variable
from t4sr.inference.objective import Objective
from t4sr.prior.prior import Prior, allowed_tokens
from t4sr.runtime.run import Run
from t4sr.search.scorer import Scorer

SYMBOLS = sympy.symbols("x1:4")
_UNARY = [operator.token for operator in op.OPERATORS if operator.arity == 1]
_BINARY = [op.ADD, op.MUL] * 8 + [
    token for token in op.FUNCTIONS if op.ARITY[token] == 2 and op.FUNCTIONS[token].forms.spreadsheet
]


def random_formula(rng, depth=3):
    kind = rng.random()
    if depth == 0 or kind < 0.15:
        return variable(rng.integers(3)) if rng.random() < 0.7 else constant(round(rng.uniform(-2, 2), 2) or 1.0)
    if kind < 0.65:
        return apply(rng.choice(_BINARY), random_formula(rng, depth - 1), random_formula(rng, depth - 1))
    if kind < 0.72:
        return apply(
            op.POW, random_formula(rng, depth - 1), rng.choice([number, constant])(rng.choice([-1.5, 0.7, 2.5]))
        )
    return apply(rng.choice(_UNARY), random_formula(rng, depth - 1))


def numeric(expression, X, symbols=None):
    symbols = symbols or sympy.symbols(f"x1:{X.shape[1] + 1}")
    with np.errstate(all="ignore"):
        return sympy.lambdify(symbols, expression, ["scipy", "numpy"], dummify=True)(*X.T) + np.zeros(len(X))


def table(law, rng, ranges, rows=200, noise=0.0):
    X = np.column_stack([rng.uniform(low, high, rows) for low, high in ranges])
    return X, numeric(sympy.sympify(law), X) * (1 + noise * rng.standard_normal(rows))


def scorer_of(X, y, also=None):
    """With the usual operators, and `also` one more."""
    rng, allowed = np.random.default_rng(0), allowed_tokens(None) | allowed_tokens([also] if also else [])
    objective = Objective(Dataset.of(X.reshape(len(y), -1), y), rng)
    return Scorer(objective, Prior(objective, allowed, 60, rng), Run.unlimited(rng))


def is_law(found, law, X, tolerance=1e-8):
    """The same variables, and the same values on these rows, which should lie beyond those that were fitted."""
    law = sympy.sympify(law)
    return found.free_symbols == law.free_symbols and np.allclose(numeric(found, X), numeric(law, X), tolerance, 0)
