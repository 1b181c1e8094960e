"""Whole searches, under budgets of work so that none depends on the machine's speed."""

import os
import sys
import threading

import numpy as np
import pytest
import sympy
from formulas import is_law, table

from t4sr import SymbolicRegressor
from t4sr.runtime import helpers
from t4sr.search import engine, parallel, schedule
from t4sr.search.moves import questions


def fit(X, y, work=6, **options):
    return SymbolicRegressor(work_limit=work, random_state=0, **options).fit(X, y)


@pytest.mark.parametrize(
    ("law", "ranges"),
    [
        ("3.7*x1**2*x2/x3", [(1, 5)] * 3),
        ("x1*x2/(1 + 0.37*x2*x3**2)", [(1, 5)] * 3),
        ("x1/sqrt(1 + 1e-5*x2*x3)", [(1, 5)] * 3),
        ("1.3 + x2*sin(23.1*x1)", [(0, 6), (1, 2)]),
        ("0.4 + 2.2*exp(-(x1 - 6.1)**2/0.7)", [(0, 10)]),
        ("x1*x2 - 1.7*x3**2 + 0.6*x1**3", [(-3, 3)] * 3),
        ("2.5e30*x1/(x2 + 3.1e-34)", [(1e29, 1e31), (1e-35, 1e-33)]),
        ("0.02*(x1 - 296.5)**2 + 4.1", [(290, 310)]),
    ],
)
def test_recovers_the_law_beyond_the_measured_range(law, ranges, rng):
    X, y = table(law, rng, ranges)
    model = fit(X, y)
    assert model.result_.stopped == "exact"
    assert is_law(model.sympy(), law, X * rng.uniform(0.3, 30, X.shape), 1e-6), model.sympy()


@pytest.mark.parametrize(("width", "law"), [(20, "x4*x17"), (50, "x9/(2.5 + x41**2)")])
def test_finds_two_columns_among_many(width, law, rng):
    X, y = table(law, rng, [(-3, 3)] * width, rows=600)
    assert is_law(fit(X, y).sympy(), law, 3 * X)


def test_time_axis_from_zero_on_a_grid_with_repeated_rows():
    t, v = (a.ravel() for a in np.meshgrid(np.arange(0, 5, 0.5), [-2, 0, 1, 3]))
    X = np.tile(np.column_stack([t, v]), (2, 1))
    assert is_law(fit(X, X[:, 0] * X[:, 1] - 4.9 * X[:, 0] ** 2).sympy(), "x1*x2 - 4.9*x1**2", X + 7)


def test_constant_and_duplicate_columns_are_not_used(rng):
    x = rng.uniform(1, 4, 50)
    X = np.column_stack([np.full(50, 7.0), x, x, np.zeros(50)])
    assert is_law(fit(X, 1.7 * x**3).sympy(), "1.7*x2**3", X + 5)


@pytest.mark.parametrize("level", [0.0, -4.25, 1e-30])
def test_constant_y(level, rng):
    assert float(fit(rng.random((20, 2)), np.full(20, level)).sympy()) == pytest.approx(level, rel=1e-12, abs=0)


def test_constant_inputs_give_the_mean(rng):
    y = rng.normal(5, 1, 30)
    with pytest.warns(UserWarning, match="Nothing fits"):
        assert float(fit(np.ones((30, 2)), y).sympy()) == pytest.approx(y.mean())


@pytest.mark.parametrize(("rate", "noise"), [(0.031, 0), (0.031, 0.005), (0.41, 0)])
def test_growth_over_calendar_years_extrapolates(rate, noise, rng):
    years = np.arange(1980.0, 2021)
    model = fit(years[:, None], 120 * np.exp(rate * (years - 1980)) * (1 + noise * rng.standard_normal(41)))
    assert model.predict([[2060]])[0] == pytest.approx(120 * np.exp(rate * 80), rel=1e-7 + 4 * noise)


def test_single_precision_counts_as_exact(rng):
    X, y = table("1.9*x1*exp(-x2)", rng, [(1, 3)] * 2)
    assert fit(X.astype(np.float32), y.astype(np.float32)).result_.stopped == "exact"


