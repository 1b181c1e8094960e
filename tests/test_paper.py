"""What a result gives for a paper: the figure, the workbook and the methods; and the keys that the app brought."""

import io
import xml.etree.ElementTree as ET

import numpy as np
import openpyxl
import pandas as pd
import pytest
from conftest import ROOT, config, run, search
from scipy import stats
from scipy.integrate import solve_ivp

import transformer4sr
from t4sr import DynamicsRegressor, Run, fit_formula, fit_system, load_result, read_table
from t4sr.results.scales import Scale
from t4sr.runtime.outputs import PAPER_FILES, is_output

DOSES = ROOT / "examples" / "doses.csv"
X = pd.DataFrame({"x (s)": np.arange(1.0, 16)})
Y = pd.Series(2 + 3 * X["x (s)"] + np.random.default_rng(0).standard_normal(15), name="y (mV)")


@pytest.fixture(scope="module")
def doses():
    return fit_formula("4PL", read_table(DOSES, group="drug"), varying=["EC50"])


def drawn(axes, label):
    return [line for line in axes.lines if line.get_label() == label]


def sheets(result, tmp_path):
    result.save_workbook(tmp_path / "book.xlsx")
    return pd.read_excel(tmp_path / "book.xlsx", None)


def test_the_answer_comes_first_and_once(tmp_path, capsys):
    transformer4sr.inference(
        config(f"INFER.data_path={ROOT}/examples/pendulum.csv", "INFER.work_limit=1", f"output_dir={tmp_path}")
    )
    text = capsys.readouterr().out
    places = [text.index(own) for own in ("period = 2.0", "95% interval", "The scatter is", "Rivals", "Front")]
    assert places == sorted(places) and text.count("period = ") == 1 and "prediction" not in text
    assert all(is_output(tmp_path / name) for name in PAPER_FILES)


def test_the_demo_ends_with_its_two_lines_and_help_opens_with_infer(tmp_path):
    *_, truth, prediction = run("transformer4sr.py", "mode=infer", cwd=tmp_path).stdout.splitlines()
    assert (truth, prediction) == tuple(f"The {own} is: 25*x1 + x2*log(x1)" for own in ("ground truth", "prediction"))
    assert "INFER.data_path" in run("transformer4sr.py", "--help", cwd=tmp_path).stdout[:300]


def test_a_dose_curve_has_a_log_axis_with_its_control_set_apart(doses):
    (axes,), frame = doses.figure().axes, pd.read_csv(DOSES)
    assert (axes.get_xscale(), axes.get_xlabel(), axes.get_ylabel()) == ("log", "dose (uM)", "viability (%)")
    control = axes.get_xticks()[0]
    assert axes.get_xticklabels()[0].get_text() == "0" and axes.get_xlim()[0] < control < 0.03 / 3
    for (_, rows), points, bars in zip(frame.groupby("drug"), drawn(axes, "measured"), axes.containers, strict=True):
        np.testing.assert_allclose(points.get_xydata(), rows.iloc[:, 1:].replace({"dose (uM)": {0: control}}))
        summary = rows.groupby("dose (uM)")["viability (%)"].agg(["mean", "std"])
        ends = np.array(bars[2][0].get_segments())[:, :, 1]
        np.testing.assert_allclose(np.c_[ends.mean(axis=1), np.diff(ends) / 2], summary)
    looks = [
        (own.get_color(), own.get_linestyle(), dots.get_marker())
        for own, dots in zip(drawn(axes, "curve"), drawn(axes, "measured"), strict=True)
    ]
    assert all(first != second for first, second in zip(*looks, strict=True))
    assert doses.figure(log_x=False).axes[0].get_xscale() == "linear"


@pytest.mark.parametrize(
    ("values", "name", "is_log"),
    [
        (np.arange(1000.0), "x", False),
        ([0, 0.25, 0.5, 1, 2, 4, 8, 24, 48], "time", False),
        ([0, 1, 3, 10, 30], "dose", True),
        ([0.01, 0.1, 1, 10], "x", True),
        ([-1, 0.1, 1, 10, 100], "dose", False),
    ],
)
def test_an_axis_is_as_the_field_draws_it(values, name, is_log):
    assert Scale.of(np.array(values, float), name).is_log == is_log


