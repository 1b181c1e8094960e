"""Groups side by side: their own constants, their population, comparisons, and models by name."""

import numpy as np
import pandas as pd
import pytest
from conftest import CASES, config, search
from scipy import optimize, stats

import transformer4sr
from t4sr import fit_formula, fit_system, load_result, read_table

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
X = np.geomspace(0.2, 20, 12)


def enzymes(rng, tops, halves, noise=0.3):
    x, groups = np.tile(X, len(tops)), np.repeat(range(len(tops)), len(X))
    y = np.take(tops, groups) * x / (np.take(halves, groups) + x) + rng.normal(0, noise, len(x))
    return pd.DataFrame({"x": x, "y": y, "g": groups})


def fitted(rows, varying, formula="V*x/(K + x)", **options):
    return fit_formula(formula, rows[["x"]], rows.y, groups=rows.g, varying=varying, **options)


def test_groups_that_nearly_agree_keep_their_own_errors(rng):
    rows = enzymes(rng, [10, 14], [2, 2])
    law = fitted(rows, ["V", "K"], noise="additive").law
    values, covariance = optimize.curve_fit(
        lambda x, *p: np.take(p, rows.g) * x / (np.take(p, rows.g + 2) + x), rows.x, rows.y, [9, 9, 2, 2]
    )
    np.testing.assert_allclose(
        [law.group_constants["K"], law.group_errors["K"]], [values[2:], np.sqrt(covariance.diagonal()[2:])], 1e-4
    )
    assert not law.borrowed and law.group_spread.loc["K", "error"] > law.group_errors["K"].min() / 2


@pytest.mark.parametrize("varying", [["V", "K"], ["V"]])
def test_a_ratio_has_profile_limits_and_the_p_of_an_f_test(varying, rng):
    rows = enzymes(rng, [10, 14], [2, 2.6])

    def squares(ratio):
        misses = lambda p: np.take(p, rows.g) * rows.x / (p[2] * ratio ** (1 - rows.g) + rows.x) - rows.y  # noqa: E731
        return 2 * optimize.least_squares(misses, [10, 14, 2]).cost

    best, (row,) = (
        optimize.minimize_scalar(squares, (0.5, 1)),
        fitted(rows, varying, noise="additive").compare("K").itertuples(),
    )
    f_at = [(squares(ratio) / best.fun - 1) * 20 for ratio in (row.low, row.high, 1.0)]
    assert (row.first, row.second, row.ratio) == (0, 1, pytest.approx(best.x, 1e-4))
    assert [*f_at[:2], row.p] == pytest.approx([stats.f.ppf(0.95, 1, 20)] * 2 + [stats.f.sf(f_at[2], 1, 20)], 5e-3)
    assert row.difference_low < row.difference < row.difference_high and row.p_adjusted == row.p


@pytest.mark.parametrize("count", [4, 12])
def test_differences_in_a_linear_model_are_the_textbook_ones(count, rng):
    x, groups = np.tile(X, count), np.repeat(range(count), len(X))
    y, design = 2 * x + 10 + 0.1 * groups + rng.normal(0, 0.3, len(x)), np.column_stack([np.eye(count)[groups], x])
    table = fit_formula("a*x + b", pd.DataFrame({"x": x}), y, groups=groups, varying=["b"], noise="additive").compare(
        "b"
    )
    (values, (squares,), *_), freedom = np.linalg.lstsq(design, y, rcond=None), len(x) - count - 1
    contrasts = np.eye(count + 1)[table["first"]] - np.eye(count + 1)[table["second"]]
    errors = np.sqrt((contrasts @ np.linalg.inv(design.T @ design) * contrasts).sum(axis=1) * squares / freedom)
    np.testing.assert_allclose(table.difference_high - contrasts @ values, stats.t.ppf(0.975, freedom) * errors, 2e-3)
    np.testing.assert_allclose(table.p, 2 * stats.t.sf(abs(contrasts @ values / errors), freedom), 0.03)
    assert len(table) == count * (count - 1) / 2 and table.p_adjusted.min() == pytest.approx(len(table) * table.p.min())


def test_runs_of_a_system_are_compared_too(rng):
    t, runs = np.tile(np.linspace(0, 5, 30), 2), np.repeat(["a", "b"], 30)
    y = pd.DataFrame({"y": 5 * np.exp(-np.where(runs == "a", 0.4, 0.8) * t) + rng.normal(0, 0.05, 60)})
    (row,) = fit_system("y' = -k*y", t, y, runs=runs, varying=["k"]).compare("k").itertuples()
    solved = fit_formula("A*exp(-k*x1)", t[:, None], y.y, groups=runs, varying=["A", "k"]).compare("k").iloc[0]
    assert (row.low, row.high) == pytest.approx((solved.low, solved.high), abs=0.002) and row.p < 1e-10


def test_no_difference_comes_with_the_strongest_sign_of_one(rng):
    result = fitted(enzymes(rng, [10, 10.2], [2, 2]), [], noise="additive")
    ((name, chance),) = result.strongest_difference.items()
    assert chance == pytest.approx(min(result.compare(own).p[0] for own in "VK"), 0.05)
    assert f"differ in no constant. The strongest sign of a difference is in {name}" in repr(result)