@pytest.mark.filterwarnings("ignore:The residuals")
@pytest.mark.parametrize("n_jobs", [1, 2])
def test_many_rows_in_single_precision_refute_a_series_that_each_allows(n_jobs, rng):
    X, y = table("x1/sqrt(1 - 1e-4*x2**2)", rng, [(1, 3), (0, 4)], 3000)
    model = SymbolicRegressor(work_limit=2 * n_jobs, n_jobs=n_jobs, random_state=0)
    found = model.fit(X.astype(np.float32), y.astype(np.float32)).sympy()
    assert is_law(found, "x1/sqrt(1 - 1e-4*x2**2)", X * [1, 20], 1e-3)


@pytest.mark.parametrize("seed", range(3))
def test_a_narrow_input_gets_no_idle_offset(seed):
    X, y = table("3*sqrt(x1*x2/5)", np.random.default_rng(seed), [(9.8, 10), (0.01, 0.1)], 500)
    law = SymbolicRegressor(work_limit=2, random_state=seed).fit(X, y).result_.law
    assert law.size <= 7 and law.predict([[1.0, 1.0]]) == pytest.approx([3 / 5**0.5], 1e-9), law


def test_operators_and_size_are_respected(rng):
    model = fit(*table("exp(x1)/x2", rng, [(1, 3)] * 2), work=0.6, operators=["+", "*"], max_size=13)
    for law in model.result_.front:
        assert law.sympy().is_polynomial() and law.size <= 13
    assert model.result_.law.r2 > 0.8


def test_guesses_are_fitted_shown_and_used(rng):
    law = "2.1*atan(0.7*x1*sinh(x2))/log(3.3 + x3*x1)"
    X, y = table(law, rng, [(0.5, 3)] * 3)
    model = fit(X, y, work=0.05, guesses=["C*x1", "C1*atan(C*x1*sinh(x2))/log(C + x3*x1)"])
    assert [guess.r2 > 0.999999 for guess in model.result_.guesses] == [False, True]
    assert is_law(model.sympy(), law, 2 * X)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"guesses": ["C*speed"]}, "unknown name 'speed'.*x1, x2"),
        ({"guesses": "zeta(x1)"}, "unknown function 'zeta'.*exp"),
        ({"guesses": ["log(-x1)"]}, "no value on some rows"),
        ({"operators": ["zeta"]}, "unknown operator 'zeta'.*sqrt"),
        ({"max_size": 0}, "max_size"),
        ({"time_limit": -1}, "time_limit"),
        ({"n_jobs": 0}, "n_jobs"),
    ],
)
def test_bad_options_are_named(options, message, rng):
    with pytest.raises(ValueError, match=message):
        fit(*table("x1", rng, [(1, 2)] * 2), **options)


@pytest.mark.filterwarnings("ignore:The residuals")
def test_one_seed_and_one_budget_give_one_result(rng):
    X, y = table("x1**x2*cos(x3*x1)/(x2 + tanh(x3))", rng, [(1, 3)] * 3)
    first, second = (fit(X, y, work=0.7, time_limit=limit) for limit in (0.01, 100))
    assert first.result_.stopped == "limit"
    assert [law.sympy() for law in first.result_.front] == [law.sympy() for law in second.result_.front]


def test_ctrl_c_returns_the_best_so_far(rng, monkeypatch):
    def interrupt(context):
        raise KeyboardInterrupt

    monkeypatch.setitem(schedule.SCHEDULE, "interrupt", schedule.Entry(interrupt, 1.0))
    model = fit(*table("3.3*x1*x2", rng, [(1, 9)] * 2, noise=0.01))
    assert model.result_.stopped == "interrupted"
    assert not (model.sympy() / sympy.sympify("x1*x2")).free_symbols


@pytest.mark.filterwarnings("ignore:The residuals")
def test_cores_share_a_budget_of_work_and_give_one_result(rng):
    X, y = table("x1**x2*cos(x3*x1)/(x2 + tanh(x3))", rng, [(1, 3)] * 3)
    first, second = (fit(X, y, work=0.8, n_jobs=2) for _ in range(2))
    assert [law.sympy() for law in first.result_.front] == [law.sympy() for law in second.result_.front]


