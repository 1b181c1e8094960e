import pickle

import numpy as np
import pytest
from conftest import FIXTURES, needs_paddlescience

pytest.importorskip("t4sr.network.backend", reason="needs Paddle")

from t4sr.network import Transformer
from t4sr.network.backend import paddle, ppsci_package
from t4sr.network.checkpoint import read_checkpoint
from t4sr.network.eager import load_model, load_network
from t4sr.network.loading import bundled_model, load_for_search
from utils import is_tree_complete

SHAPE = (("input", "target_seq"), ("output",), 7, 20, 30, 32, 4, 2, 2)


def tables(rng, count=3):
    return paddle.to_tensor(rng.uniform(0.1, 3, (count, 50, 7, 1)), "float32")


def new_model(**options):
    paddle.seed(0)
    model = Transformer(*SHAPE, **options)
    model.eval()
    return model


@pytest.mark.parametrize("source", [None, FIXTURES / "compact_format_1.safetensors"], ids=["bundled", "tiny"])
@pytest.mark.parametrize("shape", [(60, 4), (3, 2), (256, 9)])
def test_the_encoder_and_the_fused_step_follow_paddles_as_sequences_branch_and_end(source, shape, rng):
    paddles, ours = (load(read_checkpoint(source)).stepper for load in (load_model, load_for_search))
    table, count = rng.uniform(-0.5, 2, shape), 1
    eager, fused = paddles.start([table]), ours.start([table])
    for position, branches in enumerate([1, 5, 700, 600, 3, 9]):  # enough to outgrow the first cache
        parents, tokens, count = rng.integers(count, size=branches), rng.integers(1, 29, branches), branches
        expected, eager = paddles.advance(eager, parents, tokens, position)
        logits, fused = ours.advance(fused, parents, tokens, position)
        np.testing.assert_allclose(logits, expected, atol=2e-4)


def test_greedy_decoding_does_not_depend_on_the_batch(rng):
    batch = [np.column_stack([X[:, 0] ** n + X[:, 1], X]) for n, X in enumerate(rng.uniform(0.5, 3, (4, 50, 2)))]
    np.testing.assert_array_equal(load_model(read_checkpoint()).greedy(batch), bundled_model().greedy(batch))


@needs_paddlescience
def test_mix_gives_ppscis_logits_from_its_file(rng, tmp_path):
    theirs = ppsci_package().arch.Transformer(*SHAPE)
    theirs.eval()
    paddle.save(theirs.state_dict(), str(tmp_path / "theirs.pdparams"))
    ours = load_network(read_checkpoint(tmp_path / "theirs.pdparams"))
    tokens = rng.integers(1, 20, (3, 30))
    tokens[1, 9:] = 0
    batch = {"input": tables(rng), "target_seq": paddle.to_tensor(tokens)}
    np.testing.assert_allclose(ours(batch)["output"].numpy(), theirs(batch)["output"].numpy(), atol=1e-4)


@pytest.mark.parametrize("encoder", ["mix", "att", "mlp"])
def test_cached_decoding_matches_the_full_pass(encoder, rng):
    model, batch = new_model(encoder=encoder), tables(rng)
    with paddle.no_grad():
        model.last_layer.bias[:2] = 99.0  # padding and SOS would win if they could
    ids = model.decode_process(batch, is_tree_complete).numpy()
    logits = model({"input": batch, "target_seq": paddle.to_tensor(ids[:, :-1])})["output"].numpy()
    written = ids[:, 1:] > 0
    assert written[:, 0].all() and (ids[:, 0] == 1).all()
    np.testing.assert_array_equal(ids[:, 1:][written], 2 + logits[..., 2:].argmax(-1)[written])


def test_decoding_stops_when_all_are_complete(rng):
    calls = []
    ids = new_model().decode_process(tables(rng), lambda ids: calls.append(1) or ids[1] > 0).numpy()
    assert len(calls) == 6 and ids.shape == (3, 31) and not ids[:, 3:].any()


def test_att_cells_hear_of_other_rows_and_columns(rng):
    layer, cells = new_model(encoder="att").encoder.layers[0], rng.standard_normal((1, 5, 7, 32)).astype("float32")
    changed = cells.copy()
    changed[0, 0, 0] += rng.standard_normal(32)
    gaps = (layer(paddle.to_tensor(cells)) - layer(paddle.to_tensor(changed))).abs().max(-1).numpy()
    assert gaps.min() > 1e-6


def test_the_activation_is_honoured_and_targets_may_be_short(rng):
    batch = {"input": tables(rng), "target_seq": paddle.ones([3, 10], "int64")}
    relu, tanh = (new_model(act=act)(batch)["output"].numpy() for act in ("relu", "tanh"))
    assert relu.shape == (3, 10, 20) and not np.allclose(relu, tanh, atol=1e-2)
    with pytest.raises(ValueError, match="unknown act 'nonsense'"):
        new_model(act="nonsense")


def test_nan_tables_are_refused(rng):
    with pytest.raises(ValueError, match="NaN"):
        new_model().decode_process(tables(rng) * np.nan, is_tree_complete)


class Intruder:
    def __reduce__(self):
        return print, ("code from a weight file ran",)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda weights: weights.pop("last_layer.bias"), "last_layer.bias is missing"),
        (lambda weights: weights.pop("decoder.token_embeddings.embed.weight"), "embed.weight' is missing"),
        (lambda weights: weights.update(spare=np.ones(2)), "spare is extra"),
        (lambda weights: weights.update({"last_layer.bias": np.ones(3)}), r"shape \[3\] instead of \[20\]"),
        (lambda weights: weights.update(payload=Intruder()), "builtins.print, and only arrays are allowed"),
    ],
)
def test_faulty_weights_are_named(change, message, tmp_path, capsys):
    weights = {name: value.numpy() for name, value in new_model().state_dict().items()}
    change(weights)
    (path := tmp_path / "weights.pdparams").write_bytes(pickle.dumps(weights, 4))
    with pytest.raises(ValueError, match=message):
        load_network(read_checkpoint(path))
    assert not capsys.readouterr().out
