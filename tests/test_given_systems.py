"""A system that the user gives, against closed forms and SciPy: unmeasured states, doses, inputs and stiffness."""

import pickle

import numpy as np
import pandas as pd
import pytest
from conftest import FIXTURES, config
from scipy.integrate import solve_ivp
from scipy.linalg import expm
from scipy.optimize import curve_fit
from test_dynamics import epidemic, noisy, path

import transformer4sr
from t4sr import fit_system, load_result, read_series

ORAL = "gut' = -ka*gut, A' = ka*gut - ke*A, conc = A/V; ka > 0.5"
CHAIN = "A' = -k1*A + k2*B, B' = k1*A - (k2+k3)*B, C' = k3*B"
CASES = {
    "step_input": ("x' = -k*x + b*u", {"k": 0.5, "b": 2}),
    "step_input_two_rows": ("x' = -k*x + b*u", {"k": 0.5, "b": 2}),
    "step_input_changes_only": ("x' = -k*x + b*u", {"k": 0.5, "b": 2}),
    "growth_curve": ("OD' = r*OD*(1-OD/K); r ~ 0.8; K ~ 1", {"r": 0.85, "K": 0.98}),
    "logistic_runs": ("x' = r*x*(1-x/K); r ~ 0.8; K ~ 10", {"r": 0.85, "K": 9.8}),
    "rest_at_zero_silent": ("y' = (K*u - y)/tau", {"K": 0.8, "tau": 30}),
    "rest_at_zero": ("y' = (K*u - y)/tau", {"K": 3, "tau": 2.5}),
    "heater_step": ("y' = (K*u + Ta - y)/tau", {"K": 0.593, "Ta": 21.4, "tau": 140.1}),
    "growth_blanked": ("N' = r*N*(1-N/K)", {"r": 0.7, "K": 1.2}),
    "forced_t": ("x'' = -k*x - c*x_dot + F*cos(w*t)", {"F": 1.5, "w": 3.1}),
    "tank_empties": ("h' = -k*sqrt(h)", {"k": 0.1397}),
    "cure_from_zero": ("a' = (k1 + k2*a**m)*(1-a)**n", {"k2": 0.245, "m": 0.756, "n": 1.4}),
    "fast_equilibrium": (CHAIN, {"k1": 25, "k2": 100, "k3": 0.5}),
    "fast_equilibrium_2000": (CHAIN, {"k1": 500, "k2": 2000, "k3": 0.5}),
}


def values(result):
    return result.law.constants.value.to_dict()


def oral(t, ka=1.4, ke=0.15, V=30, doses=((0, 100), (12, 50))):
    since = [(np.maximum(t - time, 0), amount) for time, amount in doses]
    return sum(amount / V * ka / (ka - ke) * (np.exp(-ke * s) - np.exp(-ka * s)) for s, amount in since)


@pytest.mark.parametrize("name", CASES)
def test_records_that_once_failed(name):
    rows, (system, expected) = pd.read_csv(FIXTURES / "cases" / f"{name}.csv"), CASES[name]
    states, order = rows.drop(columns=["t", "u", "run"], errors="ignore"), 1 + ("''" in system)
    result = fit_system(system, rows.t, states, inputs=rows.get(["u"]), runs=rows.get("run"), order=order)
    assert {key: values(result)[key] for key in expected} == pytest.approx(expected, 0.035 if "fast" in name else 0.02)
    assert not result.warnings


def test_an_unmeasured_state_and_a_named_start_have_scipys_values_and_errors():
    def infected(t, b, g, first):
        return path(lambda t, x: epidemic(t, x, b, g), [1 - first, first], np.r_[0, t])[1:, 1]

    t = np.arange(1.0, 15)
    y = infected(t, 1.6, 0.35, 0.004) + 0.01 * np.random.default_rng(0).standard_normal(14)
    system = "S' = -b*S*I, I' = b*S*I - g*I; S(0) = 1 - I0; I(0) = I0"
    result, (found, covariance) = (
        fit_system(system, t, pd.Series(y, name="I"), noise="additive"),
        curve_fit(infected, t, y, [1.5, 0.3, 0.005]),
    )
    np.testing.assert_allclose(result.law.constants[["value", "error"]].T, [found, covariance.diagonal() ** 0.5], 5e-3)
    assert result.starts.error.tolist() == pytest.approx([covariance[2, 2] ** 0.5] * 2, 0.01)
    again = fit_system(repr(result.law), t, pd.Series(y, name="I"))  # what is printed can be read
    assert again.law.r2 == pytest.approx(result.law.r2, abs=1e-3)


