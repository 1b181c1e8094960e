"""The paper's random formulas, and tables for them. Every draw is seeded by its own number."""

import random
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import sympy

from t4sr.expression import skeleton
from t4sr.expression.evaluate import evaluate
from t4sr.expression.operators import BY_NAME, VOCABULARY
from t4sr.expression.skeleton import NotAFormula, Words
from t4sr.network.paper_encoding import encode_table
from t4sr.runtime.arrays import FloatArray

_WEIGHTS = {"add": 4, "sub": 3, "mul": 6, "sin": 1, "cos": 1, "log": 2, "exp": 2, "inv": 3, "sq": 2, "sqrt": 2, "C": 8}
_WEIGHTS |= {"x1": 8, "x2": 8, "x3": 4, "x4": 4, "x5": 2, "x6": 2}
_NOT_NESTED = (frozenset({"sin", "cos"}), frozenset({"log", "exp"}))


@dataclass(frozen=True)
class Recipe:
    """The keys of `DATA_GENERATE`, with the seed, the vocabulary and the number of input columns."""

    seed: int
    vocabulary: tuple[str, ...]
    inputs: int
    num_nodes: tuple[int, int]
    num_nested_max: int
    num_consts: tuple[int, int]
    num_vars: tuple[int, int]
    seq_length_max: int
    order_of_mag_limit: float
    num_init_trials: int
    num_sampling_per_eq: int
    sampling_times: int
    var_type: str
    num_zfill: int

    def __post_init__(self) -> None:
        encode_table(np.ones((1, 1)), self.var_type)
        for name in ("num_nodes", "num_consts", "num_vars"):
            if len(pair := getattr(self, name)) != 2 or not 0 <= pair[0] <= pair[1]:
                raise ValueError(f"DATA_GENERATE.{name} must be [least, most], not {list(pair)}")
        for name in ("num_init_trials", "num_sampling_per_eq", "sampling_times", "seq_length_max", "num_zfill"):
            if not isinstance(value := getattr(self, name), int) or value < 1:
                raise ValueError(f"DATA_GENERATE.{name} must be a whole number above 0, not {value!r}")
        if unknown := [word for word in self.vocabulary if word not in VOCABULARY[2:]]:
            raise ValueError(f"unknown word {unknown[0]!r} in the vocabulary; choose from {', '.join(VOCABULARY[2:])}")


def draw_tree(rng: random.Random, most_nodes: int) -> tuple[Words, int] | None:
    """Prefix words and the number of nodes drawn; None once there are too many."""
    words: list[str] = []
    slots: list[tuple[frozenset[str], bool]] = [(frozenset(), False)]  # what is banned there; whether it is subtracted
    for nodes in range(1, most_nodes + 1):
        banned, is_subtracted = slots.pop()
        word = rng.choices(list(_WEIGHTS), [weight * (word not in banned) for word, weight in _WEIGHTS.items()])[0]
        words += ["neg"] * is_subtracted + [word.replace("sub", "add")]
        banned = banned.union(*(family for family in _NOT_NESTED if word in family))
        arity = BY_NAME[words[-1]].arity if words[-1] in BY_NAME else 0
        slots += [(banned, word == "sub"), (banned, False)][2 - arity :]
        if not slots:
            return tuple(words), nodes
    return None


def _renumbered(words: Words) -> Words:
    present = sorted({word for word in words if word[0] == "x"})
    return tuple(f"x{present.index(word) + 1}" if word in present else word for word in words)


def _depth(expression: sympy.Expr) -> int:
    return 1 + max(map(_depth, expression.args)) if expression.args else 0


@lru_cache(2**16)
def _simplified(words: Words, deepest: int) -> Words | None:
    try:
        with skeleton.time_limit(skeleton.SECONDS_TO_SIMPLIFY):
            expression = sympy.factor(skeleton.as_expression(words))
            if expression.has(sympy.Function):  # any other is finished by factoring, at a tenth of the cost
                expression = sympy.simplify(expression)
        return skeleton.canonical(_renumbered(skeleton.as_words(expression))) if _depth(expression) <= deepest else None
    except (NotAFormula, sympy.PolynomialError, NotImplementedError):
        return None


def trial(recipe: Recipe, number: int) -> Words | None:
    """The formula that this trial gives, unless it is rejected."""
    tree = draw_tree(random.Random(f"{recipe.seed} {number}"), recipe.num_nodes[1])
    if not tree or tree[1] < recipe.num_nodes[0]:
        return None
    words = _simplified(_renumbered(tree[0]), recipe.num_nested_max)
    if not words or len(words) > recipe.seq_length_max or not set(words) <= set(recipe.vocabulary):
        return None
    variables = len({word for word in words if word[0] == "x"})
    has_variables = recipe.num_vars[0] <= variables <= min(recipe.num_vars[1], recipe.inputs)
    return words if has_variables and recipe.num_consts[0] <= words.count("C") <= recipe.num_consts[1] else None


def draw_tables(recipe: Recipe, number: int, words: Words) -> list[tuple[list[str], FloatArray]]:
    """Labels, with their constants, and tables of y, x1..; a bad draw is skipped."""
    rng, formula, drawn = np.random.default_rng([recipe.seed, number]), skeleton.as_formula(words), []
    for _ in range(recipe.num_sampling_per_eq):
        constants = rng.uniform(-100, 100, len(formula.constants)).round(2)
        inputs = np.zeros((20 * recipe.sampling_times, recipe.inputs))
        inputs[:, formula.columns] = 10 ** rng.uniform(-1, 1, (len(inputs), len(formula.columns)))
        table = np.column_stack([evaluate(formula.with_constants(constants), inputs), inputs])
        table = table[~np.isnan(table[:, 0])]
        if (
            len(table) >= recipe.sampling_times
            and constants.all()
            and abs(table[:, 0]).max() <= recipe.order_of_mag_limit
        ):
            label = formula.with_constants(constants).words()
            drawn.append((label, encode_table(table[: recipe.sampling_times], recipe.var_type)))
    return drawn
