"""Errors and limits under noise that is not plain, against dense linear algebra, SciPy's optimisers and R's values."""

import pickle

import numpy as np
import pandas as pd
import pytest
from conftest import CASES, search
from scipy import optimize, stats

from t4sr import DynamicsRegressor, SymbolicRegressor, fit_formula, load_result, read_table

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
DECAY = "A*exp(-k*x)"


def case(name, **options):
    return read_table(CASES / f"{name}.csv", **options)


def found(result):
    return [own.name for own in result.law._posterior.noise.structures]


def holds(result, name, truth):
    return result.law.constants.loc[name, "low"] < truth < result.law.constants.loc[name, "high"]


def wandering(rng, count, correlation):
    noise = rng.standard_normal(count)
    for i in range(1, count):
        noise[i] = correlation * noise[i - 1] + np.sqrt(1 - correlation**2) * noise[i]
    return noise


def table_with(structure, rng):
    """A line, whose rows are shuffled."""
    x = np.tile(np.repeat(np.linspace(1, 9, 20), 3 if structure == "replicates" else 1), 3)
    groups = np.repeat([0, 1, 2], len(x) // 3)
    noise = {
        "replicates": lambda: np.repeat(rng.standard_normal(60), 3) + 0.3 * rng.standard_normal(180),
        "drifting": lambda: wandering(rng, 60, 0.85),
        "growing": lambda: x**1.5 / 9 * rng.standard_normal(60),
        "by_group": lambda: np.take([0.2, 0.2, 2], groups) * rng.standard_normal(60),
    }[structure]()
    return pd.DataFrame({"x": x, "y": 1 + (2 + groups) * x + 0.3 * noise, "g": groups}).sample(frac=1, random_state=0)


def dense_covariance(result, rows):
    """Of the noise that the result reports."""
    noise, (x, g) = result.law._posterior.noise, rows[["x", "g"]].to_numpy().T
    sizes, correlation = noise.std(result.predict(rows), rows.g.to_numpy()), np.eye(len(rows))
    for own in filter(lambda own: own.is_correlation, noise.structures):
        steps = np.abs(np.subtract.outer(*[np.unique(x, return_inverse=True)[1]] * 2))
        shared = getattr(own, "correlation", 0.0) ** steps * np.equal.outer(g, g)
        correlation = own.share * shared + (1 - own.share) * correlation
    return np.outer(sizes, sizes) * correlation, np.column_stack([*(x * (g == j) for j in range(3)), 1 + 0 * x])


def estimates(law):
    return [
        np.append(by_group["a"], law.constants[key])
        for by_group, key in [(law.group_constants, "value"), (law.group_errors, "error")]
    ]


@pytest.mark.parametrize("structure", ["replicates", "drifting", "growing", "by_group"])
def test_by_default_values_are_least_squares_and_errors_are_its_sandwich(structure, rng):
    rows = table_with(structure, rng)
    result = fit_formula("a*x + b", rows[["x"]], rows.y, groups=rows.g, varying=["a"])
    assert structure in found(result) and "The errors allow for that" in repr(result)
    covariance, design = dense_covariance(result, rows.assign(group=rows.g))
    influence, (values, errors) = np.linalg.pinv(design), estimates(result.law)
    np.testing.assert_allclose(values, influence @ rows.y, 1e-7)
    np.testing.assert_allclose(errors, np.sqrt((influence @ covariance @ influence.T).diagonal()), 1e-5)
    assert not found(fit_formula("a*x + b", rows[["x"]], rows.y, groups=rows.g, varying=["a"], noise="additive"))


@pytest.mark.parametrize("structure", ["replicates", "drifting", "by_group"])
def test_a_named_structure_gives_generalised_least_squares(structure, rng):
    rows = table_with(structure, rng)
    result = fit_formula("a*x + b", rows[["x"]], rows.y, groups=rows.g, varying=["a"], noise=structure)
    covariance, design = dense_covariance(result, rows.assign(group=rows.g))
    of_constants, (values, errors) = (
        np.linalg.inv(design.T @ np.linalg.solve(covariance, design)),
        estimates(result.law),
    )
    np.testing.assert_allclose(values, of_constants @ design.T @ np.linalg.solve(covariance, rows.y), 1e-6)
    np.testing.assert_allclose(errors, np.sqrt(of_constants.diagonal()), 1e-5)
    assert found(search(rows[["x"]], rows.y, rows.g, 0.3, noise=structure)) == [structure]


def test_plain_noise_is_seldom_given_a_structure(rng):
    X = pd.DataFrame({"x": np.repeat(np.linspace(0, 5, 15), 2)})
    results = [fit_formula(DECAY, X, 5 * np.exp(-0.6 * X.x) + rng.normal(0, 0.1, 30)) for _ in range(100)]
    assert sum(bool(found(result)) for result in results) < 12


@pytest.mark.parametrize("name", ["triplicates", "autocorrelated"])
def test_shared_errors_widen_the_interval(name):
    assert holds(fit_formula(DECAY, case(name)), "k", 0.6)
    assert not holds(fit_formula(DECAY, case(name), noise="additive"), "k", 0.6)


def test_triplicates_get_the_form_of_their_means():
    assert search(case("triplicates_form"), work_limit=0.3).law.name == "Exponential decay"


def test_a_noisy_group_changes_neither_what_varies_nor_the_outliers():
    result = search(case("noisy_group", group="g"), work_limit=0.3)
    assert list(result.law.group_constants) == ["Vmax"] and not result.outliers


def test_limits_give_tobins_estimate():
    table = case("censored_line")
    x, y, is_limit = table.X.x, table.y, table.censored != 0

    def loss(values):
        normal = stats.norm(values[0] * x + values[1], np.exp(values[2]))
        return -np.where(is_limit, normal.logcdf(y), normal.logpdf(y)).sum()

    best, steps = optimize.minimize(loss, [0.5, 1, 0], tol=1e-10).x, 1e-4 * np.eye(3)
    curvature = [
        [sum(u * v * loss(best + u * a + v * b) for u in (1, -1) for v in (1, -1)) / 4e-8 for a in steps] for b in steps
    ]
    for result in (fit_formula("a*x + b", table), fit_formula("a*x + b", table.X, table.y)):
        np.testing.assert_allclose(result.law.constants["value"], best[:2], 1e-4)
        np.testing.assert_allclose(
            result.law.constants["error"], np.sqrt(np.linalg.inv(curvature).diagonal()[:2]), 1e-3
        )
    assert result.law.aicc == pytest.approx(2 * loss(best) + 6 + 24 / (len(y) - 4))
    law = SymbolicRegressor(work_limit=0.3, random_state=0).fit(table.X, table.y).result_.law
    np.testing.assert_allclose(law.predict([[0.0], [1.0]]), [best[1], best[0] + best[1]], 1e-3)


def test_limits_follow_the_target_through_slices_and_functions():
    table = case("censored_line")
    for change, side in ((np.log, 1), (lambda y: 1 / y, -1), (lambda y: y, 1)):
        rows = table.X.x.to_numpy() > 1
        stated = fit_formula(
            "a*x + b", table.X[rows], change(table.y[rows].to_numpy()), censored=side * table.censored[rows]
        )
        assert repr(fit_formula("a*x + b", table.X[rows], change(table.y[rows])).law) == repr(stated.law)
    with pytest.raises(ValueError, match="were read as limits"):
        fit_formula("a*x + b", table.X, np.cos(table.y))


def test_limits_in_groups_under_relative_noise(rng):
    x, groups = np.tile(np.linspace(0, 9, 30), 3), np.repeat([0, 1, 2], 30)
    y = (5 + 5 * groups) * np.exp(-0.6 * x + 0.1 * rng.standard_normal(90))
    data, stated = (pd.DataFrame({"x": x}), np.maximum(y, 0.2)), {"groups": groups, "censored": -1 * (y < 0.2)}
    assert holds(fit_formula(DECAY, *data, varying=["A"], **stated), "k", 0.6)
    law = SymbolicRegressor(work_limit=0.5, random_state=0).fit(*data, **stated).result_.law
    assert law.predict([[9.0]], groups=0) == pytest.approx(5 * np.exp(-5.4), 0.15)


def test_errors_in_x_give_the_orthogonal_fit(rng):
    true, sx = np.linspace(0, 5, 25), rng.uniform(0.05, 0.2, 25)
    x, y = true + sx * rng.standard_normal(25), 5 * np.exp(-0.6 * true) + rng.normal(0, 0.05, 25)
    whole = optimize.least_squares(
        lambda p: np.append((p[0] * np.exp(-p[1] * p[2:]) - y) / 0.05, (p[2:] - x) / sx),
        [5, 0.6, *x],
        xtol=1e-14,
        ftol=1e-14,
    )
    stated = {"sample_weight": np.full(25, 400.0), "x_uncertainty": {"x": sx}}
    law = fit_formula(DECAY, pd.DataFrame({"x": x}), y, absolute_sigma=True, **stated).law
    np.testing.assert_allclose(law.constants["value"], whole.x[:2], 1e-5)
    np.testing.assert_allclose(
        law.constants["error"], np.sqrt(np.linalg.inv(whole.jac.T @ whole.jac).diagonal()[:2]), 1e-3
    )
    assert law.chi_squared == pytest.approx(2 * whole.cost)
    searched = SymbolicRegressor(work_limit=0.3, random_state=0).fit(pd.DataFrame({"x": x}), y, **stated).result_.law
    np.testing.assert_allclose(searched.constants["value"], whole.x[:2], 1e-4)


def test_counts_out_of_totals_agree_with_r():
    """Finney's rotenone assay; glm(cbind(affected, total - affected) ~ log(dose), binomial)."""
    X, affected, total = pd.DataFrame({"dose": [10.2, 7.7, 5.1, 3.8, 2.6]}), [44, 42, 24, 16, 6], [50, 49, 46, 48, 50]
    law = fit_formula("1/(1 + (LD50/dose)**n)", X, affected, trials=total).law
    np.testing.assert_allclose(law.constants[["value", "error"]], [[4.82892, 0.249582], [3.10355, 0.387718]], 1e-4)
    assert law.aicc == pytest.approx(-2 * stats.binom.logpmf(affected, total, law.predict(X)).sum() + 4 + 6)
    model = SymbolicRegressor(work_limit=0.3, random_state=0).fit(X, affected, trials=total)
    predicted = model.predict(pd.DataFrame({"dose": [0.01, 4.83, 1e3]}))
    assert 0 <= predicted[0] < 0.1 and abs(predicted[1] - 0.5) < 0.06 and 0.8 < predicted[2] <= 1


def test_outcomes_are_never_taken_for_copies():
    law = fit_formula("1/(1+exp(-s*(dose-m)))", case("even_deaths"), noise="binomial").law
    assert law.constants.loc["s", "error"] == pytest.approx(0.216, abs=0.001)


def test_overdispersion_counts_only_where_it_is_significant(rng):
    X = pd.DataFrame({"x": np.linspace(0, 3, 40)})
    for shape, is_scaled in ((1e9, False), (5, True)):
        y = rng.poisson(80 * np.exp(-0.6 * X.x) * rng.gamma(shape, 1 / shape, 40))
        law = fit_formula("exp(a - k*x)", X, y, noise="poisson").law
        mean, design = law.predict(X), np.column_stack([np.ones(40), X.x])
        variances = np.linalg.inv(design.T * mean @ design).diagonal() * (
            np.sum((y - mean) ** 2 / mean) / 38 if is_scaled else 1
        )
        np.testing.assert_allclose(law.constants["error"], np.sqrt(variances), 1e-6)


BOD = pd.DataFrame({"t": [1, 2, 3, 4, 5, 7.0]}), [8.3, 10.3, 19, 16, 15.6, 19.8]


def test_profile_limits_agree_with_r_also_after_saving(tmp_path):
    """Marske's oxygen demand; confint(nls(demand ~ A*(1 - exp(-k*Time)), BOD))."""
    result = fit_formula("A*(1 - exp(-k*t))", *BOD, noise="additive")
    result.save(tmp_path / "result.json")
    for law in (result.law, load_result(tmp_path / "result.json").law, pickle.loads(pickle.dumps(result.law))):
        np.testing.assert_allclose(
            law.constants[["low", "high"]], [[14.0845, 38.4825], [0.135624, 1.81013]], 0.003, 0.005
        )
        half_life, k = law.derive("log(2)/k").iloc[0], law.constants.loc["k"]
        assert (half_life.low, half_life.high) == pytest.approx((np.log(2) / k.high, np.log(2) / k.low), 5e-3)


def test_the_limits_of_an_unknown_are_profile_limits():
    law, (X, y) = fit_formula("A*(1 - exp(-k*t))", *BOD, noise="additive").law, BOD
    least, (row,) = len(y) * law.rmse**2, law.invert([12.0]).itertuples()
    for t in (row.low, row.high):
        through = optimize.least_squares(lambda k, t=t: 12 * np.expm1(-k * X.t) / np.expm1(-k * t) - y, [0.5])
        assert (2 * through.cost / least - 1) * 4 == pytest.approx(stats.f.ppf(0.95, 1, 4), 5e-3)


def test_a_half_life_is_never_negative(rng):
    for rows in (8, 3000):  # the second is fitted on more rows than a result keeps
        x = np.linspace(0, 1, rows)
        law = fit_formula(
            DECAY, pd.DataFrame({"x": x}), np.exp(-0.1 * x) + 0.03 * rows**0.5 * np.cos(2.9 * np.arange(rows))
        ).law
        half_life = law.derive("log(2)/k").iloc[0]
        assert law.constants.loc["k", "low"] < 0 < half_life.low < half_life.value < half_life.high == np.inf


def test_lack_of_fit_is_the_replicates_test(rng):
    x = np.repeat(np.arange(6.0), 3)
    y = x + 0.05 * x**2 + rng.normal(0, 0.2, 18)
    result = fit_formula("a*x + b", pd.DataFrame({"x": x}), y)
    within, left = 2 * y.reshape(6, 3).var(axis=1, ddof=1).sum(), 18 * result.law.rmse**2
    assert result.lack_of_fit == pytest.approx(stats.f.sf((left - within) / 4 / (within / 12), 4, 12))
    assert result.law.aicc == pytest.approx(18 * np.log(2 * np.pi * np.e * left / 18) + 6 + 24 / 14)
    assert fit_formula("a*x + b", pd.DataFrame({"x": x[::3]}), y[::3]).lack_of_fit is None


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"censored": [2] * 6}, "censored must be -1"),
        ({"censored": [True] + [False] * 5}, "the side of each limit"),
        ({"censored": [-1] * 4 + [0, 0]}, "2 are not limits"),
        ({"censored": [0]}, "each of the 6 rows"),
        ({"censored": [-1] + [0] * 5, "noise": "poisson"}, "limits of detection need"),
        ({"trials": 3}, "from 0 to its trials; row 3"),
        ({"trials": 9, "noise": "relative"}, "trials are for binomial"),
        ({"noise": "binomial"}, "totals in trials"),
        ({"x_uncertainty": {"z": 1}}, "names 'z'"),
        ({"x_uncertainty": {"x": -1}}, "0 or more"),
        ({"x_uncertainty": {"x": 1}, "noise": "relative"}, "x_uncertainty states the noise"),
        ({"noise": "replicates"}, "needs rows with the same inputs"),
        ({"noise": "by_group"}, "needs two groups"),
        ({"noise": "growing"}, "unknown noise"),
    ],
)
def test_what_cannot_be_is_refused(options, message):
    X, y = pd.DataFrame({"x": np.arange(6.0)}), [1, 2, 2, 4, 5, 7]
    with pytest.raises(ValueError, match=message):
        fit_formula("a*x + b", X, y, **options)
    with pytest.raises(ValueError, match=message):
        SymbolicRegressor(noise=options.get("noise")).fit(X, y, **{k: v for k, v in options.items() if k != "noise"})