def test_doses_and_an_output_follow_the_closed_form(tmp_path):
    t, doses = (
        np.array([0.5, 1, 2, 4, 8, 12, 13, 16, 24]),
        pd.DataFrame({"time": [0, 12], "state": "gut", "amount": [100, 50]}),
    )
    y = oral(t) + 0.03 * np.random.default_rng(0).standard_normal(9)
    result = fit_system(ORAL, t, pd.DataFrame({"conc": y}), doses=doses, noise="additive")
    found, covariance = curve_fit(lambda t, *own: oral(t, *own), t, y, [1, 0.1, 20])
    np.testing.assert_allclose(result.law.constants[["value", "error"]].T, [found, covariance.diagonal() ** 0.5], 2e-3)
    result.save(tmp_path / "result.json")
    for opened in (load_result(tmp_path / "result.json"), pickle.loads(pickle.dumps(result))):
        np.testing.assert_allclose(opened.simulate(t)[:, 0], oral(t, *found), 1e-3)
        np.testing.assert_allclose(opened.simulate(t, doses=doses[:1])[:, 0], oral(t, *found, [(0, 100)]), 1e-3)
    opened.report(tmp_path / "report.html")


@pytest.mark.parametrize("is_after", [False, True])
def test_a_reading_at_the_time_of_a_dose_is_before_or_after_it_as_the_data_say(is_after):
    t, doses = np.arange(0.0, 12), pd.DataFrame({"time": [0, 4, 8], "amount": 10})
    y = sum(((t >= time) if is_after else (t > time)) * 5 * np.exp(-0.3 * (t - time)) for time in doses.time)
    result = fit_system("A' = -k*A, c = A/V", t, pd.DataFrame({"c": y + 0.01 * np.cos(7 * t)}), doses=doses)
    assert values(result) == pytest.approx({"k": 0.3, "V": 2}, 0.01) and ("after it" in repr(result)) == is_after


def test_a_run_of_one_row_borrows_what_varies():
    times, volumes = np.array([0.5, 1, 2, 4, 8, 13, 16, 24]), {"a": 25, "b": 30, "c": 38, "d": 33}
    rows = pd.concat(pd.DataFrame({"t": times, "conc": oral(times, V=V), "run": run}) for run, V in volumes.items())[
        :25
    ]
    doses, y = pd.DataFrame({"time": [0, 12], "state": "gut", "amount": [100, 50]}), noisy(rows[["conc"]], 0.01)
    law = fit_system(ORAL, rows.t, y, runs=rows.run, doses=doses, varying=["V"], noise="relative").law
    assert law.group_constants["V"].to_dict() == pytest.approx(volumes, 0.04) and law.borrowed == ["d"]


def test_dosing_rows_and_a_file_of_doses_give_one_fit(tmp_path):
    times, lines = [0.5, 1, 2, 4, 8, 13, 16, 24], ["ID,TIME,AMT,CMT,EVID,conc"]
    for run in (1, 2):
        rows = [(t, f"0,2,0,{y:.4f}") for t, y in zip(times, noisy(oral(np.array(times)), 0.02, run), strict=True)]
        lines += [f"{run},{t},{rest}" for t, rest in sorted([*rows, (0, "100,1,1,0"), (12, "50,1,1,0")])]
    (tmp_path / "rows.csv").write_text("\n".join(lines))
    read = read_series(tmp_path / "rows.csv", "TIME")
    expected = values(fit_system(ORAL, read.t, read.states, runs=read.runs, doses=read.doses))
    assert expected == pytest.approx({"ka": 1.4, "ke": 0.15, "V": 30}, 0.06) and len(read.t) == 16
    read.states.assign(run=read.runs, **{"t (h)": read.t}).to_csv(tmp_path / "levels.csv", index=False)
    (tmp_path / "given.csv").write_text("time (min),state,amount\n0,gut,100\n720,gut,50\n")
    keys = [f"INFER.data_path={tmp_path}/levels.csv", "INFER.time=t", f"INFER.doses={tmp_path}/given.csv"]
    transformer4sr.inference(config(*keys, f'INFER.formula="{ORAL}"', f"output_dir={tmp_path}"))
    assert values(load_result(tmp_path / "result.json")) == pytest.approx(expected, 1e-3)
    with pytest.raises(ValueError, match="doses need a system"):
        transformer4sr.inference(config(*keys, f"output_dir={tmp_path}"))


