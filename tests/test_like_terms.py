"""Sums of peaks, decays and waves; and thresholds."""

import numpy as np
import pandas as pd
import pytest
from conftest import search
from formulas import numeric
from notations import python_function
from scipy import optimize, special, stats

from t4sr import fit_formula, load_result

X = np.linspace(400, 500, 400)
PEAKS = np.array([[425, 6, 1.0], [447, 8, 0.5], [458, 7, 0.8], [481, 5, 0.3]])  # centre, fwhm, height
FWHM = 2 * np.sqrt(2 * np.log(2))
SHAPES = {
    "Gaussian": lambda x, c, w: stats.norm.pdf(x, c, w / FWHM),
    "Lorentzian": lambda x, c, w: stats.cauchy.pdf(x, c, w / 2),
    "Voigt": lambda x, c, w: special.voigt_profile(x - c, w / 4, w / 3),
    "tailed": lambda x, c, w: stats.exponnorm.pdf(x, 1.5, c, w / 3.5),
}


def spectrum(shape, rng, sizes=PEAKS[:, 2], noise=0.003):
    """With each peak's centre, fwhm, height and area, read off a fine grid."""
    fine, truth, y = np.linspace(380, 520, 140_001), [], noise * rng.standard_normal(len(X))
    for (centre, width, _), size in zip(PEAKS, sizes, strict=True):
        curve = SHAPES[shape](fine, centre, width)
        area, y = size / curve.max(), y + size / curve.max() * SHAPES[shape](X, centre, width)
        truth.append([fine[curve.argmax()], np.ptp(fine[curve > curve.max() / 2]), size, area])
    return y, np.array(truth)


@pytest.mark.parametrize(("shape", "sign"), [("Gaussian", 1), ("Lorentzian", -1), ("Voigt", 1), ("tailed", 1)])
def test_a_spectrum_gets_its_peaks_their_shape_and_its_baseline(shape, sign, rng):
    y, truth = spectrum(shape, rng, sign * PEAKS[:, 2])
    law = search(X[:, None], y + 2 - 0.002 * X, work_limit=2.5).law
    assert law.name.startswith("4 ") and shape in law.name
    errors = law.peaks.filter(like="_error").to_numpy()
    assert (
        np.abs(law.peaks[["centre", "fwhm", "height", "area"]] - truth)
        < 5 * errors + 0.01 * np.abs(truth) * [0, 1, 1, 2]
    ).all(axis=None)


def test_a_sum_prints_as_one_shape_and_is_whole_everywhere_else(rng, tmp_path):
    x, y = pd.DataFrame({"wavelength (nm)": X}), pd.Series(spectrum("Gaussian", rng)[0] + 0.1, name="signal (mV)")
    result = search(x, y, work_limit=2.5)
    assert repr(result.law).count("exp") == 1 and "fwhm" in repr(result) and not result.warnings
    result.save(tmp_path / "result.json")
    again = load_result(tmp_path / "result.json")
    assert repr(again) == repr(result) and again.law.units["w1"] == "nm"
    np.testing.assert_allclose(python_function(again.law.python())(X), result.predict(x))
    parts = [line.get_ydata() for line in again.figure().axes[0].lines if line.get_label() == "component"]
    assert [own.max() for own in parts] == pytest.approx([0.1, *(0.1 + PEAKS[:, 2])], 0.02)


def test_a_peak_that_is_in_doubt_leaves_both_counts_standing(rng):
    y = sum(size * np.exp(-(((X - centre) / 4) ** 2)) for centre, size in [(425, 1), (450, 0.7), (480, 0.032)])
    result = search(X[:, None], y + 0.1 + 0.02 * rng.standard_normal(len(X)), work_limit=1.5)
    assert {len(law.peaks) for law in [result.law, *result.rivals]} == {2, 3}


