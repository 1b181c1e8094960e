"""Token ids to SymPy and back, and the tree distance between formulas. Ids are those of the default vocabulary."""

from functools import lru_cache
from typing import Any

import numpy as np
import zss

from t4sr.expression.formula import complete_length
from t4sr.expression.operators import BY_NAME, SOS, VOCABULARY
from t4sr.expression.skeleton import NotAFormula, Words, as_expression, canonical


def _without_padding(ids: Any) -> list[int]:
    """From a list, array or tensor, with or without a batch axis of 1, SOS and padding."""
    tokens = np.asarray(ids).astype(int).ravel().tolist()
    if unknown := [token for token in tokens if not 0 <= token < len(VOCABULARY)]:
        raise ValueError(f"{unknown[0]} is not a token id")
    return [token for token in tokens if token > SOS]


def to_words(ids: Any) -> Words:
    return tuple(VOCABULARY[token] for token in _without_padding(ids))


def is_tree_complete(ids: Any) -> bool:
    """Whether the ids spell exactly one formula."""
    tokens = _without_padding(ids)
    return complete_length(tokens) == len(tokens)


def simplify_output(ids: Any, mode: str = "sympy") -> Any:
    """The canonical form as a "sympy" expression, a list of words ("token") or ids with a batch axis ("tensor")."""
    if mode not in ("sympy", "token", "tensor"):
        raise ValueError(f"unknown mode {mode!r}; choose from sympy, token, tensor")
    words = canonical(to_words(ids))
    if mode != "tensor":
        return as_expression(words) if mode == "sympy" else list(words)
    from t4sr.network.backend import paddle

    return paddle.to_tensor([[VOCABULARY.index(word) for word in words]], "int64")


def _tree(words: Words) -> zss.Node:
    stack: list[zss.Node] = []
    for word in reversed(words):
        stack.append(zss.Node(word, [stack.pop() for _ in range(BY_NAME[word].arity if word in BY_NAME else 0)]))
    return stack[0]


@lru_cache(2**16)
def _distance(prediction: Words, label: Words) -> float:
    truth = canonical(label)
    try:
        predicted = canonical(prediction)
    except NotAFormula:
        return 1.0
    if len(predicted) >= 2 * len(truth):  # deleting the excess alone costs that much
        return 1.0
    # Without explicit costs, zss charges by the character wherever `editdistance` happens to be installed.
    edits = zss.simple_distance(_tree(predicted), _tree(truth), label_dist=lambda a, b: int(a != b))
    return min(float(edits) / len(truth), 1.0)


def compute_norm_zss_dist(pred_ids: Any, label_ids: Any) -> float:
    """Zhang-Shasha distance between the canonical forms, over the label's size, at most 1. A failure costs 1."""
    return _distance(to_words(pred_ids), to_words(label_ids))
