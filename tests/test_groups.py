"""Several runs of one form."""

import pickle

import numpy as np
import pandas as pd
import pytest
import sympy
from conftest import ROOT, config
from scipy.optimize import curve_fit
from scipy.stats import gmean, multivariate_normal

import transformer4sr
from t4sr import SymbolicRegressor, fit_formula, load_result, read_table
from t4sr.inference.blocks import solve_blocks
from t4sr.runtime.launch import quote_text_overrides

ENZYMES = ROOT / "examples" / "enzymes.csv"
GROUPS, X = np.arange(5).repeat(10), np.tile(np.linspace(0.2, 6, 10), 5)[:, None]
A, K = np.array([2.1, 3.9, 5.2, 6.4, 8.3]), np.array([0.9, 0.4, 0.7, 0.55, 1.1])
DECAY = "A*exp(-k*x1) + c"


def search(X, y, groups, work=0.6, **options):
    return SymbolicRegressor(work_limit=work, random_state=0, **options).fit(X, y, groups=groups)


@pytest.fixture
def decays(rng):
    return A[GROUPS] * np.exp(-K[GROUPS] * X[:, 0]) + 1.5 + 0.03 * rng.standard_normal(50)


@pytest.fixture(scope="module")
def enzymes():
    table = read_table(ENZYMES, group="enzyme")
    return table, search(table.X, table.y, table.groups)


@pytest.mark.parametrize("varies", [[True, False, True], [False] * 3, [True] * 3])
def test_the_blocks_solve_what_a_dense_mixed_model_does(varies, rng):
    jacobian, residuals, prior_precision = (
        rng.normal(size=(4, 7, 3)),
        rng.normal(size=(4, 7)),
        np.array([0.5, 2.0, 1.3]),
    )
    columns = np.concatenate([jacobian, residuals[..., None]], axis=2)
    found = solve_blocks(columns.swapaxes(1, 2) @ columns, np.zeros((4, 3)), np.array([varies]), prior_precision)
    covariance = np.eye(28)
    for group, own in enumerate(jacobian):
        covariance[7 * group : 7 * group + 7, 7 * group : 7 * group + 7] += own * varies / prior_precision @ own.T
    design, inverse = jacobian.reshape(28, 3), np.linalg.inv(covariance)
    precision = design.T @ inverse @ design
    left = residuals.ravel() - design @ np.linalg.solve(precision, design.T @ inverse @ residuals.ravel())
    np.testing.assert_allclose(found.precision[0], precision)
    narrowing = np.linalg.slogdet(found.own_covariance[0])[1].sum() + 4 * np.log(prior_precision[varies]).sum()
    density = -14 * np.log(2 * np.pi) - found.squares[0] / 2 + narrowing / 2
    assert density == pytest.approx(multivariate_normal(cov=covariance).logpdf(left))


@pytest.mark.parametrize("varying", [None, ["A", "k"]])
@pytest.mark.parametrize("absolute", [False, True])
def test_values_and_errors_match_one_fit_of_everything(varying, absolute, decays):
    def law(x, *values):
        return np.take(values, GROUPS) * np.exp(-np.take(values, GROUPS + 5) * x) + values[10]

    sigma = np.tile([0.02, 0.05], 25)
    expected, covariance = curve_fit(law, X[:, 0], decays, [*A, *K, 1], sigma, absolute)
    options = {"groups": GROUPS, "varying": varying, "sample_weight": sigma**-2, "absolute_sigma": absolute}
    found = fit_formula(DECAY, X, decays, **options).law
    assert list(found.group_constants) == ["A", "k"] and list(found.constants.index) == ["c"] and not found.borrowed
    np.testing.assert_allclose([*found.group_constants.T.stack(), *found.constants["value"]], expected, 1e-5)
    errors = [*found.group_errors.T.stack(), *found.constants["error"]]
    np.testing.assert_allclose(errors, np.sqrt(covariance.diagonal()), 1e-3)
    np.testing.assert_allclose(found.group_spread[["mean", "spread"]].T, found.group_constants.agg(["mean", "std"]))


def test_a_bound_holds_in_every_group(decays):
    law = fit_formula(DECAY, X, decays, groups=GROUPS, varying=["A", "k"], bounds={"k": (0, 0.8)}, fixed={"c": 1.5}).law
    last = curve_fit(lambda x, a: a * np.exp(-0.8 * x) + 1.5, X[40:, 0], decays[40:])[0][0]
    assert law.group_constants.loc[4].tolist() == pytest.approx([last, 0.8], 1e-4)


def test_the_search_finds_the_name_and_what_varies(enzymes):
    law = enzymes[1].result_.law
    assert (law.name, list(law.group_constants), list(law.constants.index)) == ("Michaelis-Menten", ["Vmax"], ["Km"])
    assert law.group_constants["Vmax"].tolist() == pytest.approx([158, 96, 61, 212], 0.04)
    assert any(list(rival.group_constants) == ["Vmax", "Km"] for rival in enzymes[1].result_.rivals)


