import pickle
from pathlib import Path

import numpy as np
import pytest
from conftest import FIXTURES, TINY, config, run

pytest.importorskip("functions_train", reason="needs Paddle and PaddleScience")

import functions_train
import transformer4sr
from t4sr.network.backend import paddle
from t4sr.network.checkpoint import read_checkpoint
from t4sr.network.eager import load_model
from t4sr.network.paper_encoding import encode_table

BRISK = [*TINY, "TRAIN.lr_warmup=10", "TRAIN.micro_batch_size=16"]


def train(dataset, folder, *overrides):
    transformer4sr.train(config(*BRISK, f"DATA.data_path={dataset}", f"output_dir={folder}", *overrides))
    return read_checkpoint(folder / "checkpoints" / "latest.pdparams")


def history(folder, name="latest"):
    return functions_train.read_resume_file(str(folder / "checkpoints" / name))[1]["history"]


def largest_gap(first, second):
    # The softmax ignores a key's bias, so its gradient is rounding noise, which Adam scales up.
    return max(
        np.abs(value - second.weights[name]).max() for name, value in first.weights.items() if "W_K.bias" not in name
    )


def test_the_schedule_is_the_papers():
    rates = [functions_train.learning_rate(step, 256, 4000) for step in (0, 1, 4000, 16000)]
    assert rates == pytest.approx([4000**-1.5 / 16, 4000**-1.5 / 16, 4000**-0.5 / 16, 4000**-0.5 / 32])


@pytest.mark.parametrize("encoder", ["mix", "att", "mlp"])
def test_each_encoder_trains(encoder, dataset, tmp_path):
    checkpoint = train(dataset, tmp_path, f"MODEL.encoder={encoder}", "TRAIN.epochs=4", "TRAIN.label_smoothing=0.1")
    losses = [record["training loss"] for record in history(tmp_path)]
    assert losses[-1] < 0.9 * losses[0] and checkpoint.description.arguments["encoder"] == encoder
    assert (tmp_path / "curves.png").exists() and "last_layer.bias" in paddle.load(
        str(tmp_path / "checkpoints/best_model.pdparams")
    )


@pytest.mark.parametrize("var_type", ["log", "both"])
def test_each_var_type_trains_and_is_remembered(var_type, tmp_path, rng):
    sizes = ["DATA_GENERATE.num_init_trials=150", "DATA_GENERATE.num_sampling_per_eq=3", "DATA_GENERATE.num_workers=1"]
    run("generate_datasets.py", *sizes, f"DATA_GENERATE.var_type={var_type}", cwd=tmp_path)
    model, shown = load_model(train(tmp_path / "data_generated", tmp_path, "TRAIN.epochs=1")), []
    decode, table = model.decode, rng.uniform(1, 2, (50, 7))
    model.decode = lambda cells: shown.append(cells) or decode(cells)
    assert model.greedy([table]).shape == (1, 30)
    np.testing.assert_allclose(shown[0][0, ..., 0], encode_table(table, var_type), 1e-6)


def test_a_run_killed_while_saving_resumes_to_the_same_weights(dataset, tmp_path, monkeypatch):
    settings = ["TRAIN.epochs=4", "TRAIN.eval_freq=1"]
    unbroken, write = train(dataset, tmp_path / "whole", *settings), Path.write_bytes

    def die_in_the_third_save(path, data):
        if path.name.endswith("latest.resume") and len(pickle.loads(data)["history"]) == 3:
            write(path, data[:1000])
            raise SystemExit
        return write(path, data)

    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(Path, "write_bytes", die_in_the_third_save)
        train(dataset, tmp_path / "cut", *settings)
    assert len(history(tmp_path / "cut")) == 2
    resumed = train(dataset, tmp_path / "cut", *settings, f"TRAIN.checkpoint_path={tmp_path}/cut/checkpoints/latest")
    assert largest_gap(unbroken, resumed) == 0
    assert history(tmp_path / "cut", "best_model") == history(tmp_path / "whole", "best_model")


def test_parts_and_processes_add_up_to_one_batch(dataset, tmp_path):
    settings = ["TRAIN.epochs=1", "TRAIN.iters_per_epoch=3", "MODEL.dropout=0.0", "TRAIN.adam.epsilon=1e-3"]
    whole = train(dataset, tmp_path / "whole", *settings, "TRAIN.micro_batch_size=32")
    assert largest_gap(whole, train(dataset, tmp_path / "parts", *settings, "TRAIN.micro_batch_size=7")) < 1e-3
    launcher = ["-m", "paddle.distributed.launch", "--host", "127.0.0.1", "--nproc_per_node", "2"]
    overrides = [*BRISK, *settings, "TRAIN.batch_size=16", f"DATA.data_path={dataset}", "output_dir=two"]
    run("transformer4sr.py", *overrides, cwd=tmp_path, launcher=launcher)
    assert largest_gap(whole, read_checkpoint(tmp_path / "two" / "checkpoints" / "latest.pdparams")) < 1e-3


def test_format_1_still_resumes(tmp_path):
    start = f"TRAIN.checkpoint_path={FIXTURES / 'run_format_1' / 'latest'}"
    checkpoint = train(FIXTURES / "dataset_format_1", tmp_path, start, "TRAIN.epochs=2")
    assert len(history(tmp_path)) == 2 and checkpoint.description.arguments["d_model"] == 4


def test_a_missing_data_set_names_the_command(tmp_path):
    assert "generate_datasets.py" in run("transformer4sr.py", cwd=tmp_path, succeeds=False).stderr


def test_going_back_to_an_earlier_checkpoint_keeps_the_later_ones(dataset, tmp_path):
    settings = ["TRAIN.iters_per_epoch=1", "TRAIN.save_freq=1"]
    later = train(dataset, tmp_path, *settings, "TRAIN.epochs=3")
    train(dataset, tmp_path, *settings, "TRAIN.epochs=2", f"TRAIN.checkpoint_path={tmp_path}/checkpoints/epoch_1")
    assert read_checkpoint(tmp_path / "previous" / "1" / "checkpoints" / "latest.pdparams").digest == later.digest