def test_the_errors_of_a_peak_are_scipys(rng):
    def gaussian(x, area, centre, fwhm):
        return area * stats.norm.pdf(x, centre, fwhm / FWHM)

    y = gaussian(X, 9, 450, 12) + 0.02 * rng.standard_normal(len(X))
    values, covariance = optimize.curve_fit(gaussian, X, y, [9, 450, 12])
    peak = fit_formula("Gaussian", X[:, None], y, noise="additive").law.peaks.loc[1]
    assert peak[["area", "centre", "fwhm"]].tolist() == pytest.approx(values, 1e-5)
    assert peak[["area_error", "centre_error", "fwhm_error"]].tolist() == pytest.approx(
        covariance.diagonal() ** 0.5, 1e-3
    )
    assert fit_formula("a + b*x1 + c*tanh((x1 - 450)/9)", X[:, None], y).law.peaks.empty


def test_groups_share_centres_and_widths(rng):
    heights = rng.uniform(0.3, 1, (3, 4))
    y = np.concatenate([spectrum("Gaussian", rng, own, 0.01)[0][::2] for own in heights])
    law = search(np.tile(X[::2], 3)[:, None], y, np.repeat(list("abc"), 200), work_limit=2.5).law
    assert list(law.group_constants) == ["A1", "A2", "A3", "A4"]
    np.testing.assert_allclose(law.peaks["height"].unstack(), heights, atol=0.02)


def test_sums_of_waves_and_of_decays(rng):
    t = np.linspace(0, 20, 200)
    y = 1 + 2 * np.sin(1.1 * t + 0.3) + np.sin(2.9 * t + 2) + 0.6 * np.sin(4.7 * t + 1) + 0.1 * rng.standard_normal(200)
    periods = search(t[:, None], y, work_limit=2).law.constants["value"].filter(regex="^T")
    assert periods.tolist() == pytest.approx(2 * np.pi / np.array([1.1, 2.9, 4.7]), 0.01)
    t, rates = np.geomspace(0.01, 100, 150), np.array([8, 1, 0.15, 0.02])
    y = np.exp(-t[:, None] * rates) @ [5, 3, 1, 0.4] * (1 + 0.003 * rng.standard_normal(150))
    assert search(t[:, None], y, work_limit=2).law.constants["value"].filter(regex="^k").tolist() == pytest.approx(
        rates, 0.1
    )


@pytest.mark.parametrize("origin", [0, -5, 1990, 1e6])
def test_a_broken_line_is_found_at_any_origin(origin, rng):
    u = np.linspace(0, 10, 50)
    y = np.interp(u, [0, 4.3, 10], [2, 9, 10.5]) + 0.25 * rng.standard_normal(50)
    law = search(origin + u[:, None], y).law
    assert law.name == "Segmented line" and law.constants.loc["x0", "value"] - origin == pytest.approx(4.3, abs=0.3)
    np.testing.assert_allclose(numeric(law.sympy(), origin + u[:, None]), law.predict(origin + u[:, None]))


def test_a_break_has_its_profile_interval(rng):
    x = np.linspace(0, 10, 30)
    y = 1 + 2 * np.minimum(x - 6, 0) + 0.6 * rng.standard_normal(30)

    def squares(place):
        return np.linalg.lstsq(np.c_[x**0, np.minimum(x - place, 0)], y, rcond=None)[1][0]

    found = fit_formula("Line with a plateau", x[:, None], y, noise="additive").law.constants.loc["x0"]
    rises = [(squares(found[end]) / squares(found["value"]) - 1) * 27 for end in ("low", "high")]
    assert rises == pytest.approx([stats.f.ppf(0.95, 1, 27)] * 2, 0.03)


def test_a_break_may_vary_by_group(rng):
    x, places = np.tile(np.linspace(0, 10, 30), 3), np.repeat([3.0, 5.0, 6.5], 30)
    law = search(
        x[:, None], 2 + 1.5 * np.maximum(x - places, 0) + 0.15 * rng.standard_normal(90), places, work_limit=2
    ).law
    assert law.name == "Line after a lag" and law.group_constants["x0"].tolist() == pytest.approx([3, 5, 6.5], abs=0.2)


def test_named_operators_keep_corners_and_sums_out(rng):
    u = np.linspace(0, 10, 50)
    law = search(
        u[:, None], np.minimum(u, 4) + 0.05 * rng.standard_normal(50), work_limit=0.5, operators=["+", "/"]
    ).law
    assert "m" not in repr(law)
