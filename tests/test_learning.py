"""The quick layers' gradients, and Muon."""

import numpy as np
import pytest
from conftest import FIXTURES

pytest.importorskip("t4sr.network.backend", reason="needs Paddle")

from t4sr.network.backend import nn, paddle
from t4sr.network.checkpoint import read_checkpoint
from t4sr.network.eager import load_network, weights_of
from t4sr.network.muon import Muon, orthogonal_step
from t4sr.synthesis import stream


@pytest.fixture
def network():
    return load_network(read_checkpoint(FIXTURES / "compact_format_1.safetensors"))


def gradients(network, seed=0):
    lesson = stream.as_lesson(stream.draw_examples(5, [seed]), 39)
    logits = network({key: paddle.to_tensor(getattr(lesson, key)) for key in network.input_keys})["output"]
    paddle.sin(logits).sum().backward()
    return {name: weight.grad.numpy() for name, weight in network.named_parameters()}


def test_quick_layers_give_the_gradients_of_paddles_own(network):
    expected = gradients(network)
    network.clear_gradients()
    network.train()
    for name, gradient in gradients(network).items():
        np.testing.assert_allclose(gradient, expected[name], rtol=1e-3, atol=2e-3, err_msg=name)


@pytest.mark.parametrize("shape", [(16, 64), (64, 16), (24, 32)])
def test_a_step_keeps_the_singular_vectors_and_levels_their_values(shape, rng):
    left, _, right = np.linalg.svd(rng.normal(size=shape), full_matrices=False)
    direction = left * np.geomspace(1, 50, len(right)) @ right
    step = orthogonal_step(paddle.to_tensor(direction)).numpy()
    values = left.T @ step @ right.T / (0.2 * max(shape) ** 0.5)
    np.testing.assert_allclose(values, np.diag(values.diagonal()), atol=1e-6)
    assert 0.65 < values.diagonal().min() < values.diagonal().max() < 1.25


def test_muon_moves_every_weight_downhill_and_clears_every_gradient(network):
    optimizer, before, slopes = Muon(network, 1e-3, 1.0), weights_of(network), gradients(network)
    optimizer.step()
    optimizer.clear_grad()
    for name, weight in network.named_parameters():
        assert not weight.grad.numpy().any()
        if not name.endswith("W_K.bias"):  # which has no effect on attention
            assert np.sum((weight.numpy() - before[name]) * slopes[name]) < 0, name


def test_muon_takes_the_twins_steps(network):
    torch = pytest.importorskip("torch", reason="the twin is the optional extra [torch]")
    from t4sr.twin.__main__ import new_optimizers
    from t4sr.twin.network import Twin

    start, twin = weights_of(network), Twin(8, 2, 2, 2)
    twin.set_weights(start)
    ours, theirs = Muon(network, 0.01, None, beta2=0.98), new_optimizers(twin)
    dense = {f"{name}.weight" for name, layer in network.named_sublayers() if isinstance(layer, nn.Linear)}
    for seed in range(3):
        for name, slope in gradients(network, seed).items():
            twin.get_parameter(name).grad = torch.tensor((slope.T if name in dense else slope).copy())
        for optimizer in theirs:
            optimizer.param_groups[0]["lr"] = 0.01
            optimizer.step()
        ours.step()
        ours.clear_grad()
    moved = [
        np.hstack([(w[name] - start[name]).ravel() for name in ours.matrices])
        for w in (weights_of(network), twin.weights())
    ]
    assert np.linalg.norm(moved[0] - moved[1]) < 0.15 * np.linalg.norm(moved[0])  # PyTorch works in bfloat16