def test_a_positive_constant_varies_by_factors(rng):
    rows = enzymes(rng, [10] * 5, [0.3, 1, 3, 10, 2], 0.05)[: 4 * len(X) + 1].assign(
        x=lambda own: own.x.mask(own.g == 4, 0.0)
    )
    law = fitted(rows, ["K"], "V*x/(K + x); K > 0").law
    middle, new = stats.gmean([0.3, 1, 3, 10]), law.derive("K").iloc[0]
    assert law.borrowed == [4] and [law.group_constants.loc[4, "K"], new.value] == pytest.approx([middle] * 2, 0.1)
    assert 0 < new.low < 0.3 and new.high > 10


def test_compare_refuses_what_has_no_answer(rng):
    rows = enzymes(rng, [10, 14], [2, 2])
    with pytest.raises(ValueError, match="needs from 2"):
        fit_formula("V*x/(K + x)", rows[["x"]], rows.y).compare("K")
    with pytest.raises(ValueError, match="held fixed"):
        fitted(rows, ["V"], fixed={"K": 2}).compare("K")


def test_each_group_gets_its_own_start():
    law = fit_formula(
        "a*exp(-(x-m)^2/(2*s^2))+b", read_table(CASES / "moving_peak_baseline.csv", group="g"), varying=["a", "m"]
    ).law
    np.testing.assert_allclose(law.group_constants["m"], [26.8, 28.0, 38.9, 56.6, 65.1], atol=0.06)
    table = read_table(CASES / "moving_peak.csv", group="g")
    for result in (search(table), fit_formula("a*exp(-(x-m)^2/(2*s^2))", table)):
        np.testing.assert_allclose(result.law.group_constants.squeeze(), [440, 510, 575, 660], atol=0.3)


def test_runs_on_different_days_count_from_their_own_starts(tmp_path):
    table = read_table(path := CASES / "runs_on_different_days.csv", group="run")
    (result := search(table)).save(tmp_path / "result.json")
    assert result.law.name == "Exponential decay with baseline" and 1 / result.law.constants.loc[
        "k", "value"
    ] == pytest.approx(15, 0.02)
    for predicted in (result.predict(table), load_result(tmp_path / "result.json").predict(path)):
        np.testing.assert_allclose(predicted, table.y, atol=0.7)


def dose_response(rng, top_first):
    x = np.append(0, np.geomspace(0.01, 100, 11)).repeat(2)
    falling = 100 / (1 + (x / 2) ** 1.3)
    return pd.DataFrame({"dose": x}), (falling if top_first else 100 - falling) + rng.normal(0, 2, len(x))


@pytest.mark.parametrize("falls", [True, False])
def test_a_model_by_name_keeps_its_top_on_top(falls, rng):
    data = dose_response(rng, falls)
    for name, options in (("four parameter LOGISTIC", {}), ("4PL; Bottom = 0", {}), ("4PL", {"fixed": {"Top": 100}})):
        law = fit_formula(name, *data, **options).law
        assert law.name == "Four-parameter logistic"
        np.testing.assert_allclose(law.constants.loc[["Bottom", "Top", "EC50"], "value"], [0, 100, 2], 0.1, 2.5)


def test_a_name_that_is_not_known_or_does_not_suit_is_refused(rng):
    X, y = dose_response(rng, False)
    with pytest.raises(ValueError, match="the nearest are Michaelis-Menten"):
        fit_formula("Michaelis Mentin", X, y)
    with pytest.raises(ValueError, match="the nearest are .*Hill equation"):
        fit_formula("Hill", X, y)
    with pytest.raises(ValueError, match="takes the inputs"):
        fit_formula("Michaelis-Menten", X.assign(other=y), y)


def test_the_command_fits_compares_and_reads_off_unknowns(rng, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (rows := enzymes(rng, [10, 14], [2, 3], 0.05).assign(g=lambda own: own.g.map({0: "a", 1: "b"}))).to_csv(
        "in.csv", index=False
    )
    (tmp_path / "unknowns.csv").write_text("ID,g,y\n007,a,5\n=S2,b,7\nS3,b,\n")
    keys = "INFER.data_path=in.csv INFER.group=g INFER.formula=Michaelis-Menten INFER.varying=[Vmax,Km]"
    keys += " INFER.noise=additive"
    for _ in range(2):
        transformer4sr.inference(config(*keys.split(), "INFER.compare=Km", "INFER.invert=unknowns.csv", "output_dir=."))
    expected, read = (
        fitted(rows, ["V", "K"], noise="additive").compare("K"),
        pd.read_csv("inverted.csv", dtype={"ID": str}),
    )
    np.testing.assert_allclose(
        pd.read_csv("compared.csv")[["ratio", "low", "p"]], expected[["ratio", "low", "p"]], 1e-2
    )
    assert read.ID.tolist() == ["007", "'=S2", "S3"] and (tmp_path / "previous" / "1" / "compared.csv").exists()
    np.testing.assert_allclose(read.x, [2, 3, np.nan], 0.03)


def test_the_command_fits_a_system(rng, tmp_path, capsys):
    t = np.linspace(0, 5, 30)
    pd.DataFrame({"t": t, "y": 5 * np.exp(-0.6 * t) + rng.normal(0, 0.02, 30)}).to_csv(tmp_path / "in.csv", index=False)
    keys = [
        f"INFER.data_path={tmp_path / 'in.csv'}",
        "INFER.time=t",
        'INFER.formula="y\' = -k*y"',
        f"output_dir={tmp_path}",
    ]
    transformer4sr.inference(config(*keys))
    assert load_result(tmp_path / "result.json").law.constants.loc["k", "value"] == pytest.approx(0.6, 0.01)
