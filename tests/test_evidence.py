"""Named models, the choice by evidence, and what is worked out from a law."""

import math

import numpy as np
import pandas as pd
import pytest
from conftest import ROOT, config
from scipy import optimize, special, stats

import transformer4sr
from t4sr import SymbolicRegressor, fit_formula
from t4sr.data.dataset import Dataset
from t4sr.expression.evaluate import evaluate
from t4sr.inference.objective import Objective
from t4sr.inference.starts import best_fit
from t4sr.prior.catalogue import BUNDLED, read_catalogue

X = np.linspace(0.5, 10, 40)
pytestmark = pytest.mark.filterwarnings("ignore:Extrapolating")


def search(x, y, work=0.4, **options):
    return SymbolicRegressor(work_limit=work, random_state=0, **options).fit(np.reshape(x, (len(y), -1)), y).result_


@pytest.fixture
def saturating(rng):
    return 5 * X / (2 + X) + 0.03 * rng.standard_normal(40)


@pytest.mark.parametrize("entry", read_catalogue(BUNDLED), ids=lambda entry: entry.model.title)
def test_every_entry_is_fitted_from_the_general_starts(entry, rng):
    inputs = rng.uniform(1, 6, (60, entry.width))
    with np.errstate(all="ignore"):
        draws = (
            entry.model.with_values(rng.uniform(0.1, 2.5 + 6 * (i > 99), len(entry.model.bounds))) for i in range(200)
        )
        curves = (evaluate(model.formula, inputs) for model in draws)
        y = next(y for y in curves if np.isfinite(y).all() and 0.1 < np.ptp(y) / np.median(np.abs(y)) < 1e4)
        found = best_fit(entry.model, Objective(Dataset.of(inputs, y), rng), rng)
    assert np.abs(evaluate(found.formula, inputs) - y).max() < 0.02 * np.ptp(y)


@pytest.mark.parametrize("noise", [0, 1])
def test_a_law_gets_its_name_once(noise, saturating):
    y = saturating if noise else 5.1234 * X / (2.0345 + X)
    result = search(X, y)
    assert result.law.name == "Michaelis-Menten"
    expected = optimize.curve_fit(lambda x, v, k: v * x / (k + x), X, y)[0]
    np.testing.assert_allclose(result.law.constants.loc[["Vmax", "Km"], "value"], expected, 1e-5)
    others = [law for law in [*result.front, *result.rivals] if law is not result.law]
    assert others and all(np.abs(law.predict(X[:, None]) - result.predict(X[:, None])).max() > 1e-6 for law in others)


def test_the_catalogue_can_be_off_or_added_to(saturating, tmp_path):
    assert not any(law.name for law in search(X, saturating, catalogue=False).front)
    (tmp_path / "own.yaml").write_text("Mine:\n  formula: top*atan(u/width)**2\n  inputs: u\n  positive: width\n")
    law = search(X, 3.3 * np.arctan(X / 1.7) ** 2 + saturating - 5 * X / (2 + X), catalogue=tmp_path / "own.yaml").law
    assert law.name == "Mine" and law.constants["value"].tolist() == pytest.approx([3.3, 1.7], 0.02)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("A: {formula: a*x}", "needs formula and inputs"),
        ("A: {formula: a*x, inputs: x y}", "all of which"),
        ("[", "cannot read"),
    ],
)
def test_a_bad_catalogue_is_named(text, message, tmp_path):
    (tmp_path / "own.yaml").write_text(text)
    with pytest.raises(ValueError, match=message):
        search(X, X, catalogue=tmp_path / "own.yaml")


@pytest.mark.parametrize("power", [1, 2])
def test_precise_rows_get_no_named_model_with_faint_extra_terms(power, rng):
    x = np.geomspace(0.1, 10, 200)
    laws = [search(x, 3.7 * x**power * (1 + 0.01 * rng.standard_normal(200)), 0.25).law for _ in range(4)]
    assert [len(law.constants) for law in laws] == [1] * 4


