"""Each move alone, on a table that it is meant for: from a given parent, it must make the exact law."""

import re
from dataclasses import replace

import numpy as np
import pytest
from conftest import ROOT
from formulas import scorer_of, table

from t4sr import SymbolicRegressor
from t4sr.expression.evaluate import evaluate
from t4sr.expression.formula import variable
from t4sr.expression.parse import parse
from t4sr.inference.kernel import fit_from_starts
from t4sr.prior.knowledge import Knowledge
from t4sr.prior.units import Units
from t4sr.search.context import Context
from t4sr.search.moves.ratios import transcendental_ratios
from t4sr.search.moves.similarity import use_groups
from t4sr.search.population import Population
from t4sr.search.reduction import reduction_of
from t4sr.search.schedule import SCHEDULE
from t4sr.search.screening import screen
from t4sr.search.splice import splice
from t4sr.search.surface import surface_through

THREE = [(1, 3)] * 3
#: The law, its inputs' ranges, and the parent.
CASES = {
    "propose": ("3.7*x1*x2**2/x3", THREE, "1.0"),
    "peel": ("x1*exp(0.8 - 1.7*sqrt(x2))", THREE[:2], "1.0"),
    "repair": ("x1 + 2*x2*exp(-0.9*x3)", THREE, "x1 + 2*x2/(1 + 1.5*x3**2)"),
    "grow": ("x1/(1 + 0.37*x2**2*x3)", THREE, "0.3*x1"),
    "edit": ("2.3*x1*exp(-0.6*x2)", THREE[:2], "0.7*x1"),
    "sum": ("x1*x2 - 1.7*x3**2 + 0.6*x1**3", [(-3, 3)] * 3, "1.0"),
    "ratio": ("(1.1 + 0.4*x1)/(1 + 0.3*x1 + 0.7*x1**2)", [(0, 8)], "1.0"),
    "symmetry": ("x3*sqrt((1 + x1/x2)/(2.3 + x1/x2 + 0.6*(x1/x2)**2))", THREE, "0.7*x3*(x1/x2)**-0.1 + 0.01*x3*x1/x2"),
    "identity": ("x3*sqrt((x1*sin(x2)**2 + 0.7)/(x1 + 1.9))", THREE, "1.0"),
    "perturb": ("x1*(1 + 0.02*x2*x3)/(2.3 + x2 + 0.03*x1/x3)", THREE, "x1/(2.3 + x2)"),
    "uncover": ("x1/sqrt(1 + 0.4*x2**2/x3**3)", [(1, 3), (1, 3), (2, 2.000002)], "x1/sqrt(1 + 0.05*x2**2)"),
    "fringe": ("1.7*x1*sin(9.1*x2*x3)**2/cos(14.3*x1)", THREE, "1.0"),
    "linear": ("1.7 + 0.3*x1 - 2.1*x2 + 0.9*x3", THREE, "1.0"),
    "similarity": ("x3*exp(-0.7*x1/x2)", THREE, "1.0"),
    "close": ("x1/sqrt(1 - 0.02*x2*x3)", THREE, "x1 + 0.01*x1*x2*x3"),
    "bend": ("x1*tanh(0.3*x2*x3)", THREE, "0.2*x1*x2*x3"),
    "wave": ("1.3 + 0.8*sin(23.1*x1 + 0.4)", [(0, 6)], "1.0"),
    "shape": ("0.4 + 2.2*exp(-(x1 - 6.1)**2/0.7)", [(0, 10)], "1.0"),
    "respell": ("x1*(1 + 0.7*cos(x2))", THREE[:2], "x1*cos(0.5*x2)**2"),
    "requested": ("3.4 + 2.2*erf(1.3*(x1 - 6.1))", [(0, 10)], "1.0"),
}


def makes_the_law(move, law, ranges, parent, rng):
    X, y = table(law, rng, ranges)
    scorer = scorer_of(X, y, also="erf")
    lengths = replace(scorer.objective.data, stated_units={"x1": "m", "x2": "m", "x3": "s", "y": "s"})
    if move is use_groups:
        scorer.prior.known = Knowledge(Units(lengths, scorer.prior.origins, True))
    population, proposer = Population(scorer), SymbolicRegressor()._proposer()
    with np.errstate(all="ignore"):
        start = scorer.assess(scorer.normalised(parse(parent, ["x1", "x2", "x3"]).formula))
        assert not start.exact
        for turn in range(12):
            for batch in move(Context(scorer, proposer, start, turn, turn, np.ones(len(ranges)))):
                population.sift(batch, "test", start, scorer.screening_loss(start.formula))
            if population.leader.exact:
                return True
    return False


@pytest.mark.parametrize("name", SCHEDULE)
def test_the_move_makes_its_kind_of_law(name, rng):
    assert makes_the_law(SCHEDULE[name].move, *CASES[name], rng)


