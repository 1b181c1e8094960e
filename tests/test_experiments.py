"""The score of a form: the kind of experiment, the grammar, the discrepancy, and the plain answer."""

import json
import math

import numpy as np
import pandas as pd
import pytest
from conftest import search
from scipy import integrate, stats
from scipy.special import gamma
from sklearn.linear_model import RidgeCV

from t4sr import SymbolicRegressor, fit_formula, load_result
from t4sr.data.dataset import Dataset
from t4sr.expression.evaluate import evaluate
from t4sr.inference.discrepancy import _shapes, gain_by_discrepancy
from t4sr.inference.ridge import ridge
from t4sr.model import beliefs
from t4sr.model.like_terms import families
from t4sr.prior import fit_grammar, grammar
from t4sr.prior.catalogue import Catalogue
from t4sr.prior.experiments import Experiment, bundled_kinds
from t4sr.results.derived import Quantity

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
X = np.geomspace(0.1, 30, 12)


def searched(x_name, y_name, y, x=X, **options):
    return search(pd.DataFrame({x_name: x}), pd.Series(y, name=y_name), work_limit=0.4, **options)


@pytest.fixture
def saturating(rng):
    return 5 * X / (2 + X) + rng.normal(0, 0.05, len(X))


@pytest.mark.parametrize(
    ("columns", "experiment", "expected"),
    [
        (("substrate", "rate"), None, ("enzyme kinetics", "Michaelis-Menten", "Km")),
        (("free (nM)", "bound"), None, ("binding", "One-site binding", "Kd")),
        (("a", "b"), "binding", ("binding", "One-site binding", "Kd")),
        (("plants", "yield"), "growth", ("yield-density", "Beverton-Holt", "K")),
        (("free", "bound"), "general", (None, "Michaelis-Menten", "Km")),
        (("age", "height"), None, ("growth", None, "c2")),
    ],
)
def test_the_kind_of_experiment_names_the_curve(columns, experiment, expected, rng, tmp_path):
    result = searched(*columns, 5 * X / (2 + X) + rng.normal(0, 0.003, len(X)), experiment=experiment)
    assert (result.experiment, result.law.name) == expected[:2]
    assert result.law.constants.loc[expected[2], "value"] == pytest.approx(2, 0.02)
    assert ("Assumed from" in repr(result)) == (experiment is None)
    result.save(tmp_path / "result.json")
    assert repr(load_result(tmp_path / "result.json")) == repr(result)


def test_clear_data_win_and_the_usual_models_are_still_there(rng):
    x = np.linspace(0.2, 10, 40)
    result = searched("x", "y", 3 + np.sin(2 * x) + rng.normal(0, 0.05, 40), x, experiment="enzyme kinetics")
    assert (
        result.law.name == "Sine wave with offset"
        and "usual models of enzyme kinetics do not fit" in result.warnings[0]
    )
    assert {law.name for law in result.usual_models} == {"Michaelis-Menten", "Hill equation", "Substrate inhibition"}
    assert max(law.support for law in result.usual_models) < 1e-6 and not result.guesses


def test_a_user_can_add_a_kind(saturating, tmp_path):
    text = "experiments:\n  grazing:\n    inputs: forage\n    targets: intake\n    usual: [Michaelis-Menten]\n"
    (tmp_path / "own.yaml").write_text(text + "    names: {Michaelis-Menten: Intake curve; Km=half}\n")
    result = searched("forage", "intake", saturating, catalogue=tmp_path / "own.yaml")
    assert (result.experiment, result.law.name) == ("grazing", "Intake curve") and "half" in result.law.constants.index
    assert result.law.derive().loc["initial slope", "value"] == pytest.approx(2.5, 0.1)
    (tmp_path / "own.yaml").write_text(text.replace("Menten", "Mentor"))
    with pytest.raises(ValueError, match="no model of the catalogue"):
        searched("forage", "intake", saturating, catalogue=tmp_path / "own.yaml")
    with pytest.raises(ValueError, match="unknown experiment 'grazing'; choose from growth"):
        searched("forage", "intake", saturating, experiment="grazing")


