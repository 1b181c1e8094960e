"""The broad generator, a user's families, and training the bundled kind of network on them."""

import subprocess
import sys
from random import Random

import numpy as np
import pytest
import sympy
from conftest import FIXTURES, ROOT, config, run
from scipy.special import log_softmax

import functions_train
import transformer4sr
from functions_loss_metric import stream_losses
from t4sr import SymbolicRegressor
from t4sr.expression.formula import Formula, complete_length
from t4sr.expression.operators import CONSTANT, VOCABULARY
from t4sr.expression.symbolic import numbered_symbols, to_sympy
from t4sr.network.backend import paddle
from t4sr.network.checkpoint import read_checkpoint
from t4sr.network.decoding import CONSTANT_SIZES
from t4sr.network.eager import bundled_model, load_network
from t4sr.synthesis import stream
from t4sr.synthesis.families import read_families
from t4sr.synthesis.grammar import draw_form

SMALL = ["TRAIN.iters_per_epoch=3", "TRAIN.batch_size=8", "TRAIN.micro_batch_size=4", "STREAM.validation_size=8"]
NEW = ["STREAM.from_scratch=true", "MODEL.d_model=16", "MODEL.num_layers_enc=1", "MODEL.num_layers_dec=1"]


def misfits(examples):
    """For each example, how far its label, evaluated by SymPy, typically is from its table."""
    found = []
    for i, ids in enumerate(examples.ids):
        formula = Formula.from_network(ids[ids > 0]).with_constants(examples.constants[i, ids == CONSTANT])
        table, symbols = examples.table(i), numbered_symbols(examples.widths[i])
        with np.errstate(all="ignore"):
            value = sympy.lambdify(symbols, to_sympy(formula, symbols))(*table[:, 1:].T)
        found.append(np.nanmedian(np.abs(value - table[:, 0]) / (np.abs(table[:, 0]) + table[:, 0].std())))
    return np.array(found)


def train(folder, *overrides):
    transformer4sr.train(config(f"output_dir={folder}", *overrides))
    return functions_train.read_resume_file(str(folder / "checkpoints" / "latest"))[1]


def test_forms_are_complete_and_within_their_columns():
    rng = Random(0)
    for words, width in (draw_form(rng) for _ in range(3000)):
        assert complete_length([VOCABULARY.index(word) for word in words]) == len(words) <= 48
        assert 1 <= max(int(word[1]) for word in words if word[0] == "x") <= width <= 8


def test_labels_give_their_tables():
    errors = misfits(stream.draw_examples(150, [0]))
    assert errors.max() < 0.15 and 0.3 < np.mean(errors < 1e-12) < 0.7


def test_tables_have_the_flaws_of_real_ones():
    examples = stream.draw_examples(2000, [1])
    tables = [examples.table(i) for i in range(2000)]
    assert all(np.isfinite(table).all() and np.ptp(table[:, 0]) > 0 for table in tables)
    flaws = {
        "one input": lambda t: t.shape[1] == 2,
        "zeros": lambda t: (t == 0).any(),
        "a grid": lambda t: len(np.unique(t[:, 1])) < len(t) / 4,
        "an offset": lambda t: np.ptp(t[:, 1]) < 0.25 * t[:, 1].min(),
        "rounded": lambda t: np.allclose(t[:, 0], t[:, 0].round(4), 0, 1e-12),
        "few rows": lambda t: len(t) < 30,
    }
    assert not [name for name, has in flaws.items() if not 30 < sum(map(has, tables)) < 1000]


def test_the_seed_alone_decides_a_batch():
    first, other, again = (stream.draw_examples(20, seed) for seed in ([5, 0, 7], [5, 1, 7], [5, 0, 7]))
    assert all(map(np.array_equal, first, again)) and not np.array_equal(first.ids, other.ids)


def test_no_validation_form_is_trained_on():
    def forms(examples):
        return {tuple(sorted(VOCABULARY[token].rstrip("12345678") for token in ids)) for ids in examples.ids}

    assert not forms(stream.validation_examples(200)) & forms(stream.draw_examples(9000, [2]))


def test_the_stream_needs_no_paddle():
    code = "import sys, t4sr.synthesis.stream; sys.exit(bool({'paddle', 'pandas', 'sympy'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code], cwd=ROOT).returncode == 0


def test_families_are_labelled_in_the_networks_units(tmp_path):
    lines = [
        "# mine",
        "a*t**2/(k - u) + exp(-t/9e5); t = 1e5..1e6, u = -3e-9..-1e-9 ; a = 1e-21..1e-20, k = 0..1e-9",
        "",
    ]
    (tmp_path / "mine.txt").write_text("\r\n".join(lines), "utf-8-sig")
    examples = stream.draw_examples(30, [0], read_families(tmp_path / "mine.txt"), 1.0)
    errors = misfits(examples)
    assert errors.max() < 0.05 and np.mean(errors < 1e-12) > 0.3
    assert all(np.abs(examples.table(i)).max() < 1e3 for i in range(30))
    assert len({ids.tobytes() for ids in examples.ids}) == 2  # one for each order of the columns


def test_a_family_may_have_a_left_side(tmp_path):
    (tmp_path / "mine.txt").write_text("a*t**2 ; t = 1..2 ; a = 3..4\nh(t) = a*t**2 ; t = 1..2 ; a = 3..4")
    plain, named = (family.draw(np.random.default_rng(0))[1] for family in read_families(tmp_path / "mine.txt"))
    assert np.array_equal(plain, named)


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_families_in_another_encoding_are_refused_by_name(encoding, tmp_path):
    (tmp_path / "mine.txt").write_text("µ*t ; t = 0..1 ; µ = 1..2", encoding)
    with pytest.raises(ValueError, match=r"mine\.txt is not UTF-8"):
        read_families(tmp_path / "mine.txt")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("a*t", "write it as"),
        ("a*t; t = 0..1", "unknown name 'a'"),
        ("a*t; t = 0 to 1; a = 2", "cannot read the range 't = 0 to 1'"),
        ("t; t = 2..1", "from low to high"),
        ("log(t); t = -2..-1", "has no value"),
        ("t + 1 - t - 1; t = 0..0.1", "its terms cancel"),
        ("sinh(t); t = 0..1", "no word for sinh"),
        ("__import__('os'); t = 0..1", "unknown function|cannot read the formula"),
    ],
)
def test_a_bad_line_is_named(line, message, tmp_path):
    (tmp_path / "mine.txt").write_text(f"2*t; t = 0..1\n\n{line}\n")
    with pytest.raises(ValueError, match=f"line 3 of .*({message})"):
        read_families(tmp_path / "mine.txt")


def test_the_whole_pass_gives_the_steps_logits_and_the_right_losses():
    examples, sampler = stream.draw_examples(1, [3]), bundled_model().sampler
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