@pytest.fixture(params=[helpers.in_a_thread, *[helpers.in_a_process] * (sys.platform == "linux")])
def is_helper(request, monkeypatch):
    monkeypatch.setattr(parallel, "helper", request.param)
    first = os.getpid(), threading.get_ident()
    return lambda: (os.getpid(), threading.get_ident()) != first


def test_a_helpers_error_reaches_the_caller(is_helper, rng, monkeypatch):
    def fails_in_helpers(context):
        if is_helper():
            raise MemoryError("in a helper")
        yield from ()

    monkeypatch.setattr(engine, "SCHEDULE", {"propose": schedule.Entry(fails_in_helpers, 1.0)})
    with pytest.raises(MemoryError, match="in a helper"):
        fit(*table("3.7*x1/x2", rng, [(1, 5)] * 2), work=0.1, n_jobs=2, catalogue=False)


@pytest.mark.parametrize("budget", [{"work_limit": 1.0}, {"time_limit": 120}])
def test_a_law_that_only_a_helper_finds_is_the_answer(budget, is_helper, rng, monkeypatch):
    def only_for_helpers(context):
        context.spend(1e-3)
        if is_helper():
            yield from questions.propose(context)
        else:
            context.spend(-1.99e-3 * ("time_limit" in budget))  # so that it cannot settle first

    monkeypatch.setattr(engine, "SCHEDULE", {"propose": schedule.Entry(only_for_helpers, 1.0)})
    X, y = table("3.7*x1/x2", rng, [(1, 5)] * 2)
    before = threading.active_count()
    model = SymbolicRegressor(n_jobs=3, random_state=0, **budget).fit(X, y)
    assert is_law(model.sympy(), "3.7*x1/x2", 9 * X) and threading.active_count() <= before + 1  # tqdm's monitor


def test_a_series_that_is_exact_to_rounding_gives_way_to_its_shorter_closed_form(rng):
    X, y = table("x1*tanh(2e-4*x2/x3)", rng, [(1, 3)] * 3)
    found = [SymbolicRegressor(work_limit=6, catalogue=False, random_state=seed).fit(X, y).sympy() for seed in range(6)]
    closed = [own for own in found if own.atoms(sympy.Function) and own.count(sympy.Symbol("x2")) == 1]
    assert len(closed) >= 5  # the rows cannot tell sin from tanh


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_under_gross_scatter_the_formula_predicts_the_mean(rng):
    X = rng.uniform(0, 1, (800, 2))
    mean = 2 + 8 * X[:, 0]
    model = SymbolicRegressor(work_limit=0.6, random_state=0).fit(X, mean * 2 * rng.beta(0.8, 0.8, len(X)))
    assert np.mean(model.predict(X) / mean) == pytest.approx(1, abs=0.08)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_short_wide_table_gets_its_regression(rng):
    X = rng.normal(10, 2, (36, 12))
    y = 40 + 2 * X[:, 1] - 1.5 * X[:, 4] + X[:, 9] + rng.normal(0, 1.5, len(X))
    found = SymbolicRegressor(work_limit=1.5, random_state=0).fit(X, y).sympy()
    assert found.free_symbols == set(sympy.symbols("x2 x5 x10")) and sympy.Poly(found).total_degree() == 1


@pytest.mark.parametrize(
    ("law", "ranges"),
    [
        ("(x1 + 0.3*x2)/sqrt(1 + 0.7*x2**2)", [(1, 3), (1, 3)]),  # its square is a ratio, whose root has an abs
        ("sqrt(tanh(1.3*x1))", [(0.05, 3)]),  # and this one is a ratio in exp
        ("x1/cosh(0.0003*x2)", [(1, 3), (0.01, 3)]),  # shorter series fit all rows but a few
    ],
)
def test_an_exact_law_comes_in_its_own_spelling(law, ranges, rng):
    found = SymbolicRegressor(work_limit=3, catalogue=False, random_state=0).fit(*table(law, rng, ranges, 400)).sympy()
    assert {type(call) for call in found.atoms(sympy.Function)} == {
        type(call) for call in sympy.sympify(law).atoms(sympy.Function)
    }
