"""What earlier releases stored still opens."""

import json
import pickle
import pickletools
import random
import subprocess
import sys
from functools import reduce
from operator import getitem

import numpy as np
import pandas as pd
import pytest
from conftest import FIXTURES, ROOT

from t4sr import fit_formula, load_result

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
    assert {text for _, text, _ in pickletools.genops(again) if str(text).startswith("t4sr")} == {"t4sr.api.estimator"}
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


@pytest.mark.filterwarnings("ignore:Extrapolating")
def test_format_3():
    folder = FIXTURES / "format_3"
    expected, groups, system = (
        json.loads((folder / "expected.json").read_text()),
        *(load_result(folder / f"{name}.json") for name in ("groups", "system")),
    )
    np.testing.assert_allclose(groups.predict([[0.1], [2.0]], True, "wild type"), expected["groups"], 1e-9)
    np.testing.assert_allclose(system.simulate([1, 13, 30], None, True, group=2), expected["system"], 1e-5)
    assert pickle.loads((folder / "model.pickle").read_bytes()).predict([[5.0]]) == pytest.approx([75])


SECOND = FIXTURES / "release_2"


@pytest.mark.filterwarnings("ignore:numpy.core", "ignore:Extrapolating")
@pytest.mark.parametrize(
    "name", ["groups.json", "groups.pickle", "named.json", "template.json", "system.json", "system.pickle"]
)
def test_files_of_the_second_release(name, tmp_path):
    stem, runs = name.partition(".")[0], pd.read_csv(SECOND / "runs.csv")
    saved, expected = (json.loads((SECOND / own).read_text()) for own in (f"{stem}.json", "expected.json"))
    result = load_result(SECOND / name) if name.endswith("json") else pickle.loads((SECOND / name).read_bytes()).result_
    result.save(tmp_path / "again.json")
    for opened in (result, load_result(tmp_path / "again.json")):
        if stem == "system":
            found = opened.law.simulate(pd.read_csv(SECOND / "chain.csv")["t"], [4, 1])
        else:
            found = opened.law.predict(runs.iloc[:, [1]], True, runs["batch"] if stem == "groups" else None)
        np.testing.assert_allclose(found, expected[stem], 1e-9)
    again = json.loads((tmp_path / "again.json").read_text())
    assert all(again[key] == saved[key] for key in saved.keys() & {"stated", "notes", "warnings", "groups"})
    runs = saved["sample"] if stem == "system" else [saved["sample"]]
    assert again["sample"]["y"] == [row for run in runs for row in run["y"]]
    for kind in saved.keys() & {"front", "rivals", "guesses", "alternatives"}:
        for new, old in zip(again[kind], saved[kind], strict=True):
            assert all(new[key] == old[key] for key in ("prefix", "covariance_factor", "support", "name"))
            if old.get("by_group") and any(old["by_group"]["varies"]):
                renamed = {"values": "values", "factors": "spreads", "between_sd": "between", "shrunk": "borrowed"}
                assert all(new["by_group"][key] == old["by_group"][name] for key, name in renamed.items())
    result.report(tmp_path / "report.html")


def places_in(value, path=()):
    """Of a long list, only its first and last item."""
    keys = value if isinstance(value, dict) else {0, len(value) - 1} if isinstance(value, list) and value else ()
    for key in keys:
        yield (*path, key)
        yield from places_in(value[key], (*path, key))


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", ["groups", "named", "system"])
def test_a_damaged_result_works_or_is_refused_at_once(name, tmp_path):
    text, draw, refused = (SECOND / f"{name}.json").read_text(), random.Random(0), 0
    places = list(places_in(json.loads(text)))
    for *parents, key in (trials := draw.sample(places, 150)):
        holder = reduce(getitem, parents, saved := json.loads(text))
        holder[key] = draw.choice([None, "x", -1, 99, 0.5, [], {}, [None], ...])
        if holder[key] is ...:
            del holder[key]
        (tmp_path / "r.json").write_text(json.dumps(saved))
        try:
            result = load_result(tmp_path / "r.json")
        except ValueError:
            refused += 1
            continue
        assert repr(result) and result._repr_html_() and result.to_json()
        result.simulate([0, 1], [4, 1], True) if name == "system" else result.predict([[1.0]], True)
    assert 0 < refused < len(trials)


def test_a_named_model_opens_although_a_column_has_the_name_of_its_constant(tmp_path):
    result = fit_formula("Straight line", pd.DataFrame({"a": [1.0, 2, 3, 4, 5]}), [2.1, 3.9, 6.2, 8.0, 9.9])
    result.save(tmp_path / "result.json")
    assert repr(load_result(tmp_path / "result.json")) == repr(result)
