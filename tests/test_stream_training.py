"""Training the bundled kind of network on the stream."""

import numpy as np
import pytest
import sympy
from conftest import FIXTURES, ROOT, config, run
from scipy.special import log_softmax

pytest.importorskip("functions_train", reason="needs Paddle and PaddleScience")

import functions_train
import transformer4sr
from functions_loss_metric import stream_losses
from t4sr import SymbolicRegressor
from t4sr.expression.operators import CONSTANT
from t4sr.network.backend import paddle
from t4sr.network.checkpoint import read_checkpoint
from t4sr.network.decoding import CONSTANT_SIZES
from t4sr.network.eager import load_network
from t4sr.network.loading import bundled_model
from t4sr.synthesis import stream

SMALL = ["TRAIN.iters_per_epoch=3", "TRAIN.batch_size=8", "TRAIN.micro_batch_size=4", "STREAM.validation_size=8"]
NEW = ["STREAM.from_scratch=true", "MODEL.d_model=16", "MODEL.num_layers_enc=1", "MODEL.num_layers_dec=1"]


def train(folder, *overrides):
    transformer4sr.train(config(f"output_dir={folder}", *overrides))
    return functions_train.read_resume_file(str(folder / "checkpoints" / "latest"))[1]


def test_the_whole_pass_gives_the_steps_logits_and_the_right_losses():
    examples, sampler = stream.draw_examples(1, [3]), bundled_model().stepper
    lesson, network = stream.as_lesson(examples, 39), load_network(read_checkpoint())
    outputs = network({key: paddle.to_tensor(getattr(lesson, key)) for key in network.input_keys})
    state, words, sizes = sampler.start([examples.table(0)]), [], []
    for position, token in enumerate(lesson.tokens[0, lesson.tokens[0] > 0]):
        logits, state = sampler.advance(state, np.array([0]), lesson.previous[:, position].copy(), position)
        words.append(-log_softmax(logits[0, :29])[token])
        if token == CONSTANT:
            ratios = CONSTANT_SIZES / examples.constants[0, position]
            sizes.append(-log_softmax(logits[0, 29:])[np.abs(np.log(ratios.clip(1e-30))).argmin()])
    losses = stream_losses(
        outputs, {"output": paddle.to_tensor(lesson.tokens), "sizes": paddle.to_tensor(lesson.sizes)}
    )
    assert [float(loss) for loss in losses.values()] == pytest.approx([np.mean(words), np.mean(sizes)], abs=1e-4)


def test_pretraining_learns_and_resumes_to_the_same_weights(tmp_path, monkeypatch):
    keys = [
        "preset=pretrain",
        *SMALL,
        *NEW,
        "TRAIN.epochs=4",
        "TRAIN.lr_warmup=1",
        "TRAIN.lr_scheduler.learning_rate=0.01",
    ]
    whole = train(tmp_path / "whole", *keys, "TRAIN.save_freq=2", "TRAIN.eval_freq=1")
    losses = [record["validation token loss"] for record in whole["history"]]
    assert losses[-1] < 0.9 * losses[0]
    resumed = train(tmp_path / "resumed", *keys, f"TRAIN.checkpoint_path={tmp_path}/whole/checkpoints/epoch_2")
    assert all(np.array_equal(value, resumed["weights"][name]) for name, value in whole["weights"].items())


@pytest.mark.parametrize("optimizer", ["adam", "muon"])
def test_format_1_still_resumes(optimizer, tmp_path):
    path = FIXTURES / "stream_run_format_1" / optimizer
    before = functions_train.read_resume_file(str(path))[1]
    after = train(tmp_path, "preset=pretrain", *SMALL, "TRAIN.epochs=2", f"TRAIN.checkpoint_path={path}")
    assert after["history"][0] == before["history"][0] and len(after["history"]) == 2
    decays = [float(value[0]) for key, value in after["optimizer"].items() if "beta1_pow" in key]
    assert decays == pytest.approx([0.9**7] * len(decays)) and decays  # Adam went on from its three steps
    assert 0 < max(np.abs(value - before["weights"][name]).max() for name, value in after["weights"].items()) < 0.01


def test_two_processes_share_their_gradients(tmp_path):
    keys = ["preset=pretrain", *SMALL, *NEW, "TRAIN.epochs=1", "TRAIN.iters_per_epoch=1", "TRAIN.clip_norm=null"]
    launcher = ["-m", "paddle.distributed.launch", "--host", "127.0.0.1", "--nproc_per_node", "2"]
    run(
        "transformer4sr.py",
        *keys,
        "TRAIN.lr_scheduler.learning_rate=0.0",
        "output_dir=two",
        cwd=tmp_path,
        launcher=launcher,
    )
    checkpoint, state = functions_train.read_resume_file(str(tmp_path / "two" / "checkpoints" / "latest"))
    network = load_network(checkpoint)
    for rank in range(2):
        lesson = stream.as_lesson(stream.draw_examples(8, [config(*keys).seed, rank, 0]), 39)
        outputs = network({key: paddle.to_tensor(getattr(lesson, key)) for key in network.input_keys})
        labels = {"output": paddle.to_tensor(lesson.tokens), "sizes": paddle.to_tensor(lesson.sizes)}
        losses = stream_losses(outputs, labels)
        ((losses["token_loss"] + stream.SIZE_WEIGHT * losses["size_loss"]) / 2).backward()
    name = "encoder.0.mlp.0.weight"  # after one step, its momentum is its gradient
    expected = dict(network.named_parameters())[name].grad.numpy()
    assert np.linalg.norm(state["optimizer"][name] - expected) < 0.05 * np.linalg.norm(expected)


@pytest.mark.parametrize("suffix", ["pdparams", "safetensors"])
def test_fine_tuning_stops_on_time_and_its_weights_are_taken(suffix, tmp_path, rng):
    keys = [
        "preset=finetune",
        *SMALL,
        "TRAIN.minutes=1e-4",
        f"STREAM.formulas_path={ROOT / 'examples' / 'finetune' / 'formulas.txt'}",
    ]
    state, start = train(tmp_path, *keys), read_checkpoint().weights
    assert len(state["history"]) == 1
    assert 0 < np.abs(state["weights"]["token_head.weight"] - start["token_head.weight"]).max() < 1e-3
    X, path = rng.uniform(1, 3, (40, 2)), tmp_path / "checkpoints" / f"latest.{suffix}"
    model = SymbolicRegressor(work_limit=1, pretrained_model_path=path, random_state=0).fit(X, X[:, 0] / X[:, 1])
    assert model.sympy() == sympy.sympify("x1/x2")


def test_fine_tuning_asks_for_its_file(tmp_path):
    with pytest.raises(ValueError, match="needs STREAM.formulas_path"):
        train(tmp_path, "preset=finetune", "TRAIN.minutes=1e-4")
