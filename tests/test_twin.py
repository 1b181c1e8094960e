import subprocess
import sys

import numpy as np
import pytest
from conftest import ROOT

pytest.importorskip("t4sr.network.backend", reason="needs Paddle")

from t4sr.network.backend import paddle
from t4sr.network.checkpoint import BUNDLED, read_checkpoint
from t4sr.network.eager import load_network
from t4sr.synthesis import stream

torch = pytest.importorskip("torch", reason="the twin is the optional extra [torch]")


@pytest.mark.parametrize("start", [["--start", BUNDLED], ["--d-model", "24", "--layers", "1", "--rows", "9"]])
def test_what_the_twin_trains_gives_the_same_logits_on_paddle(start, tmp_path):
    from t4sr.twin.network import Twin

    small = [
        "--seconds",
        "1",
        "--batch",
        "4",
        "--validation",
        "4",
        "--workers",
        "1",
        "--out",
        tmp_path / "w.safetensors",
    ]
    subprocess.run([sys.executable, "-m", "t4sr.twin", *small, *start], cwd=ROOT, check=True)
    checkpoint = read_checkpoint(tmp_path / "w.safetensors")
    lesson = stream.as_lesson(stream.draw_examples(6, [0]), checkpoint.description.rows)
    twin, network = Twin(**checkpoint.description.arguments), load_network(checkpoint)
    twin.set_weights(checkpoint.weights)
    expected = network({key: paddle.to_tensor(getattr(lesson, key)) for key in network.input_keys})["output"].numpy()
    logits = torch.cat(twin(*map(torch.from_numpy, lesson[:3])), -1)
    np.testing.assert_allclose(logits.detach().numpy(), expected, atol=2e-4)


def test_stacked_muon_steps_as_pytorchs_does():
    from t4sr.twin.muon import StackedMuon

    torch.manual_seed(0)
    starts = [torch.randn(shape) for shape in ((8, 8), (8, 8), (24, 8), (8, 24))]
    ours, theirs = ([start.clone().requires_grad_() for start in starts] for _ in range(2))
    optimizers = StackedMuon(ours), torch.optim.Muon(theirs, weight_decay=0.05, adjust_lr_fn="match_rms_adamw")
    for _ in range(3):
        for one, other in zip(ours, theirs, strict=True):
            one.grad = other.grad = torch.randn(one.shape)
        for optimizer in optimizers:
            for group in optimizer.param_groups:
                group["lr"] = 0.1
            optimizer.step()
    for start, one, other in zip(starts, ours, theirs, strict=True):
        assert (one - other).norm() < 0.05 * (other - start).norm()
