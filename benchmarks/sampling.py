"""What a network of the bundled kind does alone. Nothing here is timed, so machines agree.

    python benchmarks/sampling.py [--weights FILE] [--seeds 3] [--families FORMULAS.txt ...]

A form is proposed if it is among 64 samples for its table. For the laws, the search keeps its move `propose` and no
other, so that samples are fitted and tidied but never edited. With --families, only their forms are tried.
"""

import argparse
import json
import warnings
from contextlib import suppress
from pathlib import Path
from unittest import mock

import numpy as np
from judge import attempt
from scipy.special import log_softmax

from t4sr import SymbolicRegressor
from t4sr.expression.formula import Formula
from t4sr.expression.normal_form import loosened, to_normal_form
from t4sr.expression.operators import CONSTANT, VOCABULARY
from t4sr.network.backend import paddle
from t4sr.network.checkpoint import read_checkpoint
from t4sr.network.eager import load_network
from t4sr.network.loading import load_for_search
from t4sr.search.schedule import SCHEDULE
from t4sr.synthesis import stream
from t4sr.synthesis.families import read_families
from t4sr.synthesis.tokenize import tokenize

SAMPLES, WORK = 64, 0.1
UNSEEN_SEED = [2**33]


def token_loss(network, examples, rows):
    lesson, losses = stream.as_lesson(examples, rows), []
    for part in map(lesson.part, np.array_split(np.arange(len(examples.ids)), 32)):
        with paddle.no_grad():
            logits = network({key: paddle.to_tensor(getattr(part, key)) for key in network.input_keys})["output"]
        chances = log_softmax(logits.numpy()[..., : len(VOCABULARY)], -1)
        losses.extend(-np.take_along_axis(chances, part.tokens[..., None], -1)[part.tokens > 0])
    return np.mean(losses)


def form(formula, table):
    """The same for other spellings and other constants."""
    with suppress(ArithmeticError, ValueError):
        return tuple(tokenize(loosened(to_normal_form(formula, (table[:, 1:].min(0) >= 0).tolist()))).words)
    return tuple(formula.words())


def proposed(model, examples):
    rng, found = np.random.default_rng(0), 0
    for i, ids in enumerate(examples.ids):
        table = examples.table(i)
        truth = Formula.from_network(ids[ids > 0]).with_constants(examples.constants[i, ids == CONSTANT])
        samples = {sample.tokens.tobytes(): sample for sample in model.propose(table, SAMPLES, rng)}
        found += form(truth, table) in {form(sample, table) for sample in samples.values()}
    return f"{found}/{len(examples.ids)}"


def recovered(weights, name, noise, rows, seed):
    def solver(X, y, seconds):
        return SymbolicRegressor(work_limit=WORK, pretrained_model_path=weights, random_state=seed).fit(X, y).sympy()

    problems = json.loads(Path(__file__).with_name(name).read_text())
    options = argparse.Namespace(seed=seed, dummies=False, rows=rows, noise=noise, seconds=0, lenient=True)
    with mock.patch.dict(SCHEDULE, {"propose": SCHEDULE["propose"]}, clear=True):
        return sum(attempt(problem, solver, options)[0] for problem in problems)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--weights", help="the default is the bundled ones")
    parser.add_argument("--seeds", type=int, default=3, help="for the laws")
    parser.add_argument("--families", nargs="+", default=[], help="files as for preset=finetune")
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    checkpoint = read_checkpoint(args.weights)
    network, rows = load_network(checkpoint), checkpoint.description.rows
    model = load_for_search(checkpoint)
    for path in args.families:
        examples = stream.draw_examples(200, UNSEEN_SEED, read_families(path), 1.0)
        print(f"{path}: forms proposed {proposed(model, examples)}", flush=True)
    print(f"validation token loss {token_loss(network, stream.validation_examples(1024), rows):.4f}", flush=True)
    if args.families:
        return
    print(f"validation forms proposed {proposed(model, stream.validation_examples(256))}", flush=True)
    for name in ("srsd.json", "laws.json"):
        for noise, count in ((0.0, 2000), (0.01, 200)):
            found = [recovered(args.weights, name, noise, count, seed) for seed in range(args.seeds)]
            print(f"{name}, {count} rows, noise {noise:g}: {found}, mean {np.mean(found):.1f}", flush=True)


if __name__ == "__main__":
    main()