def test_a_spelling_with_fewer_varying_constants_wins(rng):
    y = 3 * X[:, 0] ** 2 / (4 * K[GROUPS] + X[:, 0] ** 2) + 0.01 * rng.standard_normal(50)
    law = search(X, y, GROUPS, 1.0, catalogue=False).result_.law
    assert law.group_constants.shape == (5, 1) and law.rmse < 0.012


def test_an_exact_law():
    result = search(X, A[GROUPS] * np.sqrt(X[:, 0]) * np.exp(-K[GROUPS] * X[:, 0]), GROUPS).result_
    assert result.stopped == "exact"
    np.testing.assert_allclose(result.law.group_constants, np.column_stack([A, -K]), 1e-12)


def test_groups_that_do_not_differ_share_everything(rng):
    y = 4 * np.exp(-0.6 * X[:, 0]) + 1 + 0.05 * rng.standard_normal((20, 50))
    assert sum(fit_formula(DECAY, X, own, groups=GROUPS).law.group_constants.empty for own in y) >= 18


def test_peaks_that_lie_far_apart_are_all_found(rng):
    x, groups = np.tile(np.linspace(0, 100, 40), 5), np.arange(5).repeat(40)
    y = A[groups] * np.exp(-((x - 15 - 17 * groups) ** 2) / 50) + 0.05 * rng.standard_normal(200)
    law = fit_formula("A*exp(-(x1 - m)**2/w) + c", x[:, None], y, groups=groups).law
    assert list(law.group_constants) == ["A", "m"]
    np.testing.assert_allclose(law.group_constants["m"], 15 + 17 * np.arange(5), atol=0.3)


def test_outliers_are_set_aside(decays):
    decays[[7, 33]] += 3
    result = fit_formula(DECAY, X, decays, groups=GROUPS, noise="auto")
    assert result.outliers == [7, 33]
    np.testing.assert_allclose(result.law.group_constants["k"], K, 0.1)


def test_a_group_of_one_row_borrows(decays):
    kept = (GROUPS != 2) | (np.arange(50) == 22)
    result = fit_formula(DECAY, X[kept], decays[kept], groups=GROUPS[kept])
    values, errors = result.law.group_constants, result.law.group_errors
    assert result.law.borrowed == [2] and "borrows" in repr(result)
    assert (np.abs(values.loc[2] - [A[2], K[2]]) < 2 * errors.loc[2]).all()
    assert (errors.loc[2] > 3 * errors.drop(2).max()).all()


def test_more_groups_than_are_weighed_all_get_values(rng):
    groups, x, slopes = np.arange(300).repeat(6), rng.uniform(1, 9, 1800), rng.uniform(2, 5, 300)
    y = slopes[groups] * x + 7 + 0.01 * rng.standard_normal(1800)
    law = fit_formula("a*x1 + b", x[:, None], y, groups=groups).law
    np.testing.assert_allclose(law.group_constants, slopes[:, None], 0.005)


def test_a_new_group_gets_the_mean_and_a_wider_band(enzymes):
    model, at = enzymes[1], pd.DataFrame({"conc": [1.0, 1.0]})
    with pytest.warns(UserWarning, match="1 of 2 rows belong to no group"):
        values, deviations = model.predict(at, return_std=True, groups=["mutant A", "mutant Z"])
    law = model.result_.law
    assert values[1] == pytest.approx(gmean(law.group_constants["Vmax"]) / (1 + law.constants.loc["Km", "value"]), 1e-3)
    assert deviations[0] < 4 and 70 < deviations[1] < 120


def test_written_forms_agree_with_the_prediction(enzymes):
    law, conc = enzymes[1].result_.law, np.array([0.1, 0.9])
    expected, vmax = law.predict(conc[:, None], groups="mutant B"), law.group_constants.loc["mutant B", "Vmax"]
    np.testing.assert_allclose(sympy.lambdify("conc", law.sympy(group="mutant B"))(conc), expected)
    np.testing.assert_allclose(sympy.lambdify(["conc", "Vmax"], law.sympy())(conc, vmax), expected)
    for source, arguments in ((law.python(), (conc, vmax)), (law.python(group="mutant B"), (conc,))):
        exec(source, names := {})
        np.testing.assert_allclose(names["law"](*arguments), expected)
    assert law.spreadsheet().startswith("=B2*A2/") and law.spreadsheet(group="mutant B").startswith(f"={vmax}*A2/")
    assert "Vmax" in law.latex() and "Vmax" not in law.latex(group="mutant B")
    assert law.invert(vmax / 2, group="mutant B")["x"][0] == pytest.approx(law.constants.loc["Km", "value"])
    with pytest.raises(ValueError, match="no group 'Z'; the groups are mutant A"):
        law.sympy(group="Z")


