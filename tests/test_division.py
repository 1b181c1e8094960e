"""A law in parts: the frame, the free curves in its gaps, and the search of each part."""

import numpy as np
import pytest
from formulas import is_law, random_formula, scorer_of, table

from t4sr import DynamicsRegressor, SymbolicRegressor
from t4sr.api.base_estimator import SearchEstimator
from t4sr.expression.evaluate import evaluate
from t4sr.expression.parse import parse
from t4sr.search.division.frames import Frame
from t4sr.search.division.free_curves import with_free_curves
from t4sr.search.division.parts import divided

NAMES = ["x1", "x2", "x3", "x4"]
FOUR = [(0.5, 2.5)] * 4


def read(text):
    return parse(text, NAMES).formula


def test_a_frame_filled_with_its_parts_is_the_formula(rng):
    X, emptied = rng.uniform(0.2, 2, (10, 3)), 0
    for _ in range(200):
        formula = random_formula(rng, 4)
        frame = Frame(formula, 3).without(columns := set(rng.choice(3, 2).tolist()))
        assert all(set(part.columns) <= columns for part in frame.parts)
        whole = frame.filled(frame.formula, list(frame.parts))
        if np.allclose(values := evaluate(formula, X), evaluate(formula, X * (1 + 1e-12)), 1e-9):
            np.testing.assert_allclose(evaluate(whole, X), values, 1e-8, 1e-12)
            emptied += bool(frame.parts)
    assert emptied > 30


@pytest.mark.parametrize(
    ("text", "sets"),
    [
        ("x1*sqrt(1/x2 + 1/x3) + exp(x4)", [{1, 2}, {0, 1, 2}]),
        ("x1*x2 + x2*x3 + x3*x4", []),
        ("sin(x1 + x2)*x1 + x3", [{0, 1}]),
    ],
)
def test_only_columns_that_enter_in_one_place_are_a_set(text, sets):
    assert Frame(read(text), 4).sets_of_their_own() == sets


def test_a_free_curve_in_the_right_frame_is_the_true_part(rng):
    X, y = table("x1/(x2 + atan(x3)*exp(-x3))", rng, FOUR[:3], 300)
    scorer = scorer_of(X, y)
    with np.errstate(all="ignore"):
        right, wrong = (
            with_free_curves(scorer, Frame(read(text), 3).without({2}))
            for text in ("x1/(x2 + 0.4/(1 + 0.3*x3**2))", "0.8*x1/x2*(1 + 0.1*x3)")
        )
        x3 = right.sample.columns[2]
        np.testing.assert_allclose(right.sample.columns[3], np.arctan(x3) * np.exp(-x3), 1e-7)
        assert right.scale < 1e-9 and wrong.scale > 1e-3


def test_each_part_gets_a_table_of_its_own_columns(rng):
    X, y = table("x1*x2 + exp(-x3) + log(x4)", rng, FOUR, 300)
    scorer, asked = scorer_of(X, y), []

    def solve(part, known):
        asked.append(part.data)
        return [known]

    with np.errstate(all="ignore"):
        assert divided(scorer, [read("x1*x2 + 0.9/(1 + x3**2) + 1.2*atan(x4 - 1)")], solve)
    for data, function in zip(asked, (lambda x: np.exp(-x), np.log), strict=True):
        assert data.inputs.shape[1] == 1 and np.ptp(data.y - function(data.inputs[:, 0])) < 1e-7


@pytest.mark.parametrize(
    "law",
    ["x1*x2/sqrt(x3) + 3.1*(exp(x4) + 2)/(exp(2*x4) + 1.5)", "x1*x2**1.5*(x3 + 0.7)*(1.3 + log(x4))/(x4**2 + 0.6)"],
)
def test_a_law_made_of_two_is_recovered(law, rng):
    X, y = table(law, rng, FOUR, 400)
    found = SymbolicRegressor(work_limit=3, catalogue=False, random_state=0).fit(X, y).sympy()
    assert is_law(found, law, rng.uniform(3, 9, (20, 4)), 1e-6)


def test_without_the_network_it_is_not_even_loaded(rng, monkeypatch):
    monkeypatch.setattr(SearchEstimator, "_proposer", lambda self: pytest.fail("the network was loaded"))
    X, y = table("2.5*x1*exp(-0.7*x2)", rng, FOUR[:2])
    for groups in (None, np.arange(len(y)) % 2):
        found = SymbolicRegressor(work_limit=1, network=False, random_state=0).fit(X, y, groups=groups)
        np.testing.assert_allclose(found.predict(X, groups=groups), y, 1e-6)
    t = np.linspace(0, 5, 40)
    system = DynamicsRegressor(work_limit=0.5, network=False, random_state=0).fit(t, 3 * np.exp(-0.6 * t)[:, None])
    assert system.result_.law.constants["value"].abs().tolist() == pytest.approx([0.6], 1e-3)
    with pytest.raises(ValueError, match="network must be true or false"):
        SymbolicRegressor(network="off").fit(X, y)