def test_a_named_constant_gives_way_to_a_column(saturating):
    law = SymbolicRegressor(work_limit=0.3, random_state=0).fit(pd.DataFrame({"Km": X}), saturating).result_.law
    assert sorted(law.constants.index) == ["Km_", "Vmax"]


def test_units_change_no_support(saturating):
    plain, rescaled = search(X, saturating), search(X / 1000, 100 * saturating)
    assert rescaled.law.constants["value"].tolist() == pytest.approx(plain.law.constants["value"] * [100, 1e-3], 1e-5)
    assert rescaled.rivals[0].support == pytest.approx(plain.rivals[0].support, 0.01)


def test_support_is_the_ratio_of_two_integrals(rng, monkeypatch):
    """Against quadrature over a slope and the noise, with the flat priors in their logarithms."""
    monkeypatch.setattr("t4sr.model.beliefs.CHANCE_OF_DISCREPANCY", 1e-9)
    x = np.linspace(4, 6, 12)
    y, sigma = 3 * x**0.55 + 0.3 * rng.standard_normal(12), np.tile([1.0, 1.1], 6)
    model = SymbolicRegressor(work_limit=0.01, guesses=["a*x1**0.4", "a*x1**0.7"])
    first, second = model.fit(x[:, None], y, sample_weight=sigma**-2).result_.guesses
    slopes, noises = np.geomspace(1, 9, 2000)[:, None, None], np.geomspace(0.03, 3, 200)[:, None]
    evidence = [np.exp(stats.norm.logpdf(y, slopes * x**power, noises * sigma).sum(2)).sum() for power in (0.4, 0.7)]
    assert first.support / second.support == pytest.approx(evidence[0] / evidence[1], 0.03)


def test_a_guess_pays_less_than_the_same_form_found_by_search(rng):
    x = np.linspace(1, 5, 8)
    y = 2 * np.log(1 + x) + 0.05 * rng.standard_normal(8)
    assert "log(1 + x1)" not in repr(search(x, y).law) and "log(1 + x1)" in repr(
        search(x, y, guesses=["a*log(1 + x1)"]).law
    )


def test_counts_and_outcomes_get_their_own_likelihoods(rng):
    x = np.linspace(0, 10, 120)
    counts, outcomes = rng.poisson(8 * np.exp(-0.8 * x)), rng.random(120) < special.expit(1.5 * (x - 5))
    for y, formula, loss, start in (
        (counts, "a*exp(-b*x1)", lambda v: -stats.poisson.logpmf(counts, v[0] * np.exp(-v[1] * x)).sum(), [8, 1]),
        (
            outcomes,
            "1/(1 + exp(a - b*x1))",
            lambda v: np.logaddexp(0, (2 * outcomes - 1) * (v[0] - v[1] * x)).sum(),
            [7, 1],
        ),
    ):
        given, found = fit_formula(formula, x[:, None], y, noise="auto"), search(x, y)
        expected = optimize.minimize(loss, start, method="Nelder-Mead", tol=1e-9).x
        np.testing.assert_allclose(given.law.constants["value"], expected, 1e-4)
        assert (
            not (found.outliers or found.warnings)
            and np.abs(found.predict(x[:, None]) - given.predict(x[:, None])).max() < 0.1 * y.max()
        )


def test_a_fifth_of_outliers_does_not_change_the_law(saturating, rng):
    spoilt = np.sort(rng.choice(40, 8, replace=False))
    saturating[spoilt] += rng.choice([-1, 1], 8) * rng.uniform(2, 8, 8)
    result = search(X, saturating, 0.8)
    assert (result.law.name, result.outliers) == ("Michaelis-Menten", spoilt.tolist())