@pytest.mark.parametrize("name", bundled_kinds())
def test_a_kind_lists_known_models_whose_chances_stay_within_their_share(name):
    catalogue, kind = Catalogue(True).expecting(Experiment(bundled_kinds(), {name: 1.0})), bundled_kinds()[name]
    sums = {family.title for family in families().values()}
    assert all(catalogue.entry(title) or title in sums for title in kind.usual + kind.also)
    assert set(kind.names) <= {*kind.usual, *kind.also}
    assert all(set(names) <= set(catalogue.entry(title).model.names) for title, (_, names) in kind.names.items())
    total = sum(math.exp(-catalogue.cost(entry)) for entry in catalogue.for_width(1))
    total += sum(catalogue._of_width(1)[title] for title in sums)
    assert beliefs.SHARE_OF_FIELD < total < beliefs.SHARE_OF_FIELD + beliefs.SHARE_OF_NAMED


def test_derived_quantities_are_what_their_names_say():
    checked = 0
    for entry in Catalogue(True).for_width(1):
        model = entry.model.with_values(np.linspace(0.6, 2.1, len(entry.model.bounds)))

        def curve(x, model=model):
            return float(evaluate(model.formula, np.array([[x]], float))[0])

        for label, text in entry.derived.items():
            value, (start, end) = Quantity(text, list(model.names)).at(model.values)[0], (curve(1e-30), curve(1e9))
            if label in ("AUC", "area") and "baseline" not in model.title and "lag" not in model.title:
                assert value == pytest.approx(integrate.quad(curve, 0 if label == "AUC" else -np.inf, np.inf)[0], 1e-5)
            elif label in ("peak at", "optimum", "vertex at", "minimum at"):
                assert curve(value + 1e-4) == pytest.approx(curve(value - 1e-4), 1e-8)
            elif label[:2] in ("EC", "IC") or (label in ("half-life", "half-time") and "ka" not in model.names):
                lag = dict(zip(model.names, model.values, strict=True))["x0"] if "after a lag" in model.title else 0
                assert (curve(lag + value) - start) / (end - start) == pytest.approx(
                    int(label[2:]) / 100 if label[1] == "C" else 0.5, 1e-3
                )
            else:
                continue
            checked += 1
    assert checked > 25


def test_a_named_fit_gives_its_derived_quantities(rng):
    x = np.linspace(0, 5, 20)
    law = (result := fit_formula("Exponential decay", x[:, None], 5 * np.exp(-0.6 * x) + rng.normal(0, 0.05, 20))).law
    np.testing.assert_allclose(law.derive().loc[["half-life", "AUC"]], law.derive("log(2)/k", "A/k"))
    assert "half-life" in repr(result)


def test_the_grammar_is_the_one_that_its_script_fits():
    fitted = fit_grammar.fitted()
    assert fitted == json.loads(grammar.FITTED.read_text())
    assert [sum(row.values()) for row in fitted.values()] == pytest.approx([1] * len(fitted), 1e-3)


def test_the_catalogue_leaves_the_odds_of_two_unnamed_forms(rng):
    from t4sr.expression.parse import parse
    from t4sr.inference.objective import Objective
    from t4sr.model.model import Model
    from t4sr.prior.prior import Prior, allowed_tokens

    objective, odds = Objective(Dataset.of(X[:, None], X), rng), []
    for catalogue in (Catalogue(False), Catalogue(True).expecting(Experiment(bundled_kinds(), {"growth": 1.0}))):
        prior = Prior(objective, allowed_tokens(None), 60, rng, catalogue)
        short, long = (
            prior.cost_of_form(Model.of(parse(text, ["x"]).formula)) for text in ("x**2", "x*log(1 + x)/sin(x)")
        )
        odds.append(long - short)
    assert odds[0] == pytest.approx(odds[1]) and odds[0] > 5