def test_results_and_pickles_keep_their_groups(enzymes, tmp_path):
    table, model = enzymes
    model.result_.save(tmp_path / "result.json")
    expected = model.predict(table.X, True, table.groups)
    for again in (load_result(tmp_path / "result.json"), pickle.loads(pickle.dumps(model)).result_):
        np.testing.assert_array_equal(again.predict(table.X, True, table.groups), expected)
        assert (
            repr(again) == repr(model.result_)
            and [own.get_label() for own in again.plot().axes[0].lines].count("curve") == 4
        )


@pytest.mark.parametrize(
    "labels",
    [[10, 2, 3, -4, 5], [0.5, 1.0, 2.5, 1e9, 7], ["=a", "<b>", "$c$", "1", "é"], pd.date_range("2024", periods=5)],
)
def test_any_labels_in_any_order(labels, decays, rng, tmp_path):
    order, groups = rng.permutation(50), pd.Series(labels)[GROUPS].to_numpy()
    result = fit_formula(DECAY, X[order], decays[order], groups=groups[order])
    result.save(tmp_path / "result.json")
    result.report(tmp_path / "report.html")
    assert "<td><b>" not in (tmp_path / "report.html").read_text(encoding="utf-8")
    expected = fit_formula(DECAY, X, decays, groups=GROUPS).predict(X, groups=GROUPS)
    np.testing.assert_allclose(load_result(tmp_path / "result.json").predict(X, groups=groups), expected, 1e-6)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"groups": GROUPS[1:]}, "one label for each of the 50 rows"),
        ({"groups": "Subject"}, "one label for each"),
        ({"groups": [None, *GROUPS[1:]]}, "lacks a label, first in row 0"),
        ({"groups": range(50)}, "every row has a label of its own"),
        ({"groups": GROUPS, "varying": ["B"]}, "varying names 'B'"),
        ({"varying": ["A"]}, "varying needs groups"),
    ],
)
def test_mistakes_are_named(options, message, decays):
    with pytest.raises(ValueError, match=message):
        fit_formula(DECAY, X, decays, **options)


def test_a_column_of_labels_that_is_left_out_gets_a_note():
    assert any("INFER.group=enzyme" in note for note in read_table(ENZYMES).notes)


def test_labels_in_a_file_are_read_as_people_see_them(tmp_path):
    (tmp_path / "t.csv").write_text("run,x,y\nrun 1,1,2\nrun\xa01 ,2,3\n,3,5\nNA,4,7\nNA,5,8\n", encoding="utf-8")
    table = read_table(tmp_path / "t.csv", group="run")
    assert table.groups.tolist() == ["run 1", "run 1", "NA", "NA"] and "no run (line 4)" in table.notes[-1]


def infer(folder, *overrides):
    overrides = ["mode=infer", "INFER.work_limit=0.3", f"output_dir={folder / 'out'}", *overrides]
    transformer4sr.inference(config(*quote_text_overrides(overrides)))
    return lambda name: pd.read_csv(folder / "out" / name)


def test_the_command_from_fit_to_prediction(tmp_path, capsys):
    read = infer(tmp_path, f"INFER.data_path={ENZYMES}", "INFER.group=enzyme", "INFER.derive=[Vmax/max(Km, 0)]")
    constants = read("groups.csv").set_index("enzyme")
    assert list(constants) == ["Vmax", "Vmax error", "borrowed"] and "wild type" in capsys.readouterr().out
    np.testing.assert_allclose(read("derived.csv")["value"], constants["Vmax"] / 0.12, 0.05)

    (tmp_path / "new.csv").write_text("conc,enzyme\n1000,wild type\n1000,other\n")
    infer(tmp_path, f"INFER.result_path={tmp_path / 'out' / 'result.json'}", f"INFER.data_path={tmp_path / 'new.csv'}")
    expected = [constants.loc["wild type", "Vmax"], gmean(constants["Vmax"])]
    np.testing.assert_allclose(read("predictions.csv")["predicted rate"], expected, 1e-3)
    printed = capsys.readouterr().out
    assert "belong to no group" in printed and "Extrapolating" in printed


def test_files_are_groups_whatever_their_units_and_order_of_columns(tmp_path):
    (tmp_path / "runs").mkdir()
    (tmp_path / "runs" / "a.csv").write_text("I,U\n" + "".join(f"{i},{2 * i} V\n" for i in (1, 2, 4, 5, 7, 8)))
    (tmp_path / "runs" / "b.csv").write_text("U;I\n" + "".join(f"{500 * i} mV;{i}\n" for i in (1, 3, 4, 6, 7, 9)))
    for source in ("runs", "runs/*.csv"):
        constants = infer(tmp_path, f"INFER.data_path={tmp_path / source}")("groups.csv")
        assert constants["file"].tolist() == ["a.csv", "b.csv"] and constants.iloc[:, 1].tolist() == pytest.approx(
            [2, 0.5]
        )