def test_robertsons_stiff_reactions():
    def rates(t, x):
        return [1e4 * x[1] * x[2] - 0.04 * x[0], 0.04 * x[0] - 1e4 * x[1] * x[2] - 3e7 * x[1] ** 2, 3e7 * x[1] ** 2]

    t = np.geomspace(1e-4, 1e3, 30)
    y = solve_ivp(rates, (0, 1e3), [1, 0, 0], "Radau", t, rtol=1e-9, atol=1e-16).y.T
    system = "A' = c*B*C - a*A, B' = a*A - c*B*C - b*B**2, C' = b*B**2; A(0) = 1; B(0) = 0; C(0) = 0"
    frame = pd.DataFrame(noisy(y, 0.005), columns=list("ABC"))
    result = fit_system(system, t, frame, {"a": 0.1, "b": 1e7, "c": 3e4}, noise="relative")
    assert values(result) == pytest.approx({"a": 0.04, "b": 3e7, "c": 1e4}, 0.02)
    np.testing.assert_allclose(result.simulate(t)[10:], y[10:], 0.02)


def test_a_stiff_system_takes_doses_and_steps():
    t, doses = np.arange(0.0, 20), pd.DataFrame({"time": [7.5], "state": "x", "amount": 3})
    u = pd.DataFrame({"u": 1.0 * (t >= 3)})
    y = 4 * (1 - np.exp(-0.5 * (t - 3).clip(0))) + (t > 7.5) * 3 * np.exp(-0.5 * (t - 7.5))
    system = "x' = b*u - k*x, y' = 1e7*(x - y); y(0) = 0"
    result = fit_system(
        system, t, pd.DataFrame({"y": y + 1e-3 * np.cos(t**2)}), {"k": 1, "b": 1}, inputs=u, doses=doses
    )
    assert values(result) == pytest.approx({"k": 0.5, "b": 2}, 2e-3)


@pytest.mark.parametrize(
    ("u", "way"),
    [
        (np.repeat([0, 3, 1, 2, 7.0], 8), "held"),
        (np.repeat([0, 3, 1, 2, 7.0], 8) + 0.01 * np.cos(np.arange(40) ** 2), "held"),
        (np.sin(np.arange(40) / 3), "spline"),
        (np.exp(-np.arange(40) / 1.5), "spline"),
        (np.interp(np.arange(40), [10, 20], [0, 1]), "smooth"),
    ],
)
def test_an_input_is_held_only_if_it_moves_in_steps(u, way):
    t = np.arange(40.0)
    rows = (t, pd.DataFrame({"x": np.cumsum(u) + np.cos(t**2) / 99}))
    found, stated = (
        fit_system("x' = b*u", *rows, inputs=pd.DataFrame({"u": u}), between=own) for own in (None, "lines")
    )
    assert found.law._columns.variables.between == (way,) and "straight lines: u" in repr(stated)
    np.testing.assert_allclose(
        np.diff(stated.simulate(t, inputs=u)[:, 0]), values(stated)["b"] * (u[1:] + u[:-1]) / 2, 0, 1e-7
    )


def test_named_additive_noise_has_one_size_for_all_columns():
    t = np.linspace(0, 5, 20)
    y = np.exp(-0.6 * t)[:, None] * [1, 9] + np.random.default_rng(0).standard_normal((20, 2)) * [0.002, 0.3]
    found = curve_fit(lambda t, k, a, b: (np.exp(-k * t)[:, None] * [a, b]).ravel(), t, y.ravel())[0]
    plain, inferred = (values(fit_system("x1' = -k*x1, x2' = -k*x2", t, y, noise=own)) for own in ("additive", "auto"))
    assert plain["k"] == pytest.approx(found[0], 1e-3) and abs(inferred["k"] - 0.6) < 0.005 < abs(plain["k"] - 0.6)


@pytest.mark.parametrize(
    ("system", "message"),
    [
        ("A' = -CL*A/V, y = A*F/V; A(0) = 10", "cannot be told apart"),
        ("A' = -k*A, y = A/V", "say nothing about V"),
    ],
)
def test_constants_that_cannot_be_told_apart_are_named(system, message):
    t = np.linspace(0, 5, 20)
    assert message in fit_system(system, t, pd.DataFrame({"y": noisy(4 * np.exp(-0.6 * t), 0.02)})).warnings[0]