def test_a_series_takes_the_noise_that_is_named(rng):
    t = np.linspace(0, 5, 40)
    y = 5 * np.exp(-0.6 * t) + rng.normal(0, 0.02, 40)
    assert "% of" in repr(DynamicsRegressor(work_limit=0.3, noise="relative", random_state=0).fit(t, y).result_)
    with pytest.raises(ValueError, match="others are for tables"):
        DynamicsRegressor(noise="replicates").fit(t, y)


def test_a_death_among_the_controls_is_named_and_ruins_nothing():
    X, dead = pd.DataFrame({"x": [0, 1, 2, 4, 8.0]}), np.array([1, 1, 5, 12, 18])
    result, without = (fit_formula("1/(1 + (L/x)**n)", X[first:], dead[first:], trials=20) for first in (0, 1))
    np.testing.assert_allclose(result.law.constants, without.law.constants, 1e-3)
    assert "rules out what was counted in rows 0" in result.warnings[0]


def test_two_structures_leave_the_freedom_of_the_samples(rng):
    x = np.repeat(np.geomspace(0.05, 12, 12), 2)
    y = 2.4 * x / (4 + x) * (1 + np.repeat(rng.normal(0, 0.08, 12), 2) + rng.normal(0, 0.01, 24))
    result = fit_formula("V*x/(K + x)", pd.DataFrame({"x": x}), y)
    assert found(result) == ["growing", "replicates"] and result.law._posterior.freedom == 10


