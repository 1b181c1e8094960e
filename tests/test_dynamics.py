"""Time series: the integrator and the fit against SciPy's, the search on known systems, and its results."""

import pickle
import warnings

import numpy as np
import pandas as pd
import pytest
import sympy
from conftest import ROOT, config
from scipy.integrate import solve_ivp
from scipy.optimize import least_squares

import transformer4sr
from t4sr import DynamicsRegressor, SymbolicRegressor, fit_system, load_result, read_series
from t4sr.expression import operators as op
from t4sr.expression.evaluate import evaluate
from t4sr.inference.subsets import best_subsets
from t4sr.model.given import given_model
from t4sr.ode.integrator import Accuracy, Lanes, integrate
from t4sr.ode.registers import assembled
from t4sr.search.dynamics.rounds import SystemSearch

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
T = np.linspace(0, 8, 60)
x1, x2 = sympy.symbols("x1 x2")


def path(slopes, start, t=T):
    return solve_ivp(slopes, (t[0], t[-1]), start, "DOP853", t, rtol=1e-11, atol=1e-12).y.T


def noisy(y, level, seed=0):
    return y * (1 + level * np.random.default_rng(seed).standard_normal(y.shape))


def epidemic(t, x, beta=1.6, gamma=0.35):
    return [-beta * x[0] * x[1], beta * x[0] * x[1] - gamma * x[1]]


def terms(rate):
    return {term: float(c) for term, c in sympy.expand(rate).as_coefficients_dict().items()}


def search(*data, work=0.6, **options):
    fit = {key: options.pop(key) for key in ("runs", "inputs") if key in options}
    return DynamicsRegressor(work_limit=work, random_state=0, **options).fit(*data, **fit)


def one_lane(text, t, start, most_steps=10**5):
    model = given_model(text, [f"x{j + 1}" for j in range(len(start))])
    count, ones = len(start), np.ones(len(start))
    lanes = Lanes(t[:, None], np.empty((len(t), 4, 0, 1)), np.empty((0, count, 1)), np.c_[start], np.empty((0, 1)))
    return integrate(assembled(model.formula, count, count), lanes, Accuracy(ones, ones, 1e-10, most_steps))[0][..., 0]


@pytest.fixture(scope="module")
def outbreak():
    frame = pd.DataFrame(noisy(path(epidemic, [0.97, 0.03]), 0.02), columns=["S", "<b>I</b>"])
    return search(T, frame, catalogue=False)


def test_the_integrator_agrees_with_scipy():
    expected = path(lambda t, x: [x[1], 2 * (1 - x[0] ** 2) * x[1] - np.sin(x[0])], [2.0, 0.0])
    np.testing.assert_allclose(one_lane("(x2) + (2*(1 - x1**2)*x2 - sin(x1))", T, [2, 0]), expected, atol=1e-7)


@pytest.mark.parametrize("row", [row for row in op.OPERATORS if row.function], ids=lambda row: row.name)
def test_the_integrator_knows_every_function(row):
    text, t = f"{row.name}(x1/4{', 0.1' * (row.arity - 1)}) - x1", T / 20
    formula = given_model(text, ["x1"]).formula
    np.testing.assert_allclose(one_lane(text, t, [2.0]), path(lambda t, x: evaluate(formula, x[None]), [2.0], t), 1e-7)


@pytest.mark.parametrize("text", ["x1**2", "-1e9*(x1 - 2)", "sqrt(0.5 - x1)"])
def test_a_blow_up_stiffness_or_no_value_ends_the_path(text):
    assert np.isnan(one_lane(text, T, [1.0], most_steps=2000)[-1, 0])


