import json

import numpy as np
import pandas as pd
import pytest
import zss
from conftest import FIXTURES, config, needs_paddle
from scipy.special import log_softmax

import transformer4sr
from functions_data import SRSDDataFuncs
from functions_vis import VisualizeFuncs
from t4sr.expression.operators import VOCABULARY
from t4sr.synthesis.dataset import paired_files, read_label
from utils import compute_norm_zss_dist, is_tree_complete, simplify_output, to_words


def ids(text):
    return [VOCABULARY.index(word) for word in text.split()]


@pytest.mark.parametrize(
    ("prediction", "label", "distance"),
    [
        ("add x1", "mul C x1", 1),
        ("inv add x1 neg x1", "mul C x1", 1),
        ("mul C sqrt x1", "mul sqrt x1 C", 0),
        ("mul C x2", "mul C x1", 1 / 3),
        ("mul C x2", "mul C x2", 0),
        ("add x2 x1", "add x1 x2", 0),
        ("add mul x1 x2 mul x1 x3", "mul x1 add x3 x2", 0),
        ("mul C mul x1 inv C", "mul C x1", 0),
        ("sin x1", "cos x1", 1 / 2),
        ("mul C x1", "mul C sqrt x1", 1 / 4),
    ],
)
def test_distances(prediction, label, distance):
    assert compute_norm_zss_dist(ids(prediction), [1, *ids(label), 0, 0]) == pytest.approx(distance)


def test_costs_do_not_depend_on_what_else_is_installed(monkeypatch):
    by_character = tuple(
        (lambda a, b: len(a) + len(b)) if i == 2 else d for i, d in enumerate(zss.simple_distance.__defaults__)
    )
    monkeypatch.setattr(zss.simple_distance, "__defaults__", by_character)
    assert compute_norm_zss_dist(ids("sin x5"), ids("cos x5")) == 0.5


@pytest.mark.parametrize(
    ("words", "simplified"),
    [
        ("neg x1", "neg x1"),
        ("add x1 neg x2", "add x1 neg x2"),
        ("add C C", "C"),
        ("mul x1 x1", "sq x1"),
        ("mul sq x1 cb x1", "mul x1 sq sq x1"),
        ("add mul C x1 mul C x2", "add mul C x1 mul C x2"),
        ("mul one tan x3", "tan x3"),
    ],
)
def test_simplifying_loses_nothing(words, simplified):
    assert simplify_output(ids(words), "token") == simplified.split()


@needs_paddle
def test_simplifying_takes_and_gives_tensors():
    from t4sr.network.backend import paddle

    assert simplify_output(paddle.to_tensor(ids("neg neg x1")), "tensor").numpy().tolist() == [ids("x1")]


def test_generated_labels_are_canonical(dataset):
    for words in {read_label(label) for _, label in paired_files(dataset)}:
        assert tuple(simplify_output(ids(" ".join(words)), "token")) == words


def test_completeness():
    assert [is_tree_complete(row) for row in ([1, 3, 13, 14, 0], [3, 13, 0], [14, 14], [])] == [
        True,
        False,
        False,
        False,
    ]


@pytest.mark.parametrize("smoothing", [0.0, 0.1])
@needs_paddle
def test_loss_and_metric_ignore_padding(smoothing, rng):
    from functions_loss_metric import compute_inaccuracy, cross_entropy_loss_func
    from t4sr.network.backend import paddle

    logits, labels = rng.standard_normal((4, 6, 20)).astype("float32"), rng.integers(0, 4, (4, 6))
    logs, counted = log_softmax(logits, -1), labels > 0
    each = -(1 - smoothing) * np.take_along_axis(logs, labels[..., None], -1)[..., 0] - smoothing * logs.mean(-1)
    arguments = {"output": paddle.to_tensor(logits)}, {"output": paddle.to_tensor(labels)}, None
    assert float(cross_entropy_loss_func(*arguments, label_smoothing=smoothing)["ce_loss"]) == pytest.approx(
        each[counted].mean()
    )
    assert float(compute_inaccuracy(*arguments)["inaccuracy_mean"]) == pytest.approx(
        (logits.argmax(-1) != labels)[counted].mean()
    )


