import shutil

import numpy as np
import pytest
from conftest import FIXTURES, config

pytest.importorskip("functions_train", reason="needs Paddle and PaddleScience")

import transformer4sr
from deploy.export import export_graphs
from deploy.manifest import Files, read_manifest
from deploy.predictor import Predictor, load_export
from t4sr.network.backend import paddle, ppsci_package
from t4sr.network.checkpoint import Checkpoint, Description, read_checkpoint
from t4sr.network.eager import load_model, new_network

TINY_WEIGHTS = FIXTURES / "run_format_1" / "latest.pdparams"


def exported(prefix):
    return load_export(Files.at(prefix), read_manifest(Files.at(prefix)).description, config().INFER)


def tables(rng, count):
    return [
        np.column_stack([X[:, 0] ** (n % 4) + n * X[:, 1], X])
        for n, X in enumerate(rng.uniform(0.2, 4, (count, 50, 2)))
    ]


def infer(tmp_path, *overrides):
    transformer4sr.inference(config(f"output_dir={tmp_path}", "INFER.work_limit=5", *overrides))


@pytest.fixture(scope="module")
def bundled_export(tmp_path_factory):
    prefix = tmp_path_factory.mktemp("export") / "model"
    transformer4sr.export(config(f"INFER.export_path={prefix}"))
    return prefix


@pytest.mark.parametrize("encoder", ["mix", "att", "mlp"])
def test_the_papers_graph_gives_the_eager_tokens(encoder, tmp_path, rng):
    sizes = {
        "num_var_max": 7,
        "vocab_size": 20,
        "seq_length": 30,
        "d_model": 16,
        "num_layers_enc": 1,
        "num_layers_dec": 2,
    }
    description = Description("paper", sizes | {"encoder": encoder}, 50, list(config().DATA.vocab_library))
    lengths = set()
    paddle.seed(1)
    weights = {name: value.numpy() for name, value in new_network(description).state_dict().items()}
    for bias in (0.0, 1.5):  # toward variables, so that some formulas end early
        weights["last_layer.bias"][14:] = bias
        checkpoint = Checkpoint("random", description, weights, "")
        export_graphs(checkpoint, tmp_path / "model")
        for count in (1, 11):
            batch = tables(rng, count)
            ids = exported(tmp_path / "model").greedy(batch)
            np.testing.assert_array_equal(ids, load_model(checkpoint).greedy(batch))
            lengths |= set((ids > 0).sum(axis=1))
    assert len(lengths) > 1
    assert Predictor(*Files.at(tmp_path / "model")[1:3], config().INFER, 1).predictor.get_input_names() == ["input"]


def test_the_bundled_graphs_give_the_eager_tokens(bundled_export, rng):
    for count in (1, 9):
        batch = tables(rng, count)
        np.testing.assert_array_equal(
            exported(bundled_export).greedy(batch), load_model(read_checkpoint()).greedy(batch)
        )


def test_the_demo_runs_through_the_export(bundled_export, tmp_path, capsys):
    infer(tmp_path, f"INFER.export_path={bundled_export}")
    printed = capsys.readouterr().out
    assert "Model: the exported graph" in printed and "The prediction is: 25*x1 + x2*log(x1)\n" in printed


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_ppscis_weights_export_and_infer(tmp_path, capsys):
    theirs = ppsci_package().arch.Transformer(("input", "target_seq"), ("output",), 7, 20, 30, 16, 4, 1, 1)
    paddle.save(theirs.state_dict(), str(tmp_path / "theirs.pdparams"))
    keys = [f"INFER.pretrained_model_path={tmp_path}/theirs.pdparams", f"INFER.export_path={tmp_path}/model"]
    transformer4sr.export(config(*keys))
    infer(tmp_path, *keys, "INFER.work_limit=0.2")
    printed = capsys.readouterr().out
    assert "of the paper model in" in printed and "The prediction is: " in printed


@pytest.mark.parametrize("role", Files._fields)
@pytest.mark.parametrize("harm", [lambda path: path.unlink(), lambda path: path.write_bytes(path.read_bytes()[:-20])])
def test_a_damaged_export_is_an_error(role, harm, bundled_export, tmp_path):
    shutil.copytree(bundled_export.parent, tmp_path / "copy")
    harm(getattr(Files.at(tmp_path / "copy" / "model"), role))
    with pytest.raises(ValueError, match="is damaged"):
        infer(tmp_path, f"INFER.export_path={tmp_path}/copy/model")


@pytest.mark.parametrize("room", ["none for the graph", "half for the weights", "one byte too little"])
def test_an_export_that_runs_out_of_space_keeps_the_earlier_one(room, bundled_export, tmp_path):
    resource = pytest.importorskip("resource")
    shutil.copytree(bundled_export.parent, tmp_path, dirs_exist_ok=True)
    before = {path.name: path.read_bytes() for path in tmp_path.iterdir()}
    largest, usual = max(map(len, before.values())), resource.getrlimit(resource.RLIMIT_FSIZE)
    limits = {"none for the graph": 50_000, "half for the weights": largest // 2, "one byte too little": largest - 1}
    resource.setrlimit(resource.RLIMIT_FSIZE, (limits[room], usual[1]))
    try:
        with pytest.raises(OSError, match="could not be written whole"):
            export_graphs(read_checkpoint(), tmp_path / "model")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_an_export_of_other_weights_is_an_error(bundled_export, tmp_path):
    with pytest.raises(ValueError, match="made from other weights"):
        infer(tmp_path, f"INFER.export_path={bundled_export}", f"INFER.pretrained_model_path={TINY_WEIGHTS}")


@pytest.mark.parametrize("override", ["INFER.engine=tensorrt", "INFER.precision=fp16", "INFER.device=npu"])
def test_keys_that_cannot_be_honoured_are_refused(override, tmp_path):
    with pytest.raises(ValueError, match=override):
        infer(tmp_path, override)


def test_format_1_still_runs(tmp_path, rng):
    shutil.unpack_archive(FIXTURES / "export_format_1.zip", tmp_path)
    batch = tables(rng, 2)
    np.testing.assert_array_equal(
        exported(tmp_path / "model").greedy(batch), load_model(read_checkpoint(TINY_WEIGHTS)).greedy(batch)
    )