def test_a_given_system_has_scipys_constants_and_errors():
    y = path(epidemic, [0.97, 0.03]) + 0.01 * np.random.default_rng(1).standard_normal((60, 2))
    result = fit_system("S' = -b*S*I, I' = b*S*I - g*I", T, pd.DataFrame(y, columns=["S", "I"]))
    found = least_squares(lambda p: (path(lambda t, x: epidemic(t, x, *p[:2]), p[2:]) - y).ravel(), [1, 0.3, 1, 0.05])
    errors = np.sqrt(np.diag(np.linalg.inv(found.jac.T @ found.jac)) * 2 * found.cost / 116)
    ours = pd.concat([result.law.constants, result.starts])
    assert list(result.law.constants.index) == ["b", "g"]
    assert (np.abs(ours.value - found.x) < 0.5 * errors).all() and np.allclose(ours.error, errors, rtol=0.15)


def test_intervals_cover_the_truth():
    clean = path(epidemic, [0.97, 0.03], T[::2])
    tables = (
        fit_system({"x1": "-b*x1*x2", "x2": "b*x1*x2 - g*x2"}, T[::2], noisy(clean, 0.05, s)).law.constants
        for s in range(25)
    )
    assert np.mean([(table.low < [1.6, 0.35]) & (table.high > [1.6, 0.35]) for table in tables]) >= 0.86


def test_subsets_are_found_where_the_greedy_choice_fails():
    rng = np.random.default_rng(0)
    a, b, c = rng.standard_normal((3, 40))
    library = np.vstack([a + 0.02 * b, a, b + 0.3 * c, b + 0.3 * rng.standard_normal((12, 40))])
    best = best_subsets(library, b, np.ones(15), lambda squares: 20 * np.log(squares + 1e-20), 30, 4)[0]
    assert sorted(best[1]) == [0, 1] and np.allclose(np.abs(best[2]), 50)


def test_two_constants_that_are_only_near_each_other_are_tied_in_a_rival(outbreak):
    S, I = sympy.Symbol("S"), sympy.Symbol("<b>I</b>")  # noqa: E741
    first, second = map(terms, outbreak.sympy())
    assert first == pytest.approx({S * I: -1.6}, 0.02) and second == pytest.approx({S * I: 1.6, I: -0.35}, 0.02)
    tied = outbreak.result_.rivals[0]
    assert len(outbreak.result_.law.constants) == 3 and len(tied.constants) == 2 and 0.1 < tied.support < 1


def test_a_total_that_the_data_conserve_is_conserved():
    y = path(epidemic, [0.97, 0.03])
    model = search(T, np.c_[y, 1 - y.sum(axis=1)] + 0.005 * np.random.default_rng(0).standard_normal((60, 3)))
    assert sympy.expand(sum(model.sympy())) == 0
    assert sorted(np.abs(model.result_.law.constants.value)) == pytest.approx([0.35, 1.6], 0.02)


def test_a_simulation_from_a_new_start_lies_in_its_band(outbreak):
    found, std = outbreak.simulate(T, {"S": 0.6, "<b>I</b>": 0.2}, return_std=True)
    truth = path(epidemic, [0.6, 0.2])
    assert np.mean(np.abs(noisy(truth, 0.02, 5) - found) < 2 * std) > 0.88 and np.median(std / truth) < 0.04
    np.testing.assert_allclose(outbreak.simulate(T[30:]), path(epidemic, [0.97, 0.03])[30:], rtol=0.03)


def test_a_result_saves_loads_and_pickles(outbreak, tmp_path):
    outbreak.result_.save(tmp_path / "result.json")
    for again in (load_result(tmp_path / "result.json"), pickle.loads(pickle.dumps(outbreak)).result_):
        assert repr(again) == repr(outbreak.result_)
        np.testing.assert_array_equal(again.simulate(T, None, True), outbreak.simulate(T, None, True))
    assert repr(pickle.loads(pickle.dumps(outbreak.result_.law))) == repr(outbreak.result_.law)


def test_a_system_of_format_1_opens():
    result = load_result(ROOT / "tests" / "fixtures" / "system_format_1.json")
    np.testing.assert_allclose(result.simulate(T, [0.6, 0.2]), path(epidemic, [0.6, 0.2]), rtol=0.03)