@pytest.fixture
def srsd(tmp_path, rng):
    """A folder in the published layout."""
    (folder := tmp_path / "srsd" / "test").mkdir(parents=True)
    X, described = rng.uniform(100, 300, (80, 7)), {}
    for name, formula, inputs in [
        ("product", "6.1e-9*x0*x1", X[:, :2]),
        ("angle", "x0*sin(x1)", X[:, :2] / [1, 100]),
        ("fifth", "x0**5", X[:, :1]),
        ("tanh", "tanh(x0)", X[:, :1]),
        ("wide", "x0*x6", X),
        ("negative", "x0", -X[:, :1]),
        ("code", "__import__('os').getcwd()", X[:, :1]),
    ]:
        np.savetxt(folder / f"{name}.txt", np.column_stack([inputs, inputs.prod(axis=1)]))
        described[name] = {"sympy_eq_str": formula}
    described["angle"] |= {
        "si-derived_units": ["$N$", "$m$", "$C$", "$rad$"],
        "properties": ["V, F", "V, F", "C, F", "V, F"],
    }
    (folder.parent / "supp_info.json").write_text(json.dumps(described))
    return folder.parent


def test_published_folders_are_read_and_skips_have_reasons(srsd):
    keys = config().DATA
    data, again = (SRSDDataFuncs([srsd], 50, keys.response_variable, keys.vocab_library, 30) for _ in range(2))
    assert data.keys_test == ["angle", "fifth", "product"] and data.targets_test.shape == (3, 31)
    assert data.targets_test[2, 0] == 1 and to_words(data.targets_test[2]) == ("mul", "C", "mul", "x1", "x2")
    for name, reason in {
        "tanh": "vocabulary",
        "wide": "7 inputs",
        "negative": "positive",
        "code": "cannot read",
    }.items():
        assert reason in data.skipped[name]
    means = np.exp(np.log(data.values_test[0, :, :3, 0]).mean(axis=0))
    assert means[:2] == pytest.approx(1, 1e-5) and means[2] > 1.5  # the angle is left alone
    np.testing.assert_array_equal(data.values_test, again.values_test)
    again.init_data("test")
    assert not np.array_equal(data.values_test, again.values_test)


@needs_paddle
def test_eval_scores_a_published_folder(srsd, tmp_path, capsys):
    transformer4sr.evaluate(config(f"DATA.data_path_srsd=[{srsd}]", "EVAL.num_repeat=2", f"output_dir={tmp_path}"))
    printed = capsys.readouterr().out
    assert "product => 0.000 +- 0.000 | 0.000 ~ 0.000" in printed and "Skipped negative:" in printed
    assert pd.read_csv(tmp_path / "eval.csv")["mean"].count() == 5 and (tmp_path / "eval.png").exists()


@needs_paddle
def test_eval_draws_three_sets_and_survives_poor_weights(tmp_path, capsys):
    weights = f"EVAL.pretrained_model_path={FIXTURES / 'run_format_1' / 'latest.pdparams'}"
    transformer4sr.evaluate(config(weights, "EVAL.num_repeat=1", f"output_dir={tmp_path}"))
    printed, scores = capsys.readouterr().out, pd.read_csv(tmp_path / "eval.csv")
    assert printed.count("=> Mean ZSS distance: ") == printed.count("=> Hit rate: ") == 3 and "drawing" in printed
    assert scores.groupby("set", sort=False).size().to_dict() == {"easy": 30, "medium": 40, "hard": 50}
    assert scores["mean"].isna().equals(scores["skipped"].notna()) and "The prediction is: " in printed


@needs_paddle
def test_visualize_takes_a_bare_transformer(rng, capsys):
    from t4sr.network import Transformer

    model = Transformer(("input", "target_seq"), ("output",), 7, 20, 30, 8, 2, 1, 1)
    VisualizeFuncs(model).visualize_valid_data([[1, *ids("mul C x2"), 0]], rng.random((1, 50, 7, 1)), 1)
    assert "target:     C*x2\nprediction: " in capsys.readouterr().out