@pytest.mark.parametrize(
    ("system", "options", "message"),
    [
        ("x' = -k*x", {}, "no rate for 'y'"),
        ("y' = -k*y, y' = k", {}, "two equations"),
        ("y' = a, a = b, b = a", {}, "in a circle"),
        ("y' = -k*y; z(0) = 1", {}, "'z' has a start"),
        ("y' = -k*y; y(0) = 1", {}, r"write y\(1990\)"),
        ("y' = -k*z, z' = y; y(1990) = z", {}, "but no state"),
        ("y' = -k*z, z' = y; y(1990) = 1; z(1991) = 1", {}, "at one time"),
        ("y' = k*log(-y*y)", {}, "y' has no value at the start"),
        ("y' = 9*y**2; y(start) = 5", {}, "blows up"),
        ("y' = -k*y", {"doses": {"time": [1991], "state": ["gut"], "amount": [1]}}, "goes into 'gut'"),
        ("y' = -k*y", {"doses": {"when": [1991], "amount": [1]}}, "columns time and amount"),
        ("y' = -k*y", {"between": "held"}, "about the inputs"),
    ],
)
def test_a_failure_names_its_cause(system, options, message):
    with pytest.raises(ValueError, match=message):
        fit_system(system, 1990 + np.arange(8), pd.DataFrame({"y": np.exp(-np.arange(8) / 3)}), **options)


@pytest.mark.parametrize("seed", range(4))
def test_two_compartments_in_clearances_need_no_starting_values(seed):
    def levels(t, ka, CL, Q, V1, V2):
        rates = np.array([[-ka, 0, 0], [ka, -(CL + Q) / V1, Q / V2], [0, Q / V1, -Q / V2]])
        return np.array([expm(rates * own)[1, 0] * 500 / V1 for own in t])

    t, truth = np.array([0.25, 0.5, 1, 1.5, 2, 3, 4, 6, 8, 12, 16, 24, 36, 48]), [1.5, 5, 8, 20, 60]
    y = noisy(levels(t, *truth), 0.04, seed)
    system = "gut' = -ka*gut, A' = ka*gut - (CL + Q)/V1*A + Q/V2*P, P' = Q/V1*A - Q/V2*P, c = A/V1"
    law = fit_system(
        system, t, pd.DataFrame({"c": y}), doses={"time": [0], "amount": 500, "state": "gut"}, noise="additive"
    ).law
    assert law.rmse < 1.01 * np.sqrt(np.mean((levels(t, *curve_fit(levels, t, y, truth)[0]) - y) ** 2))


def test_a_mirror_fit_is_named_and_repeats_of_a_dose_are_refused():
    t, doses = (
        np.array([0.5, 1, 2, 4, 8, 13, 16, 24]),
        pd.DataFrame({"time": [0, 12], "state": "gut", "amount": [100, 50]}),
    )
    rows = t, pd.DataFrame({"conc": noisy(oral(t), 0.02)})
    assert "Other constants fit as well" in fit_system(ORAL.partition(";")[0], *rows, doses=doses).warnings[0]
    assert not fit_system(ORAL, *rows, doses=doses).warnings
    with pytest.raises(ValueError, match="cannot honour ADDL"):
        fit_system(ORAL, *rows, doses=doses.assign(ADDL=2))


def test_every_run_may_be_one_row_and_typeset_signs_are_read():
    t = np.linspace(0.5, 6, 12)
    result = fit_system(
        "dx/dt = −k*x; x(0) = c", t, pd.DataFrame({"x": noisy(7 * np.exp(-0.4 * t), 0.01)}), runs=range(12)
    )
    assert values(result) == pytest.approx({"k": 0.4, "c": 7}, 0.02)


def test_the_units_of_doses_are_converted_or_refused():
    t = pd.Series(np.linspace(0.5, 8, 12), name="t (h)")
    states = pd.DataFrame({"A (mg)": 500 * (t > 1) * np.exp(-0.3 * (t - 1)) + 0.1 * np.cos(t**2)})
    result = fit_system("A' = -k*A; A(0) = 0", t, states, doses={"time (min)": [60], "amount (g)": [0.5]})
    assert values(result)["k"] == pytest.approx(0.3, 1e-3)
    with pytest.raises(ValueError, match="cannot be converted to mg"):
        fit_system("A' = -k*A; A(0) = 0", t, states, doses={"time": [1], "amount (mL)": [0.5]})
