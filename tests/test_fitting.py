import numpy as np
import pytest
from formulas import scorer_of
from scipy.optimize import curve_fit

from t4sr.data.dataset import Dataset
from t4sr.expression.batch import Batch
from t4sr.expression.formula import Formula
from t4sr.inference.fit import fit_model
from t4sr.inference.objective import occam_factor
from t4sr.model.model import Model
from t4sr.noise.families.relative import Relative
from t4sr.noise.noise import Additive
from t4sr.search.splice import NO_PIECE, as_sites, patterns, splice
from t4sr.search.tidy import polished


def formula(text):
    return Formula.from_words(text.split())


def fit_constants(formula, sample):
    return fit_model(Model.of(formula), sample)


def test_agrees_with_scipy_on_noisy_data(rng):
    x = np.linspace(0, 5, 300)
    y = 3 * np.exp(-0.8 * x) + 0.5 + 0.01 * rng.standard_normal(300)
    expected, covariance = curve_fit(lambda x, a, k, c: a * np.exp(k * x) + c, x, y, [1, -1, 0])
    sample = Additive().sample(Dataset.of(x[:, None], y))
    fit = fit_constants(formula("add mul C=1 exp mul C=-2 x1 C=0"), sample)
    assert (np.abs(fit.formula.constants - expected) < np.sqrt(covariance.diagonal())).all()


def test_fits_both_ends_of_twenty_decades():
    x = np.logspace(-5, 5, 100)
    y = 3 * x**2 + 7e-9
    sample = Relative.requested(y).sample(Dataset.of(x[:, None], y))
    np.testing.assert_allclose(
        fit_constants(formula("add mul C=1 sq x1 C=1"), sample).formula.constants, [3, 7e-9], 1e-12
    )


@pytest.mark.parametrize("text", ["log mul C=-1 x1", "exp exp exp mul C=9 x1", "inv add x1 neg x1"])
def test_a_formula_without_values_is_dropped(text):
    scorer = scorer_of(np.linspace(1, 2, 30), np.linspace(3, 4, 30))
    with np.errstate(all="ignore"):
        candidate = scorer.assess(scorer.normalised(formula(text)))
    assert candidate is None or not candidate.defined


def test_edits_of_a_formula_that_is_zero_somewhere_have_finite_starts():
    scorer = scorer_of(np.linspace(1, 2, 30), np.linspace(3, 4, 30))
    sites = as_sites(formula("exp mul C=-9999 x1"), [0], scorer.objective.screen_rows)
    assert np.isfinite(Batch.joined([splice(sites, patterns("mul ~1/H H"), NO_PIECE)]).values).all()


def test_a_formula_is_not_fitted_twice(rng):
    X = rng.uniform(1, 2, (64, 2))
    scorer = scorer_of(X, X[:, 0] + X[:, 1] ** 3)
    spellings = ["mul C=2 mul x1 x2", "mul x2 mul x1 C=2", "mul C=2 mul x1 x1"]
    losses, _ = scorer.screen(
        Batch.of([formula(text) for text in spellings]), scorer.objective.screen_rows, 35, only_new=True
    )
    assert np.isfinite(losses).tolist() == [True, False, True]


@pytest.mark.parametrize(
    ("factor", "noise", "constants"), [(2 * np.pi, 0, 0), (1.5, 0, 0), (1.5, 1e-4, 1), (1.2345678, 0, 1)]
)
def test_constants_with_units_are_snapped_only_if_exact(factor, noise, constants, rng):
    x = rng.uniform(1, 9, 100)
    scorer = scorer_of(x, factor * np.sqrt(x) * (1 + noise * rng.standard_normal(100)))
    start = scorer.assess(scorer.normalised(formula("add mul C=1 pow x1 C=0.6 C=0.1")))
    tidy = polished(scorer, start).formula
    assert tidy.words()[2:] == ["sqrt", "x1"]
    assert len(tidy.constants) == constants


@pytest.mark.parametrize("count", [0, 1, 7])
def test_the_occam_factor_is_half_a_log_determinant(count, rng):
    slopes = rng.normal(size=(count, 20)) * 10 ** rng.uniform(-2, 6, (count, 1))
    precision = slopes @ slopes.T
    assert occam_factor(precision) == pytest.approx(np.linalg.slogdet(np.eye(count) + precision)[1] / 2)


def test_a_pole_between_the_rows_costs():
    x = np.linspace(1, 10, 10)
    scorer = scorer_of(x, x + 0.01 * np.cos(7 * x))
    between, beyond = (
        scorer.assess(scorer.normalised(formula(f"add x1 mul 1e-9 inv add x1 {pole}"), False)) for pole in (-4.5, 4.5)
    )
    assert between.score > beyond.score + 5