def test_names_stay_text_in_the_report(outbreak, tmp_path):
    outbreak.result_.report(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text("utf-8")
    assert "<b>I" not in page and "&lt;b&gt;I" in page and "phase portrait" in page


def test_a_named_rate_law_has_its_customary_constants():
    t = np.linspace(0, 30, 40)
    law = search(t, noisy(path(lambda t, x: -0.9 * x / (4 + x), [15.0], t), 0.01)).result_.law
    assert "Michaelis" in law.names[0] and sorted(law.constants.value) == pytest.approx([0.9, 4], rel=0.05)


def test_a_constant_inside_a_function_is_found_in_clean_data():
    model = search(T, path(lambda t, x: 2 * np.exp(-0.7 * x) - 0.3, [-1.0]), work=2, catalogue=False)
    assert model.result_.stopped == "exact"
    assert float(model.sympy()[0].subs(x1, 9.0)) == pytest.approx(2 * np.exp(-6.3) - 0.3, rel=1e-3)


def test_a_pendulum_from_its_angle_alone():
    t = np.linspace(0, 10, 150)
    angle = noisy(path(lambda t, x: [x[1], -4 * np.sin(x[0]) - 0.3 * x[1]], [2.4, 0], t)[:, 0], 0.01)
    (rate,) = search(t, angle, order=2).sympy()
    assert terms(rate) == pytest.approx({sympy.sin(x1): -4, sympy.Symbol("x1_dot"): -0.3}, rel=0.02)


def test_runs_with_gaps_uneven_times_and_dates():
    rng, days = np.random.default_rng(2), np.sort(np.r_[0, np.random.default_rng(3).uniform(0, 8, 39)])
    y = noisy(np.vstack([path(epidemic, start, days) for start in ([0.97, 0.03], [0.5, 0.3])]), 0.01)
    y[rng.random(y.shape) < 0.2] = np.nan
    dates = pd.Timestamp("2020-03-01") + pd.to_timedelta(np.tile(days, 2), "D")
    model = search(dates, y, runs=np.repeat(["a", "b"], 40), catalogue=False)
    assert terms(model.sympy()[1]) == pytest.approx({x1 * x2: 1.6, x2: -0.35}, rel=0.02)
    assert model.result_.starts.value["b"].tolist() == pytest.approx([0.5, 0.3], rel=0.03)
    np.testing.assert_allclose(model.simulate(dates[:40]), path(epidemic, [0.97, 0.03], days), rtol=0.03)


def test_a_measured_input_drives_the_system():
    heat = pd.DataFrame({"P": np.sin(T) ** 2})
    y = noisy(path(lambda t, x: 3 * np.sin(t) ** 2 - 0.8 * x, [1.0]), 0.01)
    model = search(T, y, inputs=heat, catalogue=False)
    assert terms(model.sympy()[0]) == pytest.approx({sympy.Symbol("P"): 3, x1: -0.8}, rel=0.02)
    np.testing.assert_allclose(model.simulate(T, [0], inputs=np.ones(60))[-1], 3 / 0.8, rtol=0.02)
    with pytest.raises(ValueError, match="give inputs"):
        model.simulate(T, [0])


@pytest.mark.parametrize("autonomous", [True, False])
def test_time_enters_only_when_asked(autonomous):
    (rate,) = search(T, path(lambda t, x: -0.1 * t * x, [2.0]), autonomous=autonomous, work=0.3).sympy()
    assert (sympy.Symbol("t") in rate.free_symbols) != autonomous


def test_a_guess_is_weighed_and_operators_hold():
    y, guess = noisy(path(epidemic, [0.97, 0.03]), 0.02), "x1' = -k*x1, x2' = k*x1 - g*x2"
    result = search(T, y, guesses=[guess], operators=["+"], work=0.3).result_
    assert list(result.guesses[0].constants.index) == ["k", "g"] and result.guesses[0].support < 1e-6
    assert all(rate.is_polynomial() for law in [result.law, *result.rivals] for rate in law.sympy())


def test_a_template_frames_the_rates_and_shares_its_names():
    y = noisy(path(epidemic, [0.97, 0.03]), 0.01)
    result = search(T, y, template="x1' = -b*x1*x2, x2' = b*x1*x2 + f(x2); b > 0").result_
    assert all(list(law.constants.index).count("b") == 1 for law in [result.law, *result.rivals])
    assert terms(result.law.sympy()[1]) == pytest.approx({x1 * x2: 1.6, x2: -0.35}, rel=0.02)


def test_rivals_part_from_the_advised_start():
    t = np.linspace(0, 3, 25)
    result = search(t, noisy(path(lambda t, x: 0.5 * x * (1 - x / 12), [1.0], t), 0.03, 1)).result_
    start = list(result.next_start.values())
    gaps = (np.abs(result.law.simulate(t, s) - result.rivals[0].simulate(t, s)) for s in (start, [1.0]))
    there, here = map(np.nanmax, gaps)  # a rival may blow up on the way
    assert there > 5 * here > 0


def test_a_start_goes_by_its_names():
    pelts = read_series(ROOT / "examples" / "pelts.csv", "Year")
    result = fit_system("Hare' = a*Hare - b*Hare*Lynx, Lynx' = c*Hare*Lynx - d*Lynx", pelts.t, pelts.states)
    assert result.simulate([0, 1], pd.Series({"lynx": 4, "hare": 40}))[0].tolist() == [40, 4]
    with pytest.raises(ValueError, match="each of Hare, Lynx"):
        result.simulate([0, 1], pd.Series({"fox": 4, "rabbit": 40}))


def test_the_command_and_python_have_the_same_options():
    keys = config().INFER
    for model in (DynamicsRegressor(), SymbolicRegressor()):
        shared = {name: value for name, value in model.get_params().items() if name in keys and name != "n_jobs"}
        assert shared == {name: keys[name] for name in shared} and "max_size" in shared
    with pytest.raises(ValueError, match="dimensional_constants is for tables"):
        transformer4sr.inference(config("INFER.time=t", "INFER.dimensional_constants=false"))


def test_ten_states_and_a_long_series():
    rates, t = np.linspace(0.4, 1.3, 10), np.linspace(0, 12, 700)
    y = path(lambda t, x: np.roll(rates * x, 1) - rates * x, np.arange(10.0) % 4 + 0.5, t)
    law = search(t, y, catalogue=False).result_.law
    assert sorted(np.abs(law.constants.value)) == pytest.approx(rates, rel=1e-4)


def test_one_seed_and_work_limit_give_one_result():
    y = noisy(path(epidemic, [0.97, 0.03]), 0.05)
    assert repr(search(T, y, work=0.3).result_) == repr(search(T, y, work=0.3).result_)


def test_ctrl_c_keeps_the_best_so_far(monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(SystemSearch, "_add_waves", interrupt)
    result = search(T, noisy(path(epidemic, [0.97, 0.03]), 0.02)).result_
    assert result.stopped == "interrupted" and result.law.r2 > 0.99


def test_pure_noise_is_called_that():
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        search(T, 5 + np.random.default_rng(0).standard_normal(60), work=0.3)
    assert any("explains little" in str(warning.message) for warning in caught)


@pytest.mark.parametrize(
    ("t", "y", "options", "message"),
    [
        (T[::-1], T, {}, "time goes backwards at row 1"),
        (T[:5], T[:5], {}, "too few rows: x1 has 5 times"),
        (T, np.ones((60, 13)) * T[:, None], {}, "13 states, and the limits are 1 and 12"),
        (T, T[1:], {}, "lengths differ"),
        (T, np.ones(60), {}, "never changes"),
        (T, ["a"] * 60, {}, "real numbers"),
        (np.r_[T[:-1], np.nan], T, {}, "none missing"),
        (T, T, {"order": 3}, "order must be 1 or 2"),
        (T, T, {"guesses": ["y' = a*x1"]}, "must be one of the states x1"),
        (T, T, {"guesses": ["x1' = a) + (b*x1"]}, "cannot read the formula"),
        (T, T, {"template": "x1'' = f(x1)"}, "write x1' ="),
    ],
)
def test_bad_input_is_named(t, y, options, message):
    with pytest.raises(ValueError, match=message):
        search(t, y, **options)
