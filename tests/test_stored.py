"""What earlier releases stored still opens."""

import json
import pickle
import pickletools
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from conftest import FIXTURES, ROOT

from t4sr import load_result

FIRST = FIXTURES / "release_1"
X = pd.read_csv(FIRST / "spring.csv").iloc[:, :2]
EXPECTED = json.loads((FIRST / "expected.json").read_text())


@pytest.mark.parametrize("name", ["searched", "given"])
def test_results_of_the_first_release(name, tmp_path):
    result, saved = load_result(FIRST / f"{name}.json"), json.loads((FIRST / f"{name}.json").read_text())
    result.save(tmp_path / "again.json")
    for opened in (result, load_result(tmp_path / "again.json")):
        np.testing.assert_allclose(opened.law.predict(X, return_std=True), EXPECTED[name], 1e-12)
        for kind in ("front", "rivals", "guesses"):
            for law, entry in zip(getattr(opened, kind), saved[kind], strict=True):
                pd.testing.assert_frame_equal(
                    law.constants, pd.DataFrame(entry["constants"]).set_index("name").rename_axis(None)
                )
    result.report(tmp_path / "report.html")


@pytest.mark.filterwarnings("ignore:numpy.core")
def test_the_first_releases_pickle():
    model = pickle.loads((FIRST / "model.pickle").read_bytes())
    np.testing.assert_allclose(model.result_.law.predict(X, return_std=True), EXPECTED["searched"], 1e-12)
    assert repr(model.result_) == repr(load_result(FIRST / "searched.json")) and model.get_params()["guesses"]

    again = pickle.dumps(model)
    assert {text for _, text, _ in pickletools.genops(again) if str(text).startswith("t4sr")} == {"t4sr.estimator"}
    np.testing.assert_array_equal(pickle.loads(again).predict(X, return_std=True), model.predict(X, return_std=True))
    for part in (model.result_, model.result_.law):
        assert repr(pickle.loads(pickle.dumps(part))) == repr(part)


def test_that_pickle_opens_before_anything_is_imported():
    code = f"import pickle; pickle.load(open({str(FIRST / 'model.pickle')!r}, 'rb')).sympy()"
    subprocess.run([sys.executable, "-c", code], cwd=ROOT, check=True)


def test_format_1_of_a_search_with_one_input():
    result = load_result(FIXTURES / "result_format_1.json")
    assert result.predict([[4.0]])[0] == pytest.approx(4.01, abs=0.02)
    assert result.columns == ["length"] and len(result.law.constants) == 1


def test_format_2_with_groups_and_a_named_model():
    folder = FIXTURES / "format_2"
    for result in (load_result(folder / "result.json"), pickle.loads((folder / "model.pickle").read_bytes()).result_):
        predicted = result.predict([[0.1], [2.0]], True, ["wild type", "mutant C"])
        np.testing.assert_allclose(predicted, json.loads((folder / "expected.json").read_text()), 1e-9)
        assert result.law.name == "Michaelis-Menten" and result.law.group_constants.shape == (4, 1)