@pytest.mark.parametrize(
    ("name", "law", "ranges", "parent"),
    [
        ("identity", "(x1*x2 + 0.3*x3**2)/(x1 + 2.1*x3)", THREE, "1.0"),
        ("identity", "1.4 - 0.6/sqrt(x1*x2 + 0.8*x1)", THREE[:2], "1.0"),
        ("identity", "x1/(1.6 + cos(x2 - x3))", [(10, 30), (0, 6), (0, 6)], "1.0"),
        ("uncover", "x1*(x2**2 - x3**2)", [(1, 3), (2, 2.00002), (1.2, 1.20002)], "2.56*x1"),
        ("ratio", "(0.4 + x1)/(1 + 0.3*exp(1.7*x1))", [(-2, 3)], "1.0"),
        ("ratio", "1/(1.4 + cos(7.3*x1))", THREE[:1], "1.0"),
        ("close", "x1/cosh(0.05*x2)", THREE[:2], "x1*exp(-0.00125*x2**2)"),
        ("symmetry", "log(x1 + 0.3*x2)**-2", [(2, 9), (1, 9)], "0.1 + 9/(x1 + 0.3*x2)**2"),
    ],
)
def test_further_kinds_of_law(name, law, ranges, parent, rng):
    assert makes_the_law(SCHEDULE[name].move, law, ranges, parent, rng)


def test_a_scan_survives_columns_that_are_copies_of_each_other(rng):
    scorer = scorer_of(*table("x1", rng, [(1, 3)]))
    context, level = Context(scorer, None, Population(scorer).flat, 0, 0, np.ones(1)), np.ones(200)
    with np.errstate(all="ignore"):
        assert transcendental_ratios(context, variable(0), level, level)


def test_a_long_approximation_is_no_identity(rng):
    """A ratio of polynomials follows any smooth curve to rounding, given terms enough."""
    scorer = scorer_of(*table("sin(x1)/x1 + atan(x1)", rng, [(0.2, 0.9)]))
    context = Context(scorer, None, Population(scorer).flat, 0, 0, np.ones(1))
    with np.errstate(all="ignore"):
        assert not list(SCHEDULE["identity"].move(context))


def test_an_approximation_shows_a_difference_of_squares(rng):
    X, y = table("atan(x1**2 - x2**2)", rng, [(1, 1.3), (0.3, 0.9)])
    close = parse("(x1**2 - x2**2)/(1 + 0.27*(x1**2 - x2**2)**2)", ["x1", "x2"]).formula
    (group,) = reduction_of(close, scorer_of(X, y).objective, 0.02).arguments
    np.testing.assert_allclose(evaluate(group, X), X[:, 0] ** 2 - X[:, 1] ** 2)


def test_an_approximation_shows_the_smaller_table(rng):
    X, y = table("x1**2*atan(x2*(x3 - x4))", rng, [(1, 3), (0.2, 0.6), (2, 3), (0.5, 1.5)])
    close = parse("0.99*x1**2*x2*(x3 - x4)/(1 + 0.27*(x2*(x3 - x4))**2)", ["x1", "x2", "x3", "x4"]).formula
    scale, (group,) = reduction_of(close, scorer_of(X, y).objective, 0.02)
    left, along = y / evaluate(scale, X), evaluate(group, X)
    np.testing.assert_allclose(along, X[:, 1] * (X[:, 2] - X[:, 3]))
    np.testing.assert_allclose(left, np.arctan(along))


def test_a_surface_has_the_slopes_of_the_law(rng):
    X, y = table("exp(x1)*(2 + sin(x2))", rng, [(0, 1), (-2, 2)], 400)
    surface = surface_through(X, y)
    assert surface.error < 1e-3
    turn = surface.inputs[1]
    np.testing.assert_allclose(surface.slopes, [np.ones_like(turn), np.cos(turn) / (2 + np.sin(turn))], atol=0.01)


def test_the_manuals_example_move(rng):
    names = {}
    exec(re.search(r"```python\n(.*?)```", (ROOT / "docs" / "code.md").read_text(), re.DOTALL)[1], names)
    assert makes_the_law(names["damp"], *CASES["edit"], rng)
    assert not makes_the_law(names["damp"], *CASES["wave"], rng)


def test_no_search_compiles_anything_again(rng):
    """A new kind of array, such as one in Fortran's order, would stop it for a minute."""
    X, y = table("x1*x2/(1.3 + x3)", rng, THREE)
    SymbolicRegressor(work_limit=0.6, random_state=0).fit(X, y * rng.normal(1, 0.05, len(y)))
    assert [len(function.signatures) for function in (screen, splice, fit_from_starts)] == [1, 1, 1]