def test_the_discrepancy_is_the_integral_of_a_gaussian_process(rng):
    x = np.linspace(0, 1, 30)
    design, y = np.array([np.ones(30), x]), 0.05 * np.cos(7 * x) + rng.normal(0, 0.02, 30)
    contrasts, shapes = np.linalg.svd(design)[2][2:], _shapes(x[:, None])
    kernel, left = contrasts @ shapes.T @ shapes @ contrasts.T, contrasts @ y

    def evidence(size):
        return sum(
            stats.multivariate_normal(cov=size**2 * kernel + noise**2 * np.eye(28)).pdf(left)
            for noise in np.geomspace(0.005, 0.1, 30)
        )

    sizes = np.linspace(0, 0.3, 60)
    averaged = integrate.trapezoid([evidence(size) * stats.halfnorm.pdf(size, scale=0.05) for size in sizes], sizes)
    gain = gain_by_discrepancy(contrasts.T @ left, design, Dataset.of(x[:, None], y), [0], 0.05 / beliefs.DISCREPANCY)
    assert (
        gain == pytest.approx(math.log(1 + beliefs.CHANCE_OF_DISCREPANCY * (averaged / evidence(0) - 1)), abs=0.15)
        and gain > 3
    )


def test_a_faint_smooth_error_does_not_unseat_a_law(rng):
    x = np.linspace(0.2, 10, 140)
    y = 5 * x / (2 + x) + 0.01 * np.sin(x**1.3) + rng.normal(0, 0.01, 140)
    assert searched("substrate", "rate", y, x).law.name == "Michaelis-Menten"


def test_many_weak_inputs_get_a_line_with_shrinkage(rng, tmp_path):
    inputs = rng.standard_normal((2040, 10)) + rng.standard_normal((2040, 1))
    y = inputs @ rng.uniform(0.1, 0.3, 10) + rng.standard_normal(2040)
    result, line = search(inputs[:40], y[:40]), RidgeCV(np.geomspace(0.1, 300, 20)).fit(inputs[:40], y[:40])
    assert "shrunk" in result.notes[0] and np.std(result.predict(inputs) - y) < 1.03 * np.std(line.predict(inputs) - y)
    constants = result.law.constants
    np.testing.assert_allclose(constants.high - constants.value, constants.value - constants.low)


def test_left_out_residuals_of_the_line_are_those_of_refits(rng):
    inputs = rng.standard_normal((300, 3))
    y = inputs @ [3, -2, 1] + 0.1 * rng.standard_normal(300)
    design = np.column_stack([np.ones(300), inputs])
    refit = np.linalg.lstsq(design[1:], y[1:], rcond=None)[0]
    assert ridge(Dataset.of(inputs, y), [0, 1, 2]).left_out[0] == pytest.approx(y[0] - design[0] @ refit, abs=1e-4)


def test_a_long_exact_series_is_called_one_and_its_ties_are_rivals():
    x = np.random.default_rng(0).uniform(2, 2.3, (200, 1)).astype(np.float32)
    model = SymbolicRegressor(work_limit=1, random_state=0)
    with pytest.warns(UserWarning, match="longer than most laws"):
        result = model.fit(x, gamma(x[:, 0].astype(float)).astype(np.float32)).result_
    near, far = ([law.predict([[at]])[0] for law in [result.law, *result.rivals]] for at in (2.15, 6.0))
    assert result.stopped == "exact" and near == pytest.approx([gamma(2.15)] * len(near), 1e-6)
    assert len(far) > 1 and np.diff(np.sort(far)).min() > 1e-3


def test_a_model_settles_a_field_that_the_columns_only_hint_at(rng):
    density = pd.DataFrame({"density": np.linspace(10, 200, 40)})
    weight = pd.Series(300 / (1 + 0.04 * density["density"]) * rng.normal(1, 0.03, 40), name="yield")
    assert search(density, weight).law.name == "Shinozaki-Kira yield-density"
