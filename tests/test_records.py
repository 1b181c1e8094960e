"""The search on records as they really are: imperfect, in any units, and with states that nobody measured."""

import numpy as np
import pandas as pd
import pytest
import sympy
from conftest import FIXTURES, ROOT
from test_dynamics import T, epidemic, noisy, path, search, terms

from t4sr import DynamicsRegressor, load_result, read_series

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def case(name):
    return pd.read_csv(FIXTURES / "cases" / f"{name}.csv")


def form(model):
    return [set(terms(rate)) for rate in model.sympy()]


def test_the_hares_and_lynxes_follow_lotka_and_volterra():
    pelts, (hare, lynx) = read_series(ROOT / "examples" / "pelts.csv", "Year"), sympy.symbols("Hare Lynx")
    model = search(pelts.t, pelts.states, work=1)
    assert form(model) == [{hare, hare * lynx}, {lynx, hare * lynx}] and model.result_.law.r2 > 0.9


def test_a_stepped_input_is_held_in_a_search():
    rows, (x, u) = case("step_input"), sympy.symbols("x u")
    model = search(rows.t, rows[["x"]], inputs=rows[["u"]])
    assert terms(model.sympy()[0]) == pytest.approx({x: -0.5, u: 2}, 0.01) and "held" in repr(model.result_)


@pytest.mark.parametrize(
    ("name", "rate", "level", "outliers"), [("series_typo", 0.806, 10, [20]), ("growth_blanked", 0.7, 1.2, [])]
)
def test_a_slipped_point_or_readings_under_zero_leave_a_logistic(name, rate, level, outliers):
    rows = case(name)
    result = search(rows.t, rows.iloc[:, 1:], work=1).result_
    assert result.law.names == ["Logistic growth"] and result.outliers == outliers
    assert sorted(result.law.constants.value) == pytest.approx([rate, level], 0.02)


def test_constants_that_differ_by_a_sixth_are_not_tied():
    rows = case("nearly_tied")
    model = search(rows.t, rows[["H", "L"]], work=0.7)
    assert len(model.result_.law.constants) == 4


SYSTEMS = [
    (epidemic, [0.97, 0.03]),
    (lambda t, x: [1.1 * x[0] - 0.4 * x[0] * x[1], 0.35 * x[0] * x[1] - 0.9 * x[1]], [4, 1.5]),
    (lambda t, x: [-0.7 * x[0], 0.7 * x[0] - 0.25 * x[1]], [5, 0.2]),
    (lambda t, x: 1.2 * x * (1 - x / 3), [0.1]),
]


@pytest.mark.parametrize("seed", range(len(SYSTEMS)))
def test_rescaling_any_state_changes_no_form(seed):
    y = noisy(path(*SYSTEMS[seed]), 0.03, seed)
    plain, scaled = (search(T, y * by) for by in (1.0, 10 ** np.random.default_rng(seed).uniform(-4, 4, y.shape[1])))
    assert form(plain) == form(scaled) and len(plain.result_.law.constants) == len(scaled.result_.law.constants)


def test_the_susceptible_are_found_behind_the_infected(tmp_path):
    t = np.linspace(0, 14, 30)
    truth = path(epidemic, [0.99, 0.01], t)
    result = search(t, pd.DataFrame({"I": noisy(truth[:, 1], 0.03)})).result_
    assert result.law.names[0] == "Depleted pool" and "pool that it grows on" in result.notes[0]
    assert result.law.constants.value.to_dict() == pytest.approx({"beta": 1.6, "gamma": 0.35}, 0.05)
    result.save(tmp_path / "result.json")
    again = load_result(tmp_path / "result.json")
    np.testing.assert_allclose(again.simulate(t, columns=["pool", "I"]), truth, atol=0.03)
    assert again.simulate(t, [0.02], return_std=True)[1].shape == (30, 1)
    again.report(tmp_path / "report.html")