def test_the_workbook_agrees_with_the_textbook_on_a_line(tmp_path):
    book, x = sheets(fit_formula("a + b*x", X, Y, noise="additive"), tmp_path), X["x (s)"]
    line, t = stats.linregress(x, Y), stats.t.ppf(0.975, 13)
    slope = book["Constants"].set_index("constant").loc["b"]
    assert slope[["value", "standard error", "95% high"]].tolist() == pytest.approx(
        [line.slope, line.stderr, line.slope + t * line.stderr], 1e-3
    )
    assert slope["unit"] == "mV/s"
    np.testing.assert_allclose(
        book["Residuals"]["residual"], residuals := Y - line.intercept - line.slope * x, atol=1e-6
    )
    at, fitted, low, _ = book["Curve"].iloc[:, 1:].to_numpy().T
    reach = t * np.sqrt((residuals**2).sum() / 13 * (1 / 15 + (at - x.mean()) ** 2 / ((x - x.mean()) ** 2).sum()))
    np.testing.assert_allclose(fitted - low, reach, 1e-5)


def test_the_workbook_compares_the_groups(doses, tmp_path):
    book = sheets(doses, tmp_path)
    assert book["Comparisons"]["ratio"].tolist() == pytest.approx(doses.compare("EC50")["ratio"].tolist())
    assert book["Constants"].query("constant == 'EC50'")["value"].tolist() == pytest.approx(
        doses.law.group_constants["EC50"].tolist()
    )


def test_the_figure_and_workbook_of_a_system_follow_scipy(tmp_path):
    t = np.linspace(0, 8, 17)
    y = solve_ivp(lambda _, y: y * (1 - y / 5), (0, 8), [0.2], t_eval=t, rtol=1e-10, atol=1e-12).y[0]
    result = fit_system("N' = r*N*(1 - N/K)", t, pd.Series(y, name="N"))
    np.testing.assert_allclose(sheets(result, tmp_path)["Residuals"]["fitted"], y, 1e-5)
    assert np.interp(t, *drawn(result.figure().axes[0], "curve")[0].get_data()) == pytest.approx(y, 1e-5)
    assert "integrated numerically" in result.methods and "Wald" in result.methods


def test_limits_and_outliers_are_marked_and_stated():
    y, censored = Y.mask(X["x (s)"] == 9, 70.0).clip(lower=10), -1 * (Y < 10)
    result = fit_formula("a + b*x", X, y, censored=censored, noise="auto")
    (axes,) = result.figure().axes
    assert drawn(axes, "outlier, left out")[0].get_xydata().tolist() == [[9, 70]]
    assert drawn(axes, "below the limit")[0].get_xdata().tolist() == X["x (s)"][Y < 10].tolist()
    assert all(
        own in result.methods for own in ("specified by the analyst", "maximum likelihood", "were left out: 1", "95%")
    )


@pytest.mark.parametrize("settings", [3, 30])
def test_a_second_input_gets_a_curve_for_each_level_if_it_has_few(settings, rng):
    inputs = np.column_stack([rng.uniform(1, 5, 30), 1 + np.arange(30) % settings])
    (axes,) = fit_formula("k*x1*x2", inputs, inputs.prod(axis=1) + 0.01 * rng.standard_normal(30)).figure().axes
    slopes = [np.polyfit(*line.get_data(), 1)[0] for line in drawn(axes, "curve")]
    assert slopes == pytest.approx([1, 2, 3] if settings == 3 else [1], 0.01)
    assert axes.get_xlabel() == ("x1" if settings == 3 else "fitted y")


def test_users_text_stays_text_in_the_figure_and_the_workbook(tmp_path):
    result = fit_formula(
        "k*x1", X.set_axis(["$\\frac$"], axis=1), Y.rename("=1+1"), groups=["=A1", "_b\x07", "<c>"] * 5, varying=["k"]
    )
    for suffix in ("pdf", "png", "svg"):
        result.save_figure(path := tmp_path / f"figure.{suffix}")
    assert {"$\\frac$", "=1+1", "=A1", "_b\ufffd", "<c>"} <= {
        text.strip() for text in ET.parse(path).getroot().itertext()
    }
    result.save_workbook(tmp_path / "result.xlsx")
    book = openpyxl.load_workbook(tmp_path / "result.xlsx")
    cells = [cell for sheet in book for row in sheet for cell in row]
    assert "=A1" in [cell.value for cell in cells] and not [cell for cell in cells if cell.data_type == "f"]
    book.save(stream := io.BytesIO())
    (tmp_path / "result.xlsx").write_bytes(stream.getvalue())
    assert not is_output(tmp_path / "result.xlsx")  # it is now the user's


