import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import sympy
from conftest import ROOT
from formulas import numeric, table
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from t4sr import SymbolicRegressor


@pytest.mark.filterwarnings("ignore::UserWarning")
@parametrize_with_checks([SymbolicRegressor(work_limit=0.12, random_state=0)])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_pipeline_and_cross_validation(rng):
    pipeline = make_pipeline(StandardScaler(), SymbolicRegressor(work_limit=2, random_state=0))
    assert cross_val_score(pipeline, *table("3*x1 + x2**2", rng, [(1, 5)] * 2), cv=2).min() > 0.9999


def test_frames_give_names_and_pickles_keep_the_law(rng):
    X, y = table("1.2345678901234*x1*exp(-x2/3.21)", rng, [(1, 5)] * 2)
    frame = pd.DataFrame(X, columns=["N", "x1"])
    model = pickle.loads(
        pickle.dumps(SymbolicRegressor(work_limit=3, random_state=0).fit(frame, pd.Series(y, name="E")))
    )
    symbols = [sympy.Symbol("N"), sympy.Symbol("x1")]
    text = sympy.sympify(str(model.sympy()), {"N": symbols[0]})
    np.testing.assert_allclose(numeric(text, X, symbols), model.predict(frame), 1e-14)
    np.testing.assert_allclose(model.predict(frame[["x1", "N"]]), y, 1e-12)
    assert model.result_.target == "E" and model.front_["chosen"].sum() == 1
    assert model.front_["size"].is_monotonic_increasing and not model.sympy(0).free_symbols
    assert "<math" in model._repr_mimebundle_()["text/html"]
    with pytest.raises(ValueError, match="the column 'x1' is missing"):
        model.predict(frame.rename(columns={"x1": "t"}))


@pytest.mark.parametrize(
    ("X", "y", "message"),
    [
        (np.ones((5, 1)), np.ones(4), "different lengths: 5 and 4"),
        (np.ones((2, 1)), np.ones(2), "too few rows"),
        (np.ones((4, 1)), [1, 2, np.nan, 4], "y holds NaN.*row 2"),
        (np.ones((4, 201)), np.ones(4), "200 inputs"),
        (pd.DataFrame({"site": list("abcd")}), np.ones(4), "'site' does not hold numbers"),
        (pd.DataFrame(np.ones((4, 2)), columns=["a", "a"]), np.ones(4), "two columns are named 'a'"),
    ],
)
def test_bad_input_is_named(X, y, message):
    with pytest.raises(ValueError, match=message):
        SymbolicRegressor().fit(X, y)


def test_the_library_loads_paddle_only_to_run_a_network():
    code = "from t4sr import *; import t4sr.synthesis.dataset, t4sr.network.features, sys\n"
    code += "sys.exit('paddle' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], cwd=ROOT).returncode == 0
