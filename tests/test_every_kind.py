"""Every feature on every kind of data. All three are the same decay, whose rate is k."""

import pickle
import threading
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest
from conftest import search

from t4sr import DynamicsRegressor, Run, SymbolicRegressor, fit_formula, fit_system, load_result

pytestmark = pytest.mark.filterwarnings("ignore")
K, UNITS = 0.6, {"t": "min", "y": "mg"}


class Kind(NamedTuple):
    name: str
    formula: str
    template: str

    def rows(self, rates=(K, K, K)):
        count = 1 if self.name == "table" else 3
        t, labels = np.tile(np.linspace(0, 5, 30), count), np.repeat(range(count), 30)
        y = (5 + 2 * labels) * np.exp(-np.take(rates, labels) * t) + np.random.default_rng(1).normal(0, 0.03, len(t))
        return pd.DataFrame({"t": t, "y": y, "label": labels})

    def given(self, rows, **options):
        if self.name == "series":
            return fit_system(self.formula, rows.t, rows[["y"]], runs=rows.label, **options)
        groups = rows.label if self.name == "groups" else None
        return fit_formula(self.formula, rows[["t"]], rows.y, groups=groups, **options)

    def searched(self, rows, sample_weight=None, units=None, run=None, **options):
        options, stated = {"work_limit": 0.3, "random_state": 0} | options, {"units": units, "run": run}
        if self.name == "series":
            model = DynamicsRegressor(**options)
            return model.fit(rows.t, rows[["y"]], rows.label, sample_weight=sample_weight, **stated).result_
        groups = rows.label if self.name == "groups" else None
        return SymbolicRegressor(**options).fit(rows[["t"]], rows.y, sample_weight, groups, **stated).result_

    def curve(self, result, t):
        """Of the first run, with its band."""
        if self.name == "series":
            return np.squeeze(result.simulate(t, return_std=True))
        return np.array(result.predict(pd.DataFrame({"t": t}), True, 0 if self.name == "groups" else None))

    def is_right(self, result):
        t = np.linspace(0, 5, 9)
        return np.abs(self.curve(result, t)[0] - 5 * np.exp(-K * t)).max() < 0.06


KINDS = [
    Kind("table", "A*exp(-k*t)", "A*exp(f(t))"),
    Kind("groups", "A*exp(-k*t)", "A*exp(f(t))"),
    Kind("series", "y' = -k*y", "y' = -k*y + f(y)"),
]


def weights(kind, _):
    rows = kind.rows()
    is_poor = np.arange(len(rows)) % 3 == 1
    rows.loc[is_poor, "y"] += np.random.default_rng(2).normal(0.3, 0.5, is_poor.sum())
    weight = np.where(is_poor, 0.6, 0.03) ** -2.0
    assert not kind.is_right(kind.given(rows, noise="additive"))
    assert kind.is_right(kind.given(rows, sample_weight=weight))
    assert kind.is_right(kind.searched(rows, sample_weight=weight))


def units(kind, _):
    assert kind.given(kind.rows(), units=UNITS).law.units["k"] == "1/min"
    assert {"1/min", "min"} & set(kind.searched(kind.rows(), units=UNITS).law.units.values())


def outliers(kind, _):
    rows = kind.rows()
    rows.loc[11, "y"] *= 10
    for result in (kind.given(rows, noise="auto"), kind.searched(rows)):
        assert (
            11 in result.outliers and len(result.outliers) < 3 and kind.is_right(result) and "Outliers" in repr(result)
        )


def guesses(kind, _):
    (guess,) = kind.searched(kind.rows(), guesses=[kind.formula]).guesses
    assert guess.constants.loc["k", "value"] == pytest.approx(K, abs=0.01) and guess.support > 0.1


def template(kind, _):
    result = kind.searched(kind.rows(), template=kind.template)
    assert kind.is_right(result) and {"A", "k"} & {*result.law.constants.index, *result.law.group_constants}


