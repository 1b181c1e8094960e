"""Inputs that are apt to give a wrong answer without a warning."""

import numpy as np
import pandas as pd
import pytest
import sympy
from conftest import config

import transformer4sr
from t4sr import SymbolicRegressor, fit_formula, load_result
from t4sr.expression.evaluate import evaluate
from t4sr.expression.parse import parse
from t4sr.model.given import given_model

T = np.linspace(0, 5, 40)
pytestmark = pytest.mark.filterwarnings("ignore:Extrapolating")


def search(x, y, work=0.4, **options):
    return SymbolicRegressor(work_limit=work, random_state=0, **options).fit(np.reshape(x, (len(y), -1)), y).result_


def printed_values(law, x):
    return evaluate(parse(repr(law), ["x1"])[0], x[:, None])


@pytest.fixture
def decay(rng):
    return 4 * np.exp(-0.8 * T) + 0.02 * rng.standard_normal(40)


@pytest.mark.parametrize("catalogue", [True, False])
def test_unix_time_is_counted_from_a_round_origin(catalogue, decay):
    t = 1.7e9 + 600 * T
    law = search(t, 20 + decay, catalogue=catalogue).law
    assert "x1 - 1700000000" in repr(law)
    assert np.abs(printed_values(law, t) - law.predict(t[:, None])).max() < 0.004


def test_steep_exact_growth_over_years_has_two_constants():
    years = np.arange(1980.0, 2021)
    assert repr(search(years, 3 * np.exp(0.41 * (years - 1980)), 1).law) == "3*exp(0.41*(x1 - 1980))"


@pytest.mark.parametrize(
    "formula", ["a*b*exp(-k*x1)", "a + b*x1 + c*x1**2 + d*x1**3", "a*exp(-k*x1) + c; a ~ 1e30; k ~ 0.8; c ~ 0"]
)
def test_rounding_keeps_correlated_constants_together(formula, decay):
    law = fit_formula(formula, 80 + T[:, None], decay).law
    assert np.abs(printed_values(law, 80 + T) - law.predict(80 + T[:, None])).max() < 0.2 * law.rmse


def test_constants_that_cannot_be_told_apart_are_named(decay):
    result = fit_formula("a*b*exp(-k*x1)", T[:, None], decay)
    assert "a and b cannot be told apart" in result.warnings[0]
    assert np.isinf(result.law.constants["error"]).tolist() == [True, True, False]


@pytest.mark.parametrize("seed", range(8))
def test_evenly_sampled_sines_give_no_alias(seed):
    rng = np.random.default_rng(seed)
    step, phase = 10 ** rng.uniform(-5, 3), rng.uniform(-3, 3)
    t, frequency = step * np.arange(80), rng.uniform(0.2, 2.5) / step
    y = 1.5 * np.sin(frequency * t + phase) + 0.4 + 0.02 * rng.standard_normal(80)
    values = fit_formula("a*sin(w*x1 + p) + c", t[:, None], y).law.constants["value"]
    assert values[["a", "w"]].tolist() == pytest.approx([1.5, frequency], 0.01) and abs(values["p"] - phase) < 0.03


@pytest.mark.parametrize(
    ("formula", "y"),
    [
        ("a*x1*sin(w*x1)", 0.7 * T * np.sin(9.1 * T)),
        (
            "a*exp(-((x1 - m)/s)**2) + b*exp(-((x1 - n)/r)**2)",
            np.exp(-(((T - 1.1) / 0.3) ** 2)) + 0.6 * np.exp(-(((T - 3.7) / 0.5) ** 2)),
        ),
    ],
)
def test_a_given_formula_reaches_its_best_fit(formula, y, rng):
    assert fit_formula(formula, T[:, None], y + 0.01 * rng.standard_normal(40)).law.rmse < 0.012


def test_a_rough_start_is_not_given_back_as_the_fit():
    x = np.linspace(0.5, 8, 30)
    law = fit_formula("a*exp(-k*x1) + c", x[:, None], 5 * np.exp(-0.4 * x) + 1, {"a": 1, "k": 1, "c": 0}).law
    assert law.constants["value"].tolist() == pytest.approx([5, 0.4, 1])


def test_masked_rows_are_left_out(decay):
    masked = np.ma.masked_equal(np.where(np.arange(40) % 7, decay, -999), -999)
    expected = fit_formula("a*exp(-k*x1)", T[~masked.mask, None], masked.compressed()).law.constants
    pd.testing.assert_frame_equal(fit_formula("a*exp(-k*x1)", T[:, None], masked).law.constants, expected)