def test_a_second_compartment_is_found_behind_the_first_and_none_behind_a_plain_decay():
    t = np.r_[0, np.geomspace(0.1, 24, 17)]
    y = path(lambda t, x: [0.4 * x[1] - 1.3 * x[0], x[0] - 0.4 * x[1]], [100, 0], t)[:, 0]
    law = search(t, noisy(y, 0.03)).result_.law
    assert law.constants.value.to_dict() == pytest.approx({"k10": 0.3, "k12": 1, "k21": 0.4}, 0.1)
    assert len(search(t, noisy(100 * np.exp(-0.2 * t), 0.03)).sympy()) == 1


def test_an_amount_stays_above_zero_past_the_data():
    t = np.linspace(0, 5, 10)
    model = search(t, noisy(np.interp(t, [0, 5], [10, 2]), 0.1, 1))
    assert model.simulate(np.linspace(0, 7.5, 20)).min() > -1


def test_the_kind_of_experiment_moves_the_odds():
    t = np.linspace(0, 3, 14)
    y, laws = noisy(path(lambda t, x: 0.9 * x * (1 - x / 10), [5.5], t), 0.015), {}
    for kind in ("growth", "decay"):
        result = search(t, y, experiment=kind).result_
        laws[kind] = {law.names[0]: law.support for law in [result.law, *result.rivals]}
        assert result.experiment == kind
    odds = [own["Logistic growth"] / own["First-order approach to a steady level"] for own in laws.values()]
    assert odds[0] > 3 * odds[1]


def test_units_speak_against_a_function_of_a_bare_state():
    y = noisy(path(lambda t, x: np.sin(x), [0.2]), 0.02)
    fits = [
        DynamicsRegressor(work_limit=0.6, random_state=0).fit(T, y, units=own) for own in ({}, {"t": "s", "x1": "kg"})
    ]
    bare = [sympy.sin(sympy.Symbol("x1")) in terms(model.sympy()[0]) for model in fits]
    assert bare == [True, False]


def test_a_constraint_on_a_path_holds():
    y = 5 * np.exp(-0.7 * T) - 0.1 + 0.02 * np.random.default_rng(0).standard_normal(len(T))
    free, bound = (search(T, y, constraints=own).simulate(1.5 * T) for own in (None, ["x1 > 0"]))
    assert free.min() < 0 < bound.min() and np.abs(free - bound).max() < 0.2


def test_a_constraint_on_a_rate_holds():
    t = np.linspace(0, 6, 25)
    y, levels = noisy(path(lambda t, x: x * (1 - x / 5), [1.0], t), 0.02), np.linspace(1, 4.9, 9)
    free, bound = (search(t, y, constraints=own).sympy()[0] for own in (None, ["x1' falls with x1"]))
    changes = [np.diff([float(rate.subs("x1", level)) for level in levels]).max() for rate in (free, bound)]
    assert changes[0] > 0 >= changes[1]


def test_a_path_levels_off_if_it_is_said_to():
    t = np.linspace(0, 3, 20)
    y = noisy(2 + t - 0.01 * t**2, 0.02)
    free, bound = (search(t, y, constraints=own).simulate([0, 500, 1000]) for own in (None, ["x1 levels off with t"]))
    assert free[2] > 1.5 * free[1] and bound[2] == pytest.approx(bound[1], 0.01)


@pytest.mark.parametrize(
    ("constraint", "message"), [("z > 0", "one of x1"), ("x1 depends on t", "for x1'"), ("x1 < -1e9", "keeps to")]
)
def test_a_constraint_that_cannot_hold_is_named(constraint, message):
    with pytest.raises(ValueError, match=message):
        search(T, noisy(np.exp(-T / 3), 0.02), work=0.1, constraints=[constraint])


def test_limits_blanks_and_uncertainties_in_a_file_are_noted():
    limits, blanks = (
        read_series(FIXTURES / "cases" / "series_lod.csv", "t"),
        FIXTURES / "cases" / "step_input_changes_only.csv",
    )
    assert "out of range" in limits.notes[0] and not any("missing" in note for note in limits.notes)
    assert any("blanks of the input u" in note for note in read_series(blanks, "t", inputs=["u"]).notes)
    weight = read_series(FIXTURES / "cases" / "series_pm.csv", "t").sample_weight["x"]
    assert weight.iloc[0] / weight.iloc[1] == pytest.approx(4)
