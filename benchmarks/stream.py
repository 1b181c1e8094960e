"""The endless stream's rate and memory, and how many benchmark forms it happens to draw.

    python benchmarks/stream.py [--draws 1000000]

A benchmark form counts as drawn if some form matches it under a renaming of variables, ignoring constants and signs.
"""

import argparse
import json
import resource
import time
from itertools import permutations
from pathlib import Path
from random import Random

from t4sr.expression.formula import variable
from t4sr.expression.normal_form import loosened, to_normal_form
from t4sr.expression.parse import parse
from t4sr.network.checkpoint import read_checkpoint
from t4sr.synthesis.grammar import draw_form
from t4sr.synthesis.stream import as_lesson, draw_examples
from t4sr.synthesis.tokenize import tokenize


def rate():
    """With the features that a network reads, in batches of the size that a GPU takes."""
    rows = read_checkpoint().description.rows
    as_lesson(draw_examples(128, [0]), rows)
    for stage in range(3):
        started = time.perf_counter()
        for index in range(8):
            as_lesson(draw_examples(2048, [stage, 0, index]), rows)
        per_second, peak = (
            8 * 2048 / (time.perf_counter() - started),
            resource.getrusage(resource.RUSAGE_SELF).ru_maxrss,
        )
        print(f"{per_second:.0f} examples a second, {peak / 1e3:.0f} MB so far", flush=True)


def key(words):
    used = sorted({word for word in words if word[0] == "x"})
    return " ".join(
        f"x{used.index(word)}" if word[0] == "x" else word for word in words if word not in ("mul", "C", "neg")
    )


def is_among(problem, drawn, outlines):
    width = len(problem["variables"])
    formula = parse(problem["formula"], [f"x{j + 1}" for j in range(width)], undeclared="refused").formula
    for order in permutations(range(width)):
        try:
            words = tokenize(
                loosened(to_normal_form(formula.substituted(list(map(variable, order))), [True] * width))
            ).words
        except ValueError:
            return False
        if key(words) in drawn or outline(key(words)) not in outlines:
            return key(words) in drawn
    return False


def outline(text):
    """The same under every renaming, so that most forms are ruled out at once."""
    return "".join(sorted(sign for sign in text if not sign.isdigit()))


def overlap(draws):
    rng = Random(0)
    drawn = {key(draw_form(rng)[0]) for _ in range(draws)}
    outlines = set(map(outline, drawn))
    for name in ("srsd", "laws", "erbench", "heldout"):
        problems = json.loads(Path(__file__).with_name(f"{name}.json").read_text())
        print(
            f"{name}: {sum(is_among(p, drawn, outlines) for p in problems)} of {len(problems)} forms in {draws} draws"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--draws", type=int, default=1_000_000)
    draws = parser.parse_args().draws
    rate()
    overlap(draws)