@pytest.mark.filterwarnings("ignore:Nothing fits")
def test_copies_of_rows_are_no_evidence(rng):
    result = search(np.arange(1.0, 6).repeat(3), rng.standard_normal(5).repeat(3))
    assert not result.law.sympy().free_symbols and "exact copies" in result.notes[0]


def test_a_refused_fit_leaves_no_result(decay):
    model = SymbolicRegressor(work_limit=0.01).fit(T[:, None], 2 * T)
    with pytest.raises(ValueError, match="NaN"):
        model.fit(T[:, None], decay * np.nan)
    assert not hasattr(model, "result_")


def test_written_forms_hold_only_what_can_be_read_back(decay):
    law = fit_formula("a*abs(exp(-k*x1)*cos(w*x1))", T[:, None], decay).law
    assert not law.sympy().has(sympy.re) and "RE(" not in law.spreadsheet()
    np.testing.assert_allclose(printed_values(law, T), law.predict(T[:, None]), atol=0.004)
    assert "'My data'!A2" in law.spreadsheet(["'My data'!A2"])


def test_a_limit_at_zero_is_spelt_out_for_spreadsheets():
    law = fit_formula("a*exp(-b/x1)", T[:, None], 3 * np.exp(-1 / np.maximum(T, 1e-9))).law
    assert "IF(A2=0,0.0," in law.spreadsheet()


@pytest.mark.parametrize("text", ["2`x1`", "9**9**9*x1", " + ".join(["x1"] * 101)])
def test_formulas_that_are_misread_or_endless_are_refused(text):
    with pytest.raises(ValueError, match="cannot read|200|too large"):
        fit_formula(text, T[:, None], T)


def test_deep_nesting_is_written_as_it_stands(decay):
    law = fit_formula("a*" + "tanh(" * 9 + "x1" + ")" * 9, T[:, None], decay).law
    assert [text.count("tanh") for text in (repr(law), law.latex(), str(law.sympy()))] == [9] * 3


def test_any_text_is_parsed_or_refused_in_words(rng):
    words = [*"()+-*/^,;`.e<=~ ", "**", "x1", "a", "C", "exp", "max", "2", "1e999", "0", "\0", "é", "pi"]
    parsed = 0
    for _ in range(5000):
        try:
            given_model("".join(rng.choice(words, rng.integers(1, 9))), ["x1"], fresh="C")
            parsed += 1
        except ValueError:
            pass
    assert parsed > 50


@pytest.mark.parametrize(("x_unit", "y_unit"), [(1e100, 1e-140), (1e-100, 1e140)])
def test_values_near_the_limits_fit(x_unit, y_unit, decay):
    law = search(T * x_unit, decay * y_unit, 0.6).law
    assert law.constants["value"].abs().sort_values().tolist() == pytest.approx(
        sorted([4 * y_unit, 0.8 / x_unit]), 0.02
    )


@pytest.mark.parametrize(
    "origin", [pd.Timestamp("2024-03-01"), pd.Timestamp("2024-03-01", tz="Asia/Tokyo"), pd.Timedelta(0)]
)
def test_times_are_an_input(origin, decay, tmp_path):
    frame = pd.DataFrame({"when": origin + pd.to_timedelta(T, unit="D")})
    fit_formula("a*exp(-k*when)", frame, decay).save(tmp_path / "result.json")
    result = load_result(tmp_path / "result.json")
    assert "when is in days" in repr(result) and result.law.constants.loc["k", "value"] == pytest.approx(0.8, 0.02)
    assert result.predict(pd.DataFrame({"when": [origin + pd.Timedelta(days=1)]}))[0] == pytest.approx(1.8, 0.02)


def test_the_command_predicts_from_new_dates(tmp_path):
    (tmp_path / "old.csv").write_text("day,y\n" + "".join(f"{day:02}/02/2024,{3 * day + 1}\n" for day in range(1, 11)))
    (tmp_path / "new.csv").write_text("day\n01/03/2024\n")
    keys = ["mode=infer", f"output_dir={tmp_path}", "INFER.work_limit=0.2", "INFER.dayfirst=true"]
    transformer4sr.inference(config(*keys, f"INFER.data_path={tmp_path}/old.csv"))
    transformer4sr.inference(
        config(*keys, f"INFER.data_path={tmp_path}/new.csv", f"INFER.result_path={tmp_path}/result.json")
    )
    assert pd.read_csv(tmp_path / "predictions.csv")["predicted y"][0] == pytest.approx(3 * 30 + 1)