def derive(kind, _):
    law = kind.given(kind.rows()).law
    (value, error, *_), (k, its_error, *_) = law.derive("log(2)/k").iloc[0], law.constants.loc["k"]
    assert (value, error) == pytest.approx((np.log(2) / k, np.log(2) / k**2 * its_error))
    assert abs(value - np.log(2) / K) < 3 * error < 0.1


def varying(kind, _):
    rows, names = kind.rows((0.4, 0.6, 0.9)), ["k"] if kind.name == "series" else ["A", "k"]
    if kind.name == "table":
        with pytest.raises(ValueError, match="varying needs groups"):
            kind.given(rows, varying=names)
        return
    law = kind.given(rows, varying=names).law
    np.testing.assert_allclose(law.group_constants["k"], (0.4, 0.6, 0.9), atol=0.02)
    assert law.derive("2*k", group=2).iloc[0, 0] == pytest.approx(1.8, abs=0.04)


def saving(kind, folder):
    rows = kind.rows()
    stated = {} if kind.name == "table" else {"varying": ["k"] if kind.name == "series" else ["A", "k"]}
    for result in (kind.searched(rows, units=UNITS), kind.given(rows, **stated)):
        result.save(folder / "result.json")
        for again in (load_result(folder / "result.json"), pickle.loads(pickle.dumps(result))):
            assert repr(again) == repr(result) and type(again) is type(result)
            np.testing.assert_array_equal(kind.curve(again, rows.t[:9]), kind.curve(result, rows.t[:9]))


def report(kind, folder):
    kind.given(kind.rows(), units=UNITS).report(folder / "report.html")
    page = (folder / "report.html").read_text(encoding="utf-8")
    assert "image/svg" in page and "<math" in page and "1/min" in page


@pytest.mark.parametrize("kind", KINDS, ids=lambda kind: kind.name)
@pytest.mark.parametrize("feature", [weights, units, outliers, guesses, template, derive, varying, saving, report])
def test_every_feature_on_every_kind(feature, kind, tmp_path):
    feature(kind, tmp_path)


def test_a_formula_and_a_system_refuse_each_others_methods():
    formula, system = (kind.given(kind.rows()) for kind in KINDS[::2])
    with pytest.raises(ValueError, match="a formula has predict"):
        formula.simulate([0, 1])
    for method in (lambda: system.predict([[1.0]]), lambda: system.law.invert([1.0]), system.law.python):
        with pytest.raises(ValueError, match="has simulate"):
            method()


def test_one_label_on_all_rows_is_no_groups():
    rows, tried = KINDS[0].rows(), ["A*exp(-k*t)", "A*exp(-k*t) + B"]
    plain, labelled = (search(rows[["t"]], rows.y, groups, 0.3, guesses=tried) for groups in (None, ["a"] * 30))
    for ours, theirs in zip(*([own.law, *own.rivals, *own.guesses] for own in (plain, labelled)), strict=True):
        assert (repr(ours), ours.support) == (repr(theirs), theirs.support)
        pd.testing.assert_frame_equal(ours.constants, theirs.constants)


@pytest.mark.parametrize("kind", KINDS, ids=lambda kind: kind.name)
@pytest.mark.parametrize("n_jobs", [1, 2])
def test_a_cancel_from_another_thread_returns_the_best_so_far(kind, n_jobs):
    rows, reports = kind.rows(), []
    rows["y"] += 0.3 * np.sin(rows.t**3)  # so that the search does not settle

    def follow(progress):
        reports.append(progress)
        if progress.formula:
            threading.Thread(target=run.cancel).start()

    result = kind.searched(rows, run=(run := Run(follow)), work_limit=None, time_limit=300, n_jobs=n_jobs)
    assert result.stopped == "interrupted" and np.isfinite(result.law.rmse)
    assert reports[-1].formula and 0 <= reports[-1].share < 1