def test_a_rival_can_be_picked_and_the_result_says_so(tmp_path):
    result = search(X, Y)
    picked = result.pick(rival := result.rivals[0])
    picked.save(tmp_path / "picked.json")
    assert (load_result(tmp_path / "picked.json").predict(X) == rival.predict(X)).all()
    assert "picked by the analyst" in picked.methods and "most probable found" in result.methods
    with pytest.raises(ValueError, match="own laws"):
        result.pick(fit_formula("k*x", X, Y).law)


def test_rows_are_left_out_and_corrected_across_files(tmp_path):
    (tmp_path / "runs").mkdir()
    (tmp_path / "runs" / "a.csv").write_text("x,y,y_err\n1,2,1\n2,4,2\n3,99,1\n4,8,1\n")
    (tmp_path / "runs" / "b.csv").write_text("x,y,y_err\n1,2,3\n2,40,1\n3,6,1\n5,10,2\n")
    keys = [f"INFER.data_path={tmp_path}/runs", "INFER.formula=k*x", f"output_dir={tmp_path}"]
    transformer4sr.inference(
        config(*keys, "INFER.leave_out=[3]", "INFER.corrections=[[6,y,4]]", "INFER.ignore=[y_err]")
    )
    result = load_result(tmp_path / "result.json")
    assert result.rows == 7 and result.law.rmse < 1e-9 and result.law.chi_squared is None
    assert "99 on line 4" in result.methods and "b.csv: Changed y on line 3 from '40' to '4'" in result.methods
    with pytest.raises(ValueError, match="no row 9"):
        transformer4sr.inference(config(*keys, "INFER.leave_out=[9]"))


@pytest.mark.parametrize(
    "kind", [[], ["INFER.group=g"], ["INFER.group=g", "INFER.time=t"]], ids=["table", "groups", "series"]
)
def test_a_search_goes_on_from_an_earlier_result_and_gives_it_no_credit(kind, tmp_path, rng):
    t = np.linspace(0, 6, 60)
    if "INFER.time=t" in kind:
        guess, y = (
            "y' = a - b*tanh(c*y**2); a ~ 1; b ~ 3; c ~ 0.2",
            solve_ivp(lambda _, y: 1 - 3 * np.tanh(0.2 * y**2), (0, 6), [6], t_eval=t, rtol=1e-11, atol=1e-12).y[0],
        )
    else:
        guess, y = (
            "a*tanh(b*t**2)*cos(c*sqrt(t + d)); a ~ 2; b ~ 0.3; c ~ 7; d ~ 0.4",
            2 * np.tanh(0.3 * t**2) * np.cos(7 * np.sqrt(t + 0.4)),
        )
    pd.DataFrame({"g": ["a", "b"] * 30, "t": t, "y": y + 1e-4 * rng.standard_normal(60)}).to_csv(
        tmp_path / "in.csv", index=False
    )

    def found(name, *keys):
        transformer4sr.inference(
            config(f"INFER.data_path={tmp_path}/in.csv", f"output_dir={tmp_path}/{name}", *kind, *keys)
        )
        return load_result(tmp_path / name / "result.json")

    found("first", f'INFER.formula="{guess}"')
    fresh, resumed = (
        found("next", "INFER.work_limit=0.1", *keys)
        for keys in ([], [f"INFER.resume_path={tmp_path}/first/result.json"])
    )
    assert resumed.law.rmse < 3e-4 < fresh.law.rmse and not resumed.guesses


def test_watching_the_curves_does_not_change_a_search(rng):
    t, seen = np.linspace(0, 5, 30), []
    y = pd.Series(5 / (1 + 9 * np.exp(-t)) + 0.03 * rng.standard_normal(30), name="y")
    runs = Run(), Run(lambda progress: seen.extend(progress.sketches()))
    plain, watched = (DynamicsRegressor(work_limit=1, random_state=0).fit(t, y, run=own).result_ for own in runs)
    assert repr(plain) == repr(watched) and np.interp(t, *seen[-1].columns.values()) == pytest.approx(y, abs=0.15)
