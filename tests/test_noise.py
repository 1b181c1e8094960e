import numpy as np
import pytest
import sympy
from formulas import is_law, table
from scipy import stats
from scipy.optimize import curve_fit

from t4sr import SymbolicRegressor, fit_formula


def fit(X, y, work=1.0, sample_weight=None, **options):
    return SymbolicRegressor(work_limit=work, random_state=0, **options).fit(X, y, sample_weight)


@pytest.mark.parametrize(("relative", "additive"), [(0.02, 0), (0, 0.5), (0.02, 0.2)])
def test_the_kind_of_noise_is_inferred(relative, additive, rng):
    x = np.geomspace(0.3, 30, 300)[:, None]
    truth = 1.37 * x[:, 0] ** 2
    deviation = np.hypot(relative * truth, additive)
    model = fit(x, truth + deviation * rng.standard_normal(300))
    assert is_law(model.sympy(), "1.37*x1**2", 10 * x, 0.01)
    np.testing.assert_allclose(model.predict(x, return_std=True)[1], deviation, 0.5)


@pytest.mark.parametrize("noise", [0.01, 0.0])
def test_outliers_are_reported_and_change_nothing(noise, rng):
    X, y = table("4.3*x1/(1.9 + x1)", rng, [(0.2, 12)], rows=80, noise=noise)
    y[[5, 31, 62]] *= [2, 0.3, -1]
    model = fit(X, y)
    assert model.result_.outliers == [5, 31, 62]
    assert is_law(model.sympy(), "4.3*x1/(1.9 + x1)", 10 * X, 0.02)


def test_weights_are_inverse_variances(rng):
    x, deviation = np.linspace(1, 9, 60), np.tile([0.01, 3.0], 30)
    y = 1.234 * x + 5.67 + deviation * rng.standard_normal(60)
    expected, covariance = curve_fit(lambda x, c, a: c + a * x, x, y, sigma=deviation)
    constants = fit(x[:, None], y, sample_weight=deviation**-2).result_.law.constants.sort_values("value")[::-1]
    np.testing.assert_allclose(constants["value"], expected, 1e-6)
    np.testing.assert_allclose(constants["error"], np.sqrt(covariance.diagonal()), 1e-4)


@pytest.mark.parametrize("seed", range(4))
def test_pure_noise_gives_a_constant_unless_a_regression_is_significant(seed):
    rng, rows, width = np.random.default_rng(seed), 15 + 40 * seed, 1 + seed
    x, y = rng.random((rows, width)), rng.normal(seed, 1, rows)
    left = np.linalg.lstsq(np.c_[x, np.ones(rows)], y, rcond=None)[1][0]
    p = stats.f.sf((rows * y.var() / left - 1) * (rows - width - 1) / width, width, rows - width - 1)
    with pytest.warns(UserWarning, match="Nothing fits" if p > 0.05 else "explains little|Nothing fits"):
        result = fit(x, y).result_
    as_likely = [law for law in [result.law, *result.rivals] if law.support > 0.8]
    assert any(law.sympy().free_symbols for law in as_likely) == (p < 0.05)


def test_six_planets_give_keplers_law():
    # Semi-major axes in AU and sidereal periods in years, as in any table of the solar system.
    axes, periods = [0.387, 0.723, 1.0, 1.524, 5.203, 9.537], [0.2408, 0.6152, 1.0, 1.8808, 11.862, 29.457]
    law = fit(np.array(axes)[:, None], periods).sympy()
    assert not (law / sympy.Symbol("x1") ** sympy.Rational(3, 2)).free_symbols


def test_the_search_stops_when_only_noise_is_left(rng):
    assert fit(*table("2.3*x1*x2", rng, [(1, 9)] * 2, noise=0.01), work=30).result_.stopped == "settled"


def test_structure_in_the_residuals_is_a_warning(rng):
    with pytest.warns(UserWarning, match="structure along x1"):
        fit(*table("x1 + sin(2*x1)", rng, [(1, 9)], noise=0.001), work=0.3, max_size=3)


def test_rivals_disagree_at_the_next_measurement(rng):
    x = np.linspace(1, 2, 12)[:, None]
    result = fit(x, 3.1 * np.log(1 + x[:, 0]) + 0.04 * rng.standard_normal(12)).result_
    assert result.rivals and all(0 < rival.support < 1 for rival in result.rivals)
    assert all(rival.rmse < 3 * result.law.rmse for rival in result.rivals)
    at = result.next_measurement["x1"]
    gaps = sum(np.abs(rival.predict([[at], [1.5]]) - result.predict([[at], [1.5]])) for rival in result.rivals)
    assert 0.79 < at < 2.21 and gaps[0] > gaps[1]


@pytest.mark.parametrize("start", [{"a": 1, "k": 1, "c": 0}, None, {"k": 1}])
def test_a_given_formula_matches_scipy(start, rng):
    def law(x, a, k, c):
        return a * k * np.exp(-k * x) + c

    x = np.linspace(0, 6, 40)
    y = law(x, 30, 0.7, 2) + 0.1 * rng.standard_normal(40)
    expected, covariance = curve_fit(law, x, y, [30, 1, 1])
    constants = fit_formula("a*k*exp(-k*x1) + c", x[:, None], y, start).law.constants.loc[["a", "k", "c"]]
    np.testing.assert_allclose(constants["value"], expected, 1e-6)
    np.testing.assert_allclose(constants["error"], np.sqrt(covariance.diagonal()), 1e-4)


@pytest.mark.parametrize("noise", ["additive", "relative", "auto"])
def test_intervals_cover_the_truth(noise, rng):
    x, covered = np.linspace(0.5, 8, 25), []
    truth = 5 * x / (2 + x)
    for _ in range(250):
        y = truth + 0.03 * (truth if noise == "relative" else 3) * rng.standard_normal(25)
        constants = fit_formula("v*x1/(K + x1)", x[:, None], y, {"v": 4, "K": 1}, noise=noise).law.constants
        covered.append((constants["low"] < [5, 2]) & (constants["high"] > [5, 2]))
    assert 0.92 < np.mean(covered) < 0.98


def test_a_given_formula_needs_more_rows_than_constants():
    with pytest.raises(ValueError, match="too few rows"):
        fit_formula("a + b*x1 + c*x1**2 + d*x1**3", [[1], [2], [3], [4]], [1, 2, 4, 9])


def test_a_simpler_form_that_holds_up_is_not_crowded_out_of_the_rivals():
    x, noise = np.linspace(0.1, 2.2, 26), np.random.default_rng(0).normal(0, 0.14, 26)
    result = fit(x[:, None], 90 / (x**2 + 9) + noise, work=2).result_
    *likeliest, simplest = result.rivals
    assert simplest.support < min(0.05, likeliest[-1].support) and simplest.size < result.law.size
