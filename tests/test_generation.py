import random
import shutil
import time

import numpy as np
import pytest
import sympy
from conftest import FIXTURES, config, run

from functions_data import DataFuncs
from t4sr.expression import skeleton
from t4sr.network.paper_encoding import encode_table
from t4sr.synthesis.dataset import paired_files
from t4sr.synthesis.recipe import Recipe, draw_tables, draw_tree

VOCABULARY = list(config().DATA.vocab_library)
MEANINGS = {"neg": np.negative, "inv": np.reciprocal, "sq": np.square, "cb": lambda a: a**3}


def value_of(words, table):
    """Reads a label with NumPy alone."""
    word = words.pop(0)
    if word in ("add", "mul"):
        return getattr(np, word.replace("mul", "multiply"))(value_of(words, table), value_of(words, table))
    if word[0] in "xC":
        return table[:, int(word[1:])] if word[0] == "x" else np.full(len(table), float(word[2:]))
    return (MEANINGS.get(word) or getattr(np, word))(value_of(words, table))


def load(folder, **options):
    return DataFuncs(folder, VOCABULARY, 30, [0.6, 0.2, 0.2], **options)


def test_tables_hold_their_inputs_and_their_labels_value(dataset):
    labels = []
    for table_path, label_path in paired_files(dataset):
        table, words = np.load(table_path), label_path.read_text().split()
        labels.append(words)
        used = len({word for word in words if word[0] == "x"})
        assert table.shape == (50, 7) and (table[:, 1 : 1 + used] >= 0.1).all() and not table[:, 1 + used :].any()
        assert sum(word[0] == "C" for word in words) == 1 and np.abs(table[:, 0]).max() <= 1e9
        np.testing.assert_allclose(table[:, 0], value_of(list(words), table), 1e-8, 1e-4)  # sin(1e10) is rough
    assert any("sqrt" in words for words in labels)


def test_the_seed_decides_every_byte_whatever_the_workers(dataset, tmp_path):
    sizes = ["DATA_GENERATE.num_init_trials=400", "DATA_GENERATE.num_sampling_per_eq=6", "DATA_GENERATE.num_workers=3"]
    shutil.copytree(FIXTURES / "dataset_format_1", tmp_path / "data_generated")
    (tmp_path / "data_generated" / "values" / "data_99999999.npy").touch()  # nothing of an earlier set may stay
    run("generate_datasets.py", *sizes, cwd=tmp_path)
    first, second = (
        {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*.*")}
        for folder in (dataset, tmp_path / "data_generated")
    )
    assert first == second


def test_a_data_set_from_elsewhere_is_not_replaced(tmp_path):
    (tmp_path / "data_generated" / "values").mkdir(parents=True)
    assert "from elsewhere" in run("generate_datasets.py", cwd=tmp_path, succeeds=False).stderr


def test_like_functions_are_not_nested():
    trees = [tree[0] for seed in range(3000) if (tree := draw_tree(random.Random(seed), 15))]
    for formula in map(skeleton.as_formula, trees):
        for node, word in enumerate(formula.words()):
            for family in ({"sin", "cos"}, {"log", "exp"}):
                assert word not in family or not family & set(formula.subtree(node).words()[1:])
    assert any("neg" in tree for tree in trees)


def test_a_bad_draw_does_not_end_the_others():
    keys = {key: value for key, value in config().DATA_GENERATE.items() if key not in ("data_path", "num_workers")}
    recipe = Recipe(0, tuple(VOCABULARY), 6, **keys | {"num_sampling_per_eq": 60})
    assert 15 < len(draw_tables(recipe, 0, ("sqrt", "mul", "C", "x1"))) < 45  # half of the constants are negative


def test_simplifying_has_a_time_limit(monkeypatch):
    monkeypatch.setattr(skeleton, "SECONDS_TO_SIMPLIFY", 0.05)
    monkeypatch.setattr(sympy, "factor", lambda _: any(count < 0 for count in range(10**9)))
    with pytest.raises(skeleton.NotAFormula, match="takes over"):
        skeleton.canonical(("add", "x7", "atan", "x8"))


def test_waiting_for_the_processor_does_not_count_towards_the_limit(monkeypatch):
    monkeypatch.setattr(skeleton, "SECONDS_TO_SIMPLIFY", 0.5)
    monkeypatch.setattr(sympy, "factor", lambda expression: time.sleep(0.7) or expression)
    assert sorted(skeleton.canonical(("mul", "x7", "x8"))) == ["mul", "x7", "x8"]


def test_both_interleaves_values_and_logarithms():
    np.testing.assert_allclose(encode_table(np.array([[-np.e, 0.0]]), "both"), [[-np.e, 1, 0, np.log(1e-10)]])


def test_no_formula_is_in_two_parts(dataset):
    data = load(dataset)
    train, val, test = (
        {tuple(row) for row in part} for part in (data.targets_train, data.targets_val, data.targets_test)
    )
    assert val and test and not (train & val or train & test or val & test)
    assert data.values_val.shape[1:] == (50, 7, 1) and data.targets_val.shape[1] == 31
    assert (data.targets_train[:, 0] == 1).all()


@pytest.mark.parametrize("label_name", ["data_{}.npy", "equation_{}.txt"])
def test_other_folders_are_paired_by_number(label_name, tmp_path):
    (tmp_path / "values").mkdir()
    (tmp_path / "ground_truth").mkdir()
    for number, label in [(2, "x1"), (10, "sin x1"), (11, "cos x1"), (100, "mul C=2.5"), (101, "abort")]:
        np.save(tmp_path / "values" / f"data_{number:08}.npy", np.arange(350.0).reshape(50, 7) + number)
        (tmp_path / "ground_truth" / label_name.format(number)).write_text(label.replace(" ", "\n"))
    with pytest.warns(UserWarning, match="skipped 1 tables") as caught:
        data = load(tmp_path, shuffle=False)
    assert len(caught) == 2
    firsts = [
        (getattr(data, f"values_{p}")[0, 0, 0, 0], getattr(data, f"targets_{p}")[0, 1])
        for p in ("train", "val", "test")
    ]
    assert firsts == [(2, 14), (10, 4), (11, 5)]
    (tmp_path / "values" / "data_00000010.npy").unlink()
    with pytest.raises(ValueError, match="10.* has no table"):
        load(tmp_path)


def test_format_1_still_loads():
    assert load(FIXTURES / "dataset_format_1").values_train.shape[1:] == (10, 7, 1)