@pytest.mark.parametrize("absolute", [False, True])
def test_stated_uncertainties_match_scipy(absolute, saturating):
    sigma = np.linspace(0.1, 0.3, 40)
    values, covariance = optimize.curve_fit(lambda x, v, k: v * x / (k + x), X, saturating, None, sigma, absolute)
    law = fit_formula("v*x1/(k + x1)", X[:, None], saturating, sample_weight=sigma**-2, absolute_sigma=absolute).law
    np.testing.assert_allclose(law.constants["error"], np.sqrt(covariance.diagonal()), 1e-4)
    assert law.chi_squared == pytest.approx((((values[0] * X / (values[1] + X) - saturating) / sigma) ** 2).sum())


@pytest.mark.filterwarnings("ignore:The residuals")
def test_a_special_function_gets_a_readable_approximation():
    x = np.linspace(0, 0.9, 100)
    with pytest.warns(UserWarning, match="is an approximation"):
        result = search(x, special.ellipk(x), 1)
    assert len(result.law.constants) <= 6 and result.law.rmse < 1e-2 and "sin" not in repr(result.law)
    assert abs(result.predict([[0.92]])[0] - special.ellipk(0.92)) < 0.05


def test_the_band_covers_the_rivals_and_extrapolating_is_said(rng):
    x = np.linspace(1, 3, 10)
    result = search(x, 5 * x / (2 + x) + 0.03 * rng.standard_normal(10))
    with pytest.warns(UserWarning, match="Extrapolating: 1 of 1 rows .* x1 from 1 to 3"):
        (value,), (deviation,) = result.predict([[30.0]], return_std=True)
    assert deviation > 1.5 * result.law.predict([[30.0]], return_std=True)[1][0]
    assert abs(result.rivals[0].predict([[30.0]])[0] - value) < 2 * deviation


def test_no_measurement_is_advised_that_cannot_be_made(rng):
    inputs = np.column_stack([np.linspace(1, 2, 14), np.arange(14) % 2])
    result = search(inputs, np.log(1 + inputs[:, 0]) + inputs[:, 1] + 0.03 * rng.standard_normal(14))
    assert result.next_measurement["x2"] in (0, 1)


def test_a_derived_value_is_the_constant_of_another_spelling(saturating):
    derived = fit_formula("v*x1/(k + x1)", X[:, None], saturating).law.derive("v/k")
    direct = fit_formula("slope*x1/(1 + x1/k)", X[:, None], saturating).law.constants.loc["slope"]
    np.testing.assert_allclose(derived.iloc[0], direct, 1e-5)


def test_inverted_intervals_cover_the_true_input(rng):
    covered = []
    for _ in range(100):
        law = fit_formula(
            "v*x1/(k + x1)", X[:, None], 5 * X / (2 + X) + 0.05 * rng.standard_normal(40), {"v": 5, "k": 2}
        ).law
        found = law.invert(3 + 0.05 * rng.standard_normal(), readings=1).iloc[0]
        covered.append(found["low"] < 3 < found["high"])
    assert 0.89 < np.mean(covered) < 1 and np.isnan(law.invert(9)["x"][0])


def test_the_command_derives_and_inverts(tmp_path):
    path = ROOT / "examples" / "pendulum.csv"
    keys = [f"INFER.data_path={path}", "INFER.work_limit=0.3", "INFER.derive=['4*pi**2/c1**2']", "INFER.invert=2"]
    transformer4sr.inference(config("mode=infer", f"output_dir={tmp_path}", *keys))
    gravity, length = (pd.read_csv(tmp_path / name).iloc[0] for name in ("derived.csv", "inverted.csv"))
    assert gravity["value"] == pytest.approx(9.81, 0.01) and length["x"] == pytest.approx(9.81 / np.pi**2, 0.01)


def test_named_models_get_a_turn_in_a_short_search_of_many_smooth_rows(monkeypatch):
    tried, x = [], np.linspace(0.1, 9, 200)[:, None]
    monkeypatch.setattr("t4sr.search.engine.fit_named", lambda scorer, columns: tried.append(columns) or ())
    with pytest.warns(UserWarning):
        SymbolicRegressor(work_limit=0.25, random_state=0).fit(x, np.vectorize(math.gamma)(0.4 * x[:, 0]))
    assert tried