def test_lack_of_fit_keeps_its_level_where_the_scatter_grows(rng):
    X = pd.DataFrame({"x": np.repeat(0.05 * 2.0 ** np.arange(9), 2)})
    results = [fit_formula("V*x/(K + x)", X, 2.4 * X.x / (4 + X.x) * rng.normal(1, 0.05, 18)) for _ in range(100)]
    assert sum(result.lack_of_fit < 0.05 for result in results) <= 11


def test_errors_of_x_that_explain_too_much_still_stand(rng):
    x = np.arange(20.0)
    law = fit_formula("a*x + b", pd.DataFrame({"x": x}), 2 * x + rng.normal(0, 0.1, 20), x_uncertainty={"x": 1.0}).law
    assert law.constants.loc["a", "error"] == pytest.approx(2 / np.linalg.norm(x - x.mean()), 0.02)


def test_a_group_wholly_under_the_limit_borrows(rng):
    x, groups = np.tile(np.geomspace(0.02, 1.1, 12), 2), np.repeat([0, 1], 12)
    y = np.where(groups, 40, 210 * x / (0.06 + x) + rng.normal(0, 8, 24))
    result = fit_formula("Michaelis-Menten", pd.DataFrame({"x": x}), y, censored=-groups, groups=groups)
    assert result.predict([[1.0]], groups=1) < 40 and result.predict([[1.0]], groups=0) == pytest.approx(198, 0.1)
